import { RUN_LIMITS, type ToolAnswer } from "../../contracts/sandbox.ts";
import { LIMITS, MiB } from "../../platform/limits.ts";
import type { Lease } from "../../platform/memory.ts";
import { scriptClient, urlsToVisit } from "../../protocol/bridge/script.ts";
import { wholeResult } from "../../protocol/decode.ts";
import type { Call, Client } from "../../protocol/era.ts";
import { isObject, type Json, type JsonObject, parseJson } from "../../protocol/json.ts";
import { INVALID_PARAMS, type Outcome, Refusal } from "../../protocol/jsonrpc.ts";
import { costOf, shapeOf } from "../../protocol/scan.ts";
import { type Access, reauthorize } from "../admission/authorize.ts";
import { resourceUrl } from "../admission/identity/endpoint.ts";
import type { Channel } from "../call/channel.ts";
import { invokeInner } from "../call/invoke.ts";
import { refusalFor } from "../failures.ts";
import { ScriptChannel } from "./script-channel.ts";

const LONGEST = { label: 200, error: 4000 };

const TOO_LARGE = {
  error: `The tool ran, but its answer is over a script's limit of ${RUN_LIMITS.answerCharacters / MiB} MiB.`,
};

/** Finding out whether the client is still there takes time, so it is not done for every call. */
const PROBE_EVERY_MS = 1000;

/** A call as a failed run reports it. */
export interface MadeCall {
  label: string;
  outcome: "succeeded" | "failed" | "cancelled" | "cancelled, but may have taken effect";
}

/** Makes the calls of one script, each through `invoke`. It holds the script to its limits whatever the sandbox does. */
export class ScriptCalls {
  readonly made: MadeCall[] = [];
  /** The errors that hold a link for the person, which must reach them even if the script catches it. */
  readonly links = new Set<string>();

  readonly #client: Client;
  /** That of `run_code`. */
  readonly #call: Call;
  readonly #outer: Channel;
  readonly #running = new Map<ScriptChannel, Promise<unknown>>();
  readonly #cancel = (): void => this.stop("The run was cancelled.");
  #access: Access;
  #count = 0;
  #stopped: string | undefined;
  #probedAt = Date.now();

  constructor(access: Access, call: Call, outer: Channel) {
    this.#access = access;
    this.#client = scriptClient(call.client, outer.session !== undefined);
    this.#call = call;
    this.#outer = outer;
    outer.signal.addEventListener("abort", this.#cancel);
    if (outer.signal.aborted) this.#cancel();
  }

  async make(name: string, argumentsJson: string): Promise<ToolAnswer> {
    if (++this.#count > RUN_LIMITS.calls) this.stop("The script made too many calls.");
    while (this.#running.size >= RUN_LIMITS.callsAtOnce) await Promise.race(this.#running.values());
    if (this.#stopped) return { stop: this.#stopped };

    const channel = new ScriptChannel(this.#outer, this.#access.endpoint.tenant, () => this.#probe());
    const answering = this.#answer(name, argumentsJson, channel).finally(() => {
      this.#running.delete(channel);
      channel[Symbol.dispose]();
    });
    this.#running.set(channel, answering);
    const answer = await answering;
    return this.#stopped ? { stop: this.#stopped } : answer;
  }

  /** Cancels the calls under way, and ends the script at its next one. */
  stop(reason: string): void {
    this.#stopped ??= reason;
    for (const channel of this.#running.keys()) channel.cancel();
  }

  /** Resolves once every call has ended and been recorded. */
  async close(): Promise<void> {
    this.#outer.signal.removeEventListener("abort", this.#cancel);
    this.stop("The run has ended.");
    await Promise.all(this.#running.values());
  }

  async #answer(name: string, argumentsJson: string, channel: ScriptChannel): Promise<ToolAnswer> {
    try {
      this.#access = await reauthorize(this.#access);
    } catch (error) {
      const stop = `The caller could not be authorized again: ${this.#messageOf(error)}`;
      this.stop(stop);
      return { stop };
    }

    const made: MadeCall = {
      label: shortened(`${name}(${argumentsJson})`, LONGEST.label),
      outcome: "failed",
    };
    this.made.push(made);
    let answer: ToolAnswer;
    try {
      const params = { name, arguments: await parseArguments(argumentsJson, channel.memory) };
      const outcome = await invokeInner(
        this.#access,
        {
          method: "tools/call",
          params,
          client: this.#client,
          inner: true,
          outer: this.#call,
          span: this.#call.span,
        },
        channel,
      );
      // Before the answer is read, which may fail although the tool did not.
      if (isSuccess(outcome)) made.outcome = "succeeded";
      answer = await this.#read(name, outcome, channel.memory);
    } catch (error) {
      answer = { error: shortened(this.#messageOf(error), LONGEST.error) };
    }

    if (made.outcome === "failed" && channel.signal.aborted) {
      made.outcome = channel.wasSent ? "cancelled, but may have taken effect" : "cancelled";
    }
    return answer;
  }

  async #read(name: string, outcome: Outcome, memory: Lease): Promise<ToolAnswer> {
    const urls = urlsToVisit(outcome);
    if (urls.length > 0) return this.#failure(name, `The user must first visit ${urls.join(" and ")}`, true);
    if ("error" in outcome) return this.#failure(name, outcome.error.message);

    if (outcome.result.resultType !== "complete") {
      return { error: "The tool needs more from the client, which a script cannot give. Call it directly." };
    }

    const unparsed = (outcome.bulk ?? []).map(([, json]) => (typeof json === "string" ? json : json.chars));
    if (unparsed.some(({ length }) => length > RUN_LIMITS.answerCharacters)) return TOO_LARGE;
    for (const json of unparsed) await memory.take(costOf(shapeOf(json)));
    const result = wholeResult(outcome);
    if (result.isError === true) return this.#failure(name, textOf(result) || "The tool failed.");
    const json = JSON.stringify(result.structuredContent ?? textOf(result));
    return json.length > RUN_LIMITS.answerCharacters ? TOO_LARGE : { json };
  }

  #failure(name: string, message: string, isLink = false): ToolAnswer {
    const { origin, tenant } = this.#access.endpoint;
    const error = shortened(message, LONGEST.error);
    const pages = ["connect", "approvals"].map((page) => `${origin}/t/${tenant}/${page}/`);
    if (isLink || pages.some((page) => error.includes(page))) this.links.add(`${name}: ${error}`);
    return { error };
  }

  #probe(): void | Promise<void> {
    if (Date.now() < this.#probedAt + PROBE_EVERY_MS) return;
    this.#probedAt = Date.now();
    return this.#outer.onSend();
  }

  #messageOf(error: unknown): string {
    return refusalFor(error, resourceUrl(this.#access.endpoint)).message;
  }
}

/** They are held to the depth of a request's, and charged to the isolate's memory as those are. */
async function parseArguments(json: string, memory: Lease): Promise<Json> {
  const shape = shapeOf(json);
  if (shape.depth > LIMITS.requestDepth) {
    throw new Refusal(
      INVALID_PARAMS,
      `The arguments are nested deeper than the limit of ${LIMITS.requestDepth}`,
    );
  }
  await memory.take(costOf(shape));
  return parseJson(json, shape);
}

function isSuccess(outcome: Outcome): boolean {
  return "result" in outcome && outcome.result.resultType === "complete" && outcome.result.isError !== true;
}

function textOf({ content }: JsonObject): string {
  const blocks = Array.isArray(content) ? content.filter(isObject) : [];
  return blocks
    .flatMap(({ type, text }) => (type === "text" && typeof text === "string" ? text : []))
    .join("\n");
}

function shortened(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest).toWellFormed()}...` : text;
}
