import type { Call } from "../../protocol/era.ts";
import { METHOD_NOT_FOUND, type Outcome, Refusal } from "../../protocol/jsonrpc.ts";
import type { Access, Operation } from "../admission/authorize.ts";
import type { Channel } from "../call/channel.ts";
import { invoke } from "../call/invoke.ts";
import { gatewayToolOf } from "../call/targets.ts";
import { cancelTask, getTask, getTaskResult, updateTask } from "../tasks/methods.ts";
import { traced } from "../traces/call-span.ts";
import { discover, initialize, ping, setLogLevel } from "./discovery.ts";
import { list } from "./lists.ts";

export interface Method {
  /** Which of the server's `requiredScopes` it needs. */
  scope: Operation;
  /** Gives the answer in the client's era, or throws a `Refusal`. */
  answer(access: Access, call: Call, channel: Channel): Outcome | Promise<Outcome>;
}

/**
 * The methods of both routes. One that `invoke` answers also needs a resolver in call/targets.ts.
 * `subscriptions/listen` is not here, since its answer is a stream: http/edge.ts routes it.
 */
const METHODS = new Map<string, Method>([
  ["server/discover", { scope: "discover", answer: discover }],
  ["initialize", { scope: "discover", answer: initialize }],
  ["ping", { scope: "discover", answer: ping }],
  ["tools/list", { scope: "list", answer: list("tool", "tools") }],
  ["prompts/list", { scope: "list", answer: list("prompt", "prompts") }],
  ["resources/list", { scope: "list", answer: list("resource", "resources") }],
  ["resources/templates/list", { scope: "list", answer: list("template", "resourceTemplates") }],
  ["tools/call", { scope: "call", answer: traced(callTool) }],
  ["prompts/get", { scope: "call", answer: traced(invoke) }],
  ["resources/read", { scope: "call", answer: traced(invoke) }],
  ["completion/complete", { scope: "call", answer: traced(invoke) }],
  ["tasks/get", { scope: "call", answer: traced(getTask) }],
  ["tasks/result", { scope: "call", answer: traced(getTaskResult) }],
  ["tasks/update", { scope: "call", answer: traced(updateTask) }],
  ["tasks/cancel", { scope: "call", answer: traced(cancelTask) }],
  ["logging/setLevel", { scope: "call", answer: setLogLevel }],
  ["resources/subscribe", { scope: "call", answer: traced(invokeInSession) }],
  ["resources/unsubscribe", { scope: "call", answer: traced(invokeInSession) }],
]);

const UNKNOWN: Method = {
  scope: "call",
  answer(_access, { method }) {
    throw new Refusal(METHOD_NOT_FOUND, `Method not found: ${method}`);
  },
};

export function methodNamed(name: string): Method {
  return METHODS.get(name) ?? UNKNOWN;
}

function callTool(access: Access, call: Call, channel: Channel): Promise<Outcome> {
  const own = gatewayToolOf(access.view, call);
  if (!own) return invoke(access, call, channel);
  return import("../tool-modes/index.ts").then(({ callGatewayTool }) =>
    callGatewayTool(own, access, call, channel),
  );
}

function invokeInSession(access: Access, call: Call, channel: Channel): Promise<Outcome> {
  if (channel.session) return invoke(access, call, channel);
  throw new Refusal(METHOD_NOT_FOUND, `${call.method} needs the stateful route (mode: stateful)`);
}
