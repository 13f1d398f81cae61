import { OutOfMemory } from "../../platform/memory.ts";
import type { Call } from "../../protocol/era.ts";
import { isObject, type JsonObject } from "../../protocol/json.ts";
import { type Outcome, Refusal } from "../../protocol/jsonrpc.ts";
import { connectionError } from "../../upstream/errors.ts";
import type { Access } from "../admission/authorize.ts";
import type { Target } from "../admission/view/index.ts";
import { callAsTask, mayBeTask } from "../tasks/call.ts";
import { noteTarget, tracedInner } from "../traces/call-span.ts";
import { argumentProblem } from "./arguments/index.ts";
import { repairedArguments } from "./arguments/repair.ts";
import { withShaping } from "./arguments/shaping.ts";
import type { Channel } from "./channel.ts";
import { type Invocation, Superseded } from "./invocation.ts";
import { denied, type Ended, interrupted, invalidArguments } from "./outcomes.ts";
import { policiesFor, targetedCall } from "./policies/index.ts";
import { reportCall } from "./records/report.ts";
import { release } from "./release.ts";
import { unwrapState } from "./request-state.ts";
import { send } from "./send.ts";
import { resolve } from "./targets.ts";
import { cachedTool, type Tool, toolOf } from "./tools.ts";

/** How often a call starts over because a publication overtook it, before it is refused. */
const MOST_RESTARTS = 2;

type Ending = Ended | Promise<Ended>;

const NOT_READ_ONLY = { message: "The tool is not marked read-only. Use call_tool." };

/**
 * The one way in which a call reaches an upstream, on either route: resolve, policies, validate, send,
 * policies, record. It gives the answer in the client's era, or throws a `Refusal`.
 */
export async function invoke(access: Access, call: Call, channel: Channel, restarts = 0): Promise<Outcome> {
  const resolution = resolve(access.view, call);
  if ("unknown" in resolution) {
    const unknown = targetedCall(access, call.method, "", resolution.asked, call);
    reportCall(unknown, { outcome: "unknown" }, await policiesFor(unknown, call.params));
    call.span?.set({ "postern.outcome": "unknown" });
    throw resolution.unknown;
  }

  const { target } = resolution;
  const { object } = target;
  const tool =
    object?.kind === "tool" ? (cachedTool(object) ?? (await toolOf(access.view, object))) : undefined;
  const params = tool ? prepared(target, tool, resolution.params) : resolution.params;
  const targeted = targetedCall(access, call.method, target.upstream.name, target.original, call);
  const hasPolicies = targeted.server.policies.length > 0;
  const policies = hasPolicies ? await policiesFor(targeted, params, tool?.annotations) : undefined;
  // Leaving must not be a way to make a call that is never audited.
  if (policies) channel.watchClient();
  if (call.span) noteTarget(call.span, call, target, policies);

  let ended: Ended;
  try {
    ended = await run({ access, call, channel, target, policies }, tool, params);
  } catch (error) {
    if (error instanceof Superseded && restarts < MOST_RESTARTS)
      return invoke(error.access, call, channel, restarts + 1);
    // A cancelled call has given its memory back, so whatever it was still reading fails for want of that.
    const wasCancelled = error instanceof OutOfMemory && channel.isCancelled;
    ended = interrupted(access, call, wasCancelled ? connectionError(undefined, channel.signal) : error);
  }
  reportCall(targeted, ended, policies);
  call.span?.set({ "postern.outcome": ended.outcome });
  if (ended.answer instanceof Refusal) throw ended.answer;
  return ended.answer;
}

/** `invoke` for a call that `call_tool` or a script makes. */
export const invokeInner = tracedInner(invoke);

/** Repairs and shapes the arguments. It comes before the policies, so that they judge what will be sent. */
function prepared({ upstream }: Target, { inputSchema, shaping }: Tool, given: JsonObject): JsonObject {
  const args = given.arguments;
  const repairs = upstream.arguments === "repair" && isObject(args);
  const params = repairs ? { ...given, arguments: repairedArguments(inputSchema, args) } : given;
  return shaping ? withShaping(params, shaping) : params;
}

/* The steps from here on are not async functions, so that a call pays only for the waits that it has. */

function run(invocation: Invocation, tool: Tool | undefined, asked: JsonObject): Ending {
  const { access, call, channel, policies } = invocation;
  if (tool && call.headers) call.client.era.checkMirrors(tool.mirrors, call.params, call.headers);
  if (call.readOnly && tool?.annotations.readOnlyHint !== true) return denied(access, call, NOT_READ_ONLY);

  if (!policies) return resume(invocation, tool, asked);
  return policies
    .request(channel.memory)
    .then((allowed) =>
      "deny" in allowed ? denied(access, call, allowed.deny) : resume(invocation, tool, allowed.params),
    );
}

/** A retry that brings input has its `requestState` put back as the upstream gave it. */
function resume(invocation: Invocation, tool: Tool | undefined, params: JsonObject): Ending {
  if (params.requestState === undefined) return validate(invocation, tool, params);
  return unwrapState(invocation, params).then((unwrapped) => validate(invocation, tool, unwrapped));
}

function validate(invocation: Invocation, tool: Tool | undefined, params: JsonObject): Ending {
  const { access, call, target, policies } = invocation;
  const validates = tool && target.upstream.arguments !== "pass";
  const problem = validates && argumentProblem(tool.inputSchema, params.arguments ?? {});
  if (problem) return invalidArguments(access, call, problem);

  if (!policies?.holds.length) return dispatch(invocation, params, tool);
  return import("./approval.ts").then(({ withApproval }) =>
    withApproval(invocation, policies, params, (approved) => dispatch(approved, params, tool)),
  );
}

function dispatch(invocation: Invocation, params: JsonObject, tool: Tool | undefined): Promise<Ended> {
  if (tool && mayBeTask(invocation, tool)) return callAsTask(invocation, params, tool);
  return send(invocation, params, { tool }).then((outcome) => release(invocation, outcome, tool));
}
