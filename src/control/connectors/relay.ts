import { LIMITS } from "../../platform/limits.ts";
import { messageOf } from "../../platform/log.ts";
import { declaredLength } from "../../platform/read-bytes.ts";
import { decodeRoute, FAILURE_HEADER, ROUTE_HEADER } from "../../upstream/connector/object.ts";
import { type Message, Reset } from "../../upstream/connector/tunnel.ts";
import type { RequestHead, ResponseHead } from "../../upstream/connector/wire.ts";
import { type Copies, offerOf } from "./copies.ts";

/** A body up to this size is read in one step, which costs less than streaming it. */
const SMALL_BODY = 16 * 1024;
const LONGEST_REASON = 400;
const BODILESS_STATUSES = [204, 205, 304];

/** Passes one of the gateway's requests to the copy that serves its subject, and gives that copy's response. */
export async function relay(request: Request, copies: Copies): Promise<Response> {
  const { method, headers, signal } = request;
  const isSmall = (declaredLength(request.headers) ?? Number.POSITIVE_INFINITY) <= SMALL_BODY;
  const body = isSmall ? await request.bytes() : (request.body ?? undefined);

  const route = decodeRoute(headers.get(ROUTE_HEADER) ?? "");
  const copy = copies.serving(route);
  if (!copy) return failure(whyNotServed(copies, route.entry));
  // A location that KV has yet to reach may still serve a deleted tenant, whose name this object shares.
  const [, epoch] = request.url.split("?");
  if (epoch !== undefined && Number(epoch) < copy.epoch)
    return failure("the tenant's keys have changed; try again in a minute");
  if (copy.tunnel.size >= LIMITS.connectorRequests) {
    return failure(`the connector is at its limit of ${LIMITS.connectorRequests} open requests`);
  }
  if (signal.aborted) return failure("the request was cancelled");

  // A socket outlives the object's memory, so a counter could repeat an id.
  const exchange = copy.tunnel.open(Math.floor(Math.random() * Number.MAX_SAFE_INTEGER));
  signal.addEventListener("abort", () => exchange.reset("the request was cancelled"));
  const head: RequestHead = {
    ...route,
    method,
    headers: [...headers].filter(([name]) => name !== ROUTE_HEADER),
  };
  void exchange.send({ head, body });
  try {
    return responseOf(await exchange.received, method);
  } catch (error) {
    const reason = error instanceof Reset ? messageOf(error) : "the connector's answer is not valid HTTP";
    exchange.reset(reason);
    return failure(reason.slice(0, LONGEST_REASON));
  }
}

function responseOf({ head, body }: Message<ResponseHead>, method: string): Response {
  const init = { status: head.status, headers: new Headers(head.headers) };
  init.headers.delete(FAILURE_HEADER);
  if (method === "HEAD" || BODILESS_STATUSES.includes(head.status)) return new Response(null, init);
  const length = init.headers.get("content-length");
  // The runtime declares the length only of such a stream. With it, the reader can make room before it reads.
  const isSized = length !== null && body instanceof ReadableStream;
  return new Response(isSized ? body.pipeThrough(new FixedLengthStream(Number(length))) : body, init);
}

function whyNotServed({ online }: Copies, entry: string): string {
  if (online.length === 0) return "the connector is offline";
  const problem = online.map((copy) => offerOf(copy, entry)?.problem).find(Boolean);
  return problem
    ? `the connector cannot serve this entry. ${problem}`
    : "the connector's file has no such entry";
}

function failure(reason: string): Response {
  return new Response(reason, { status: 502, headers: { [FAILURE_HEADER]: "true" } });
}
