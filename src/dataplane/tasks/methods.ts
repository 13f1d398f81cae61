import { LIMITS } from "../../platform/limits.ts";
import { unanswered } from "../../protocol/bridge/input.ts";
import {
  admitTaskMethod,
  hasEnded,
  relatedTo,
  type TaskState,
  taskResult,
} from "../../protocol/bridge/tasks.ts";
import { parsePayloads } from "../../protocol/decode.ts";
import type { Call } from "../../protocol/era.ts";
import { isObject, type JsonObject } from "../../protocol/json.ts";
import {
  INVALID_PARAMS,
  type Outcome,
  Refusal,
  type RpcError,
  type RpcNotification,
} from "../../protocol/jsonrpc.ts";
import type { RpcResponse } from "../../protocol/request.ts";
import type { Access } from "../admission/authorize.ts";
import type { Channel } from "../call/channel.ts";
import { confirm, type Invocation } from "../call/invocation.ts";
import { denied, interrupted } from "../call/outcomes.ts";
import { answeringOf, ownResult } from "../call/own-result.ts";
import { type CallPolicies, policiesFor, targetedCall } from "../call/policies/index.ts";
import { screenResponse } from "../call/policies/screen.ts";
import { type Ending, reportCall } from "../call/records/report.ts";
import { targetOf } from "../call/targets.ts";
import { toolOf } from "../call/tools.ts";
import { noteTarget } from "../traces/call-span.ts";
import { TaskConnection } from "./connection.ts";
import { markOf, type TaskClaims, unknownTask, unsealTask } from "./ids.ts";
import { releaseResult, screened } from "./screen.ts";
import type { Task } from "./task.ts";
import { TaskRefused, upstreamTask } from "./upstream-task.ts";

/* The requests that a client makes about a task that it was given. */

/** The id of a task's request to a 2025 client. It names the task, so that any isolate can take the response. */
const INPUT_ID = /^task:([^:]+):(.*)$/s;

/** A task whose caller may still use the tool that made it. */
interface OpenTask {
  taskId: string;
  task: Task;
  /** That tool's call, with its policies as they are now. */
  invocation: Invocation;
  /** The request about the task. */
  call: Call;
  /** The upstream is not late while it waits for the client. */
  awaitClient(): void;
  /** That tool's policies, for a round of its call that brings this input. */
  policiesForInput(inputResponses: JsonObject): Promise<CallPolicies | undefined>;
  /** `judges` are the policies that decided it, if not the invocation's. */
  record(ending: Ending, judges?: CallPolicies): void;
}

type TaskMethod = (access: Access, call: Call, channel: Channel) => Promise<Outcome>;

export const getTask: TaskMethod = aboutTask(async (open) => {
  const { task, invocation, call } = open;
  const { result, error, ...state } = await task.state();
  if (state.status === "cancelled") open.record({ outcome: "cancelled" });
  // A 2025 client asks for the result, and for the requests, separately.
  if (call.client.era.hasSessions) {
    if (state.status === "failed") open.record({ outcome: "error" });
    return show(open, { ...state, inputRequests: undefined });
  }
  if (state.status === "input_required")
    return show(open, { ...state, inputRequests: await task.inputRequests(state) });
  if (!hasEnded(state) || state.status === "cancelled") return show(open, state);

  const ended = await releaseResult(invocation, await task.outcome({ ...state, result, error }));
  open.record(ended);
  const { answer } = ended;
  if (answer instanceof Refusal) throw answer;
  // The message may sum up a result that a policy has withheld.
  const shown = ended.outcome === "denied" ? { ...state, statusMessage: undefined } : state;
  if ("error" in answer) return show(open, shown, { status: "failed", error: answer.error });
  const whole = await parsePayloads(answer, invocation.channel.memory);
  return show(open, shown, { status: "completed", result: whole.result });
});

export const getTaskResult: TaskMethod = aboutTask(async (open) => {
  const { taskId, task, invocation } = open;
  const { channel } = invocation;
  channel.keepAlive();
  async function ask(key: string, { method, params }: RpcNotification): Promise<void> {
    const request = {
      id: `task:${taskId}:${key}`,
      method,
      params: relatedTo(taskId, screened(invocation, params)),
    };
    open.awaitClient();
    await channel.notify(request);
  }

  const ended = await releaseResult(invocation, await task.result(ask));
  open.record(ended);
  const { answer } = ended;
  if (answer instanceof Refusal) throw answer;
  return "error" in answer ? answer : { ...answer, result: relatedTo(taskId, answer.result) };
});

export const updateTask: TaskMethod = aboutTask(async (open) => {
  const { inputResponses } = open.call.params;
  if (!isObject(inputResponses))
    throw new Refusal(INVALID_PARAMS, 'Invalid params: "inputResponses" must be an object');
  const results = Object.entries(inputResponses).filter((entry): entry is [string, JsonObject] =>
    isObject(entry[1]),
  );
  if (results.length > LIMITS.sessionPendingRequests)
    throw new Refusal(
      INVALID_PARAMS,
      `Invalid params: over the limit of ${LIMITS.sessionPendingRequests} inputResponses`,
    );
  return answerInput(
    open,
    results.map(([key, result]) => [key, { result }]),
  );
});

export const cancelTask: TaskMethod = aboutTask(async (open) => {
  const { task, invocation, call } = open;
  // 2025 answers with the cancelled task, and refuses one that has ended. 2026 only ever acknowledges.
  const before = await task.state();
  const showsTask = call.client.era.hasSessions;
  if (hasEnded(before) && showsTask) throw new Refusal(INVALID_PARAMS, "The task has already ended");
  const after = hasEnded(before) ? undefined : await task.cancel();
  if (!hasEnded(before)) open.record({ outcome: "cancelled" });
  if (!showsTask) return ownResult(invocation.access, call, {});
  return show(
    open,
    after ?? { ...before, status: "cancelled", statusMessage: undefined, inputRequests: undefined },
  );
});

/** Whether a 2025 client's response is to a request of a task. */
export function isTaskInput({ id }: RpcResponse): boolean {
  return typeof id === "string" && INPUT_ID.test(id);
}

/** Takes such a response to its task. Throws a `Refusal` if it cannot. */
export async function takeTaskInput(
  access: Access,
  client: Call["client"],
  { id, outcome }: RpcResponse,
  channel: Channel,
): Promise<void> {
  const [, taskId, key = ""] = INPUT_ID.exec(String(id)) ?? [];
  const call = { method: "tasks/result", params: { taskId }, client };
  const answer = await aboutTask((open) => answerInput(open, [[key, outcome]]))(access, call, channel);
  if ("error" in answer) throw new Refusal(answer.error.code, answer.error.message, { status: 400 });
}

/** Input passes the pre-call policies, as it does when it comes with a retry of the call. */
async function answerInput(open: OpenTask, responses: [string, Outcome][]): Promise<Outcome> {
  const { task, invocation, call } = open;
  const { access, channel } = invocation;
  const results = responses.flatMap(([key, outcome]) => ("result" in outcome ? [[key, outcome.result]] : []));
  const policies = await open.policiesForInput(Object.fromEntries(results));
  if (!policies) {
    await task.answer(responses);
    return ownResult(access, call, {});
  }

  if (call.span) policies.traceUnder(call.span);
  const verdict = await policies.request(channel.memory);
  if ("deny" in verdict) {
    const ended = denied(access, call, verdict.deny);
    open.record(ended, policies);
    // A 2025 client answers once, so the task would wait for ever.
    if (call.client.era.hasSessions)
      await task.answer(responses.map(([key]) => [key, unanswered("a policy denied the answer")]));
    throw ended.answer;
  }
  // A policy may have held the input while others were published. Then the client must send it again.
  await confirm(invocation);
  const allowed = verdict.params.inputResponses as Record<string, JsonObject>;
  await task.answer(
    responses.map(([key, outcome]) => [
      key,
      "result" in outcome ? { result: allowed[key] ?? {} } : screenResponse(outcome, policies),
    ]),
  );
  return ownResult(access, call, {});
}

/** `released` are members that have passed the policies already. */
function show({ taskId, invocation, call }: OpenTask, state: TaskState, released?: JsonObject): Outcome {
  return taskResult(
    taskId,
    { ...screened(invocation, state), ...released },
    answeringOf(invocation.access, call),
  );
}

/** Makes a method of something to do with a task: opens the id, decides access anew, and words any failure. */
function aboutTask(work: (open: OpenTask) => Promise<Outcome>): TaskMethod {
  return async (access, call, channel) => {
    admitTaskMethod(call.method, call.client);
    const claims = await unsealTask(access, call.params.taskId);
    const taskId = String(call.params.taskId);
    const params = { name: claims.tool, arguments: claims.arguments };
    const toolCall = { method: "tools/call", params, client: call.client, span: call.span };
    const target = targetOf(access.view, toolCall);
    if (!target || (await markOf(target)) !== claims.target) throw unknownTask();

    const targeted = targetedCall(access, toolCall.method, target.upstream.name, target.original, call);
    const tool = target.object && (await toolOf(access.view, target.object));
    const policies = await policiesFor(targeted, params, tool?.annotations);
    if (policies?.readsArguments && !claims.arguments) {
      throw new Refusal(
        INVALID_PARAMS,
        "A policy newer than the task needs its arguments, which were too long to keep",
      );
    }
    if (call.span) noteTarget(call.span, call, target, policies);
    const invocation = { access, call: toolCall, channel, target, policies };
    const connection = new TaskConnection(invocation, claims.work.session, taskId);
    const { deadline } = connection;
    try {
      return await work({
        taskId,
        task: taskOf(claims, invocation, connection),
        invocation,
        call,
        awaitClient: () =>
          void deadline.excluding(
            new Promise<void>((late) => channel.timers.after(LIMITS.inputSeconds * 1000, late)),
          ),
        policiesForInput: (inputResponses) =>
          policiesFor(
            targeted,
            { ...params, arguments: claims.givenArguments ?? claims.arguments, inputResponses },
            tool?.annotations,
          ),
        record(ending, judges) {
          // Neither denied input nor a wish to cancel ends the task, so they leave the record of its end to be made.
          const recordId = judges || call.method === "tasks/cancel" ? undefined : claims.recordId;
          reportCall(
            { ...targeted, method: call.method, startedAt: claims.createdAt, recordId },
            ending,
            judges ?? policies,
          );
        },
      });
    } catch (error) {
      if (error instanceof TaskRefused) return { error: screened(invocation, error.error) as RpcError };
      const { answer } = interrupted(access, call, error);
      if (answer instanceof Refusal) throw answer;
      return answer;
    } finally {
      deadline.clear();
    }
  };
}

function taskOf({ work }: TaskClaims, invocation: Invocation, connection: TaskConnection): Task {
  switch (work.kind) {
    case "upstream":
      return upstreamTask(invocation, connection, work.id);
    default:
      // An id from a later release.
      throw unknownTask();
  }
}
