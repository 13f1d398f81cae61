import { ByteString } from "../../platform/byte-string.ts";
import { LIMITS, MiB } from "../../platform/limits.ts";
import { LARGEST_LEASE, type Lease } from "../../platform/memory.ts";
import { declaredLength, readBytes } from "../../platform/read-bytes.ts";
import { mediaType } from "../../protocol/accept.ts";
import { eraOfRequest } from "../../protocol/bridge/eras.ts";
import type { Call } from "../../protocol/era.ts";
import type { Json } from "../../protocol/json.ts";
import { httpRefusal, type Refusal, type RpcRequest } from "../../protocol/jsonrpc.ts";
import { parseBody, textOfBody } from "../../protocol/request.ts";
import { costOf, type Shape, shapeOf } from "../../protocol/scan.ts";
import { type Access, type Operation, reauthorize } from "../admission/authorize.ts";
import type { Reply } from "./reply.ts";

/** The memory of any request's own objects, and of the first buffer that its answer is read into. */
const REQUEST_OBJECTS_BYTES = 16 * 1024;
const PEEK_BYTES = 16 * 1024;

/** An HTTP request whose caller is verified, and has a grant on the server. */
export interface Inbound {
  http: Request;
  access: Access;
  reply: Reply;
}

export interface Admitted {
  access: Access;
  call: Call;
}

/** A request's bytes, or undefined if they are over the limit. */
type Posted = ArrayBuffer | ByteString | undefined;

/** Reads what a client posted, for `messageIn`. If that takes too long, it refuses the request meanwhile. */
export function readPosted({ http, access: { headers }, reply }: Inbound): Promise<Posted> {
  if (mediaType(headers.get("content-type") ?? "") !== "application/json") {
    throw httpRefusal(415, "Content-Type must be application/json");
  }
  let seconds = 0;
  reply.onTick = () => {
    if (++seconds === LIMITS.requestBodySeconds) reply.refuse(tooSlow());
  };
  return readBytes(http, declaredLength(headers), LIMITS.requestBytes, reply.memory);
}

/** The JSON in what `readPosted` gave. It is charged to the isolate's memory before it is parsed. */
export function messageIn(bytes: Posted, reply: Reply): Json | Promise<Json> {
  reply.onTick = undefined;
  if (reply.isAnswered) throw tooSlow();
  if (!bytes) throw httpRefusal(413, `The request is over the limit of ${LIMITS.requestBytes / MiB} MiB`);

  // Text may take twice the memory of its bytes, so a large body is decoded only once there is room.
  const text = bytes instanceof ByteString ? undefined : textOfBody(bytes);
  const shape = shapeOf(text ?? (bytes as ByteString).chars);
  const cost = REQUEST_OBJECTS_BYTES + costOf(shape);
  const { memory } = reply;
  if (memory.bytes + cost > LARGEST_LEASE) {
    throw httpRefusal(
      413,
      `The request has too many values: parsed, it would be over the limit of ${LARGEST_LEASE / MiB} MiB`,
    );
  }
  if (!memory.tryTake(cost)) return messageWhenRoom(bytes, shape, cost, memory);
  memory.settle();
  return parseBody(text ?? textOfBody(bytes), shape);
}

/** Only the bytes are charged so far, so only they are held during the wait. */
async function messageWhenRoom(
  bytes: ArrayBuffer | ByteString,
  shape: Shape,
  cost: number,
  memory: Lease,
): Promise<Json> {
  await memory.take(cost);
  memory.settle();
  return parseBody(textOfBody(bytes), shape);
}

/** The refusal of an HTTP method that has no meaning here. */
export function wrongMethod(): Refusal {
  return httpRefusal(405, "This endpoint takes POST and GET, and DELETE only for a session", {
    allow: "GET, POST",
  });
}

/** The `name` in a request's params, from its header or from a copy of a small body. Nothing is decided by it. */
export async function peekAtName(http: Request): Promise<string | undefined> {
  const mirrored = http.headers.get("mcp-name");
  if (mirrored !== null || (declaredLength(http.headers) ?? Number.POSITIVE_INFINITY) > PEEK_BYTES)
    return mirrored ?? undefined;
  const message = await http
    .clone()
    .json<{ params?: { name?: unknown } } | null>()
    .catch(() => null);
  return typeof message?.params?.name === "string" ? message.params.name : undefined;
}

function tooSlow(): Refusal {
  return httpRefusal(408, `The request's body did not arrive within ${LIMITS.requestBodySeconds} seconds`);
}

/**
 * Turns a request into a call. The caller is authorized again, now with the scopes of these operations, since
 * the body may have been slow to come. Then the request must have all that its era asks for.
 */
export function admit(
  inbound: Inbound,
  request: RpcRequest,
  operations: Operation[],
): Admitted | Promise<Admitted> {
  const access = reauthorize(inbound.access, operations);
  return access instanceof Promise
    ? access.then((current) => asCall(inbound, current, request))
    : asCall(inbound, access, request);
}

function asCall(inbound: Inbound, access: Access, request: RpcRequest): Admitted {
  const { reply } = inbound;
  reply.revision = access.revision;
  if (!reply.accepted.json && !reply.accepted.stream) {
    throw httpRefusal(406, "Accept must allow application/json or text/event-stream");
  }
  const { headers } = access;
  const era = eraOfRequest(request, headers);
  reply.era = era;
  const client = Object.assign(era.admit(request, headers), { era });
  return { access, call: { method: request.method, params: request.params, client, headers } };
}
