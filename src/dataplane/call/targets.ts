import { GATEWAY_TOOLS, type GatewayTool, type UpstreamSettings } from "../../contracts/snapshot.ts";
import type { Call } from "../../protocol/era.ts";
import { isObject, type Json, type JsonObject } from "../../protocol/json.ts";
import { INVALID_PARAMS, Refusal } from "../../protocol/jsonrpc.ts";
import type { Target, View } from "../admission/view/index.ts";

/** Where a call goes, with its params in the upstream's own names. A hidden object and a missing one are alike. */
export type Resolution = { target: Target; params: JsonObject } | { asked: string; unknown: Refusal };

/** The refusal of a name that is hidden or missing. */
export class UnknownTarget extends Refusal {}

type Resolver = (view: View, call: Call) => Resolution;

/** The methods that go to an upstream, and how each names its target. */
const RESOLVERS = new Map<string, Resolver>([
  ["tools/call", (view, call) => byName(view, "tool", call)],
  ["prompts/get", (view, call) => byName(view, "prompt", call)],
  ["resources/read", byUri],
  ["resources/subscribe", byUri],
  ["resources/unsubscribe", byUri],
  ["completion/complete", byReference],
]);

/** Finds the one upstream that owns a call's target. Throws a `Refusal` if the params name none. */
export function resolve(view: View, call: Call): Resolution {
  const resolver = RESOLVERS.get(call.method);
  if (!resolver) throw new TypeError(`${call.method} has no target`);
  return resolver(view, call);
}

/** A call's target, if it is of a method that has one and its caller may use that. */
export function targetOf(view: View, call: Call): Target | undefined {
  const resolution = RESOLVERS.get(call.method)?.(view, call);
  return resolution && "target" in resolution ? resolution.target : undefined;
}

/** The upstreams that a call may reach: its target's, or for a script any that has a tool for its caller. */
export function upstreamsOf(view: View, call: Call): UpstreamSettings[] {
  const own = gatewayToolOf(view, call);
  if (own === "run_code") return view.upstreams("tool");
  const { arguments: args } = call.params;
  const named = isObject(args) && typeof args.name === "string" ? args.name : undefined;
  const target = own ? named !== undefined && view.find("tool", named) : targetOf(view, call);
  return target ? [target.upstream] : [];
}

/** The gateway's own tool that a call names, if the server's `toolMode` has one by that name. */
export function gatewayToolOf({ server }: View, { method, params }: Call): GatewayTool | undefined {
  if (!server.search || method !== "tools/call") return undefined;
  return GATEWAY_TOOLS[server.search.toolMode].find((name) => name === params.name);
}

/** The call that one of `call_tool` stands for. The request's headers mirror the outer one only. */
export function innerCallOf({ method, params, client, span }: Call): Call {
  const { name, arguments: args } = object(params.arguments, "arguments");
  return { method, client, params: { ...params, name, arguments: args }, inner: true, span };
}

function byName(view: View, kind: "tool" | "prompt", { params, inner }: Call): Resolution {
  const name = text(params.name, "name");
  object(params.arguments ?? {}, "arguments");
  // A direct call may come from an app's page. An inner one is a model's.
  const target = view.find(kind, name) ?? (kind === "tool" && !inner ? view.findByOwnName(name) : undefined);
  if (!target || (inner && target.object.app?.hiddenFromModel)) return unknownName(kind, name);
  return { target, params: { ...params, name: target.original } };
}

function byUri(view: View, { params, client }: Call): Resolution {
  const uri = text(params.uri, "uri");
  const target = view.resolveUri(uri);
  return target ? { target, params } : unknownResource(uri, client.era.resourceNotFoundCode);
}

function byReference(view: View, { params }: Call): Resolution {
  const ref = object(params.ref, "ref");
  const argument = object(params.argument, "argument");
  text(argument.name, "argument.name");
  text(argument.value, "argument.value");

  if (ref.type === "ref/resource") {
    const uri = text(ref.uri, "ref.uri");
    const target = view.resolveReference(uri);
    return target ? { target, params } : unknownResource(uri, INVALID_PARAMS);
  }
  if (ref.type !== "ref/prompt") throw invalid("ref.type", '"ref/prompt" or "ref/resource"');
  const name = text(ref.name, "ref.name");
  const target = view.find("prompt", name);
  if (!target) return unknownName("prompt", name);
  return { target, params: { ...params, ref: { ...ref, name: target.original } } };
}

function unknownName(kind: string, name: string): Resolution {
  return { asked: name, unknown: new UnknownTarget(INVALID_PARAMS, `Unknown ${kind}: ${name}`) };
}

function unknownResource(uri: string, code: number): Resolution {
  return { asked: uri, unknown: new Refusal(code, "Resource not found", { data: { uri } }) };
}

function text(value: Json | undefined, field: string): string {
  if (typeof value !== "string") throw invalid(field, "a string");
  return value;
}

function object(value: Json | undefined, field: string): JsonObject {
  if (!isObject(value)) throw invalid(field, "an object");
  return value;
}

function invalid(field: string, expected: string): Refusal {
  return new Refusal(INVALID_PARAMS, `Invalid params: "${field}" must be ${expected}`);
}
