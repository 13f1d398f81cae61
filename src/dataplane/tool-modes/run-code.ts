import { RUN_LIMITS, type RunResult } from "../../contracts/sandbox.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import type { Call } from "../../protocol/era.ts";
import type { Outcome } from "../../protocol/jsonrpc.ts";
import type { Access } from "../admission/authorize.ts";
import type { Channel } from "../call/channel.ts";
import { ownResult } from "../call/own-result.ts";
import { type MadeCall, ScriptCalls } from "./script-calls.ts";

/** How long a stopped script has to hand back its log. */
const STOP_GRACE_MS = 5000;

/** Runs a script in the sandbox Worker, and makes its calls for it. */
export async function runCode(access: Access, call: Call, channel: Channel, code: string): Promise<Outcome> {
  const { timers } = channel;
  channel.watchClient();
  channel.keepAlive();
  const calls = new ScriptCalls(access, call, channel);
  const allowedMs = RUN_LIMITS.seconds * 1000;
  timers.after(allowedMs, () =>
    calls.stop(`The script passed its time limit of ${RUN_LIMITS.seconds} seconds.`),
  );

  let run: RunResult;
  try {
    const running = access.env.SANDBOX.run(access.endpoint.tenant, code, (name, json) =>
      calls.make(name, json),
    );
    run = await timers.within(
      allowedMs + STOP_GRACE_MS,
      running,
      () => new Error("It did not answer in time"),
    );
  } catch (error) {
    logFailure("sandbox_failed", { tenant: access.endpoint.tenant, reason: messageOf(error) });
    run = { error: { message: "The sandbox failed while it ran the script." }, log: "" };
  }
  await calls.close();

  const texts = [
    "error" in run
      ? `${run.error.line ? `Line ${run.error.line}: ` : ""}${run.error.message}`
      : (run.json ?? "null"),
    run.log && `Console:\n${run.log.trimEnd()}`,
    calls.links.size > 0 &&
      `Show this to the user, who must act before a call can succeed:\n${[...calls.links].join("\n")}`,
    "error" in run && reportOf(calls.made),
  ];
  const content = texts.flatMap((text) => (text ? { type: "text", text } : []));
  return ownResult(access, call, { content, isError: "error" in run || undefined });
}

function reportOf(made: MadeCall[]): string {
  if (made.length === 0) return "No call was made.";
  const lines = made.map(({ label, outcome }, index) => `${index + 1}. ${label}: ${outcome}`);
  return ["Calls already made, which are not undone:", ...lines].join("\n");
}
