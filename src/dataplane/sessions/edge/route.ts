import { LIMITS } from "../../../platform/limits.ts";
import { eraOf, eraOfRequest } from "../../../protocol/bridge/eras.ts";
import type { Call, HeaderReader } from "../../../protocol/era.ts";
import { isObject, type Json } from "../../../protocol/json.ts";
import { httpRefusal, type RpcNotification } from "../../../protocol/jsonrpc.ts";
import type { Access } from "../../admission/authorize.ts";
import { upstreamsOf } from "../../call/targets.ts";
import type { Inbound } from "../../http/inbound.ts";
import type { Reply } from "../../http/reply.ts";
import { keptTraits } from "../upstream/record.ts";
import { forward } from "./forward.ts";
import { callerNameOf, counterNameOf, issueSessionId, SESSION_HEADER, sessionNameOf } from "./ids.ts";

/* Which requests to a stateful server go to a session's object, and to which. */

/** All that a 2025 client sends after `initialize` belongs to the session that it was given. */
export function isInClientSession(message: RpcNotification, headers: HeaderReader): boolean {
  return eraOfRequest(message, headers).hasSessions && message.method !== "initialize";
}

export function toClientSession(inbound: Inbound, body?: Json): Promise<void> {
  return forward(inbound, sessionNameOf(inbound.access), body);
}

/** A 2026 client has no session of its own, and needs one only for a call to an upstream that has sessions. */
export function needsCallerSession({ view }: Access, call: Call): boolean {
  return upstreamsOf(view, call).some(({ protocol }) => eraOf(protocol).hasSessions);
}

export function toCallerSession(inbound: Inbound, body: Json): Promise<void> {
  return forward(inbound, callerNameOf(inbound.access), body);
}

/** Begins the session of a 2025 client that has sent `initialize`, and puts its id on the reply. */
export async function openSession(access: Access, { params }: Call, reply: Reply): Promise<void> {
  const { env, endpoint } = access;
  const client = keptTraits({
    capabilities: isObject(params.capabilities) ? params.capabilities : {},
    info: isObject(params.clientInfo) ? params.clientInfo : undefined,
  });
  const { id, name } = await issueSessionId(access);
  const counter = await counterNameOf(access);
  if (!(await env.SESSION_COUNTERS.getByName(counter).take(name))) {
    const limit = `The caller has reached the limit of ${LIMITS.sessionsPerCaller} open sessions on this server`;
    throw httpRefusal(429, `${limit}. End one with DELETE, or wait until one expires`, {
      "retry-after": "60",
    });
  }
  const seat = { register: counter, session: name };
  const { epoch } = access.view.server;
  await env.SESSIONS.getByName(name).open({ endpoint, epoch, client: JSON.stringify(client), seat });
  reply.addHeaders({ [SESSION_HEADER]: id });
}
