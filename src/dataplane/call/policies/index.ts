import type { Call } from "../../../protocol/era.ts";
import type { JsonObject } from "../../../protocol/json.ts";
import type { Access } from "../../admission/authorize.ts";
import type { CallPolicies } from "./call-policies.ts";
import type { TargetedCall } from "./targeted-call.ts";

export type { Denial } from "../../../policies/policy.ts";
export type { CallPolicies, TargetedCall };

/** A call as policies and records know it. */
export function targetedCall(
  access: Access,
  method: string,
  upstream: string,
  name: string,
  request?: Call,
): TargetedCall {
  return {
    env: access.env,
    context: access.execution,
    startedAt: Date.now(),
    tenant: access.revision.tenant,
    revision: access.revision.number,
    server: access.view.server,
    caller: access.identity.caller,
    sender: access,
    request,
    method,
    upstream,
    name,
  };
}

/** The policies that apply to a call, or undefined if none does. */
export async function policiesFor(
  call: TargetedCall,
  params: JsonObject,
  annotations?: JsonObject,
): Promise<CallPolicies | undefined> {
  if (call.server.policies.length === 0) return undefined;
  // Imported late, so that an isolate sets up CEL and RE2 only once it meets a policy.
  const { CallPolicies } = await import("./call-policies.ts");
  return CallPolicies.of(call, params, annotations);
}

/** The part of the policies that rewrites what passes between an upstream and a client mid-call. */
export type MessagePolicies = Pick<CallPolicies, "message" | "response">;

/** For a message that names no call: every policy, since any `on` might have covered its cause. */
export async function allPolicies(
  { env, revision, view: { server }, identity }: Access,
  upstream: string,
  method: string,
): Promise<MessagePolicies | undefined> {
  if (server.policies.length === 0) return undefined;
  const { everyPolicy } = await import("./call-policies.ts");
  const call = { method, upstream, name: "", caller: identity.caller, args: {} };
  return everyPolicy({ env, tenant: revision.tenant, server }, call);
}

/** Whether what was judged under one access would meet the same policies under the other. */
export function haveSamePolicies(a: Access, b: Access): boolean {
  const [before, after] = [a.view.server.policies, b.view.server.policies];
  return before === after || JSON.stringify(before) === JSON.stringify(after);
}
