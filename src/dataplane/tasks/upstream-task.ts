import { base64url } from "jose";
import { PosternError } from "../../platform/errors.ts";
import { eraOf } from "../../protocol/bridge/eras.ts";
import { asInputRequest, asServerRequest } from "../../protocol/bridge/input.ts";
import { hasEnded, outcomeIn, relatedTo, stateOf, type TaskState } from "../../protocol/bridge/tasks.ts";
import { isObject, type JsonObject, parseJson } from "../../protocol/json.ts";
import {
  INTERNAL_ERROR,
  type Outcome,
  type RequestId,
  type RpcError,
  type RpcRequest,
} from "../../protocol/jsonrpc.ts";
import { malformed } from "../../upstream/errors.ts";
import { claimOf, isSigned, sign } from "../admission/signing.ts";
import type { Invocation } from "../call/invocation.ts";
import type { FollowUp, TaskConnection } from "./connection.ts";
import { type InputListener, poll, type Task } from "./task.ts";

/** How long `tasks/result` is read for a first request, and then for those that were made together with it. */
const INPUT_MS = { first: 1000, others: 50 };

const CANCELLED: Outcome = { error: { code: INTERNAL_ERROR, message: "The task was cancelled" } };

/** The upstream's own error for a request about a task, such as that it has expired. */
export class TaskRefused extends PosternError {
  readonly code = "task-refused";
  readonly error: RpcError;

  constructor(error: RpcError) {
    super("The upstream refused a request about a task");
    this.error = error;
  }
}

/** A task that an upstream runs, by the upstream's own id. */
export function upstreamTask(invocation: Invocation, connection: TaskConnection, id: string): Task {
  const Kind = eraOf(invocation.target.upstream.protocol).hasSessions ? TaskInSession : PolledTask;
  return new Kind(invocation, connection, id);
}

abstract class UpstreamTask {
  protected readonly invocation: Invocation;
  protected readonly connection: TaskConnection;
  protected readonly taskId: string;

  constructor(invocation: Invocation, connection: TaskConnection, taskId: string) {
    this.invocation = invocation;
    this.connection = connection;
    this.taskId = taskId;
  }

  async state(): Promise<TaskState> {
    return this.checkedState(await this.ask("tasks/get"));
  }

  protected async ask(method: string, params?: JsonObject): Promise<JsonObject> {
    const outcome = await this.connection.request(method, { taskId: this.taskId, ...params });
    if ("error" in outcome) throw new TaskRefused(outcome.error);
    return outcome.result;
  }

  protected checkedState(result: JsonObject): TaskState {
    if (typeof result.status !== "string") throw malformed();
    return stateOf(result, this.invocation.target.upstream.protocol);
  }
}

/** A 2026 task, whose state holds its requests and its result. */
class PolledTask extends UpstreamTask implements Task {
  async inputRequests({ inputRequests }: TaskState): Promise<JsonObject> {
    return isObject(inputRequests) ? inputRequests : {};
  }

  /** 2026 has no way to say that a request failed, and the task would wait for its response for ever. */
  async answer(responses: [string, Outcome][]): Promise<void> {
    const results = responses.flatMap(([key, outcome]) =>
      "result" in outcome ? [[key, outcome.result]] : [],
    );
    if (results.length < responses.length) await this.cancel();
    else await this.ask("tasks/update", { inputResponses: Object.fromEntries(results) });
  }

  async outcome(state: TaskState): Promise<Outcome> {
    const outcome = state.status === "cancelled" ? CANCELLED : outcomeIn(state);
    if (!outcome) throw malformed();
    return outcome;
  }

  async result(onInput: InputListener): Promise<Outcome> {
    const asked = new Set<string>();
    const states = poll(this, this.invocation.channel.signal);
    while (true) {
      const { value: state } = await states.next();
      if (hasEnded(state)) return this.outcome(state);
      for (const [key, entry] of Object.entries(await this.inputRequests(state))) {
        const request = asServerRequest(entry);
        if (request && !asked.has(key)) await onInput(key, request);
        asked.add(key);
      }
    }
  }

  async cancel(): Promise<undefined> {
    await this.ask("tasks/cancel");
  }
}

/**
 * A 2025 task. Its requests come on the stream of `tasks/result`, once each, and are answered by id in its
 * session. A key is such an id, signed, since an upstream without sessions knows all its callers' requests by id alone.
 */
class TaskInSession extends UpstreamTask implements Task {
  async inputRequests({ status }: TaskState): Promise<JsonObject> {
    const requests: JsonObject = {};
    if (status !== "input_required") return requests;
    const { timers, signal } = this.invocation.channel;
    const enough = new AbortController();
    timers.after(INPUT_MS.first, () => enough.abort());
    const onRequest = async ({ id, method, params }: RpcRequest): Promise<void> => {
      requests[await this.#keyOf(id)] = asInputRequest({ method, params: relatedTo(undefined, params) });
      timers.after(INPUT_MS.others, () => enough.abort());
    };
    await this.#result({ signal: enough.signal, onRequest }).catch((error) => {
      if (signal.aborted || !enough.signal.aborted) throw error;
    });
    return requests;
  }

  /** A key that was never given out is ignored, as the specification asks. */
  async answer(responses: [string, Outcome][]): Promise<void> {
    for (const [key, outcome] of responses) {
      const [, signature = "", id = ""] = /^([\w-]+)\.([\w-]+)$/.exec(key) ?? [];
      if (!(await isSigned(this.invocation.access, this.#claim(id), signature))) continue;
      await this.connection.respond(
        parseJson(new TextDecoder().decode(base64url.decode(id))) as RequestId,
        outcome,
      );
    }
  }

  async outcome({ status }: TaskState): Promise<Outcome> {
    return status === "cancelled" ? CANCELLED : this.#result();
  }

  result(onInput: InputListener): Promise<Outcome> {
    // In a session that the stateful route keeps, the call's own relay asks the client.
    if (!this.connection.session) return this.#result();
    return this.#result({
      onRequest: async ({ id, ...request }) => onInput(await this.#keyOf(id), request),
    });
  }

  async cancel(): Promise<TaskState> {
    return this.checkedState(await this.ask("tasks/cancel"));
  }

  #result(followUp?: FollowUp): Promise<Outcome> {
    return this.connection.request("tasks/result", { taskId: this.taskId }, followUp);
  }

  async #keyOf(id: RequestId): Promise<string> {
    const encoded = base64url.encode(JSON.stringify(id));
    return `${await sign(this.invocation.access, this.#claim(encoded))}.${encoded}`;
  }

  #claim(id: string): string {
    const { access, target } = this.invocation;
    return claimOf(access, "task-input", target.upstream.name, this.taskId, id);
  }
}
