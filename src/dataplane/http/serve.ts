import { discardBody } from "../../platform/discard-body.ts";
import type { Json } from "../../protocol/json.ts";
import { type Arrival, authorize, requireOrigin } from "../admission/authorize.ts";
import type { Endpoint } from "../admission/identity/index.ts";
import { auditRefusal } from "../call/records/refusals.ts";
import { type Env, isLocal } from "../env.ts";
import { refusalFor } from "../failures.ts";
import { currentRevision } from "../snapshots/index.ts";
import { type Inbound, messageIn, peekAtName, readPosted } from "./inbound.ts";
import { crossOriginHeaders, preflightHeaders } from "./origin.ts";
import { Reply } from "./reply.ts";

/**
 * What is done with a request once its caller is authorized. The edge Worker has one, and a session another. Only a
 * POST has a `body`. It gives no promise if it has answered already.
 */
type Route = (inbound: Inbound, body: Json | undefined) => void | Promise<void>;

/** Answers a request to an MCP endpoint. The response may begin before the work has ended. */
export function serveMcp(
  http: Request,
  env: Env,
  execution: Arrival["execution"],
  endpoint: Endpoint,
  route: Route,
): Promise<Response> {
  const { headers } = http;
  const origin = headers.get("origin");
  const foreignOrigin = origin === null || origin === endpoint.origin ? undefined : origin;
  const arrival = {
    env,
    execution,
    endpoint,
    authorization: headers.get("authorization"),
    foreignOrigin,
    headers,
  };
  const reply = new Reply(http, {
    accept: headers.get("accept"),
    execution,
    tenant: endpoint.tenant,
    local: isLocal(env),
  });
  void serve(http, arrival, reply, route);
  return reply.response;
}

async function serve(http: Request, arrival: Arrival, reply: Reply, route: Route): Promise<void> {
  const refuseFor = (error: unknown): Promise<void> => refuse(http, arrival, reply, error);
  try {
    const { method } = http;
    if (arrival.foreignOrigin !== undefined) await allowOrigin(arrival, arrival.foreignOrigin, reply);
    if (method === "OPTIONS") return reply.acknowledge(204, preflightHeaders(http));
    // Before the body is read, so that a stranger costs no memory.
    const deciding = authorize(arrival, [], () => peekAtName(http));
    const access = deciding instanceof Promise ? await deciding : deciding;
    reply.revision = access.revision;
    const inbound = { http, access, reply };
    const body = method === "POST" ? messageIn(await readPosted(inbound), reply) : undefined;
    // Not awaited, or the request's bytes would be held until its answer.
    route(inbound, body instanceof Promise ? await body : body)?.catch(refuseFor);
  } catch (error) {
    void refuseFor(error);
  }
}

async function refuse(http: Request, arrival: Arrival, reply: Reply, error: unknown): Promise<void> {
  const refusal = refusalFor(error, http.url);
  auditRefusal(arrival, refusal);
  await discardBody(http);
  reply.refuse(refusal);
}

/** Comes first, so that a page of an allowed origin can read a refusal too. */
async function allowOrigin({ env, endpoint }: Arrival, origin: string, reply: Reply): Promise<void> {
  requireOrigin(await currentRevision(env, endpoint.tenant).catch(() => undefined), endpoint, origin);
  reply.addHeaders(crossOriginHeaders(origin));
}
