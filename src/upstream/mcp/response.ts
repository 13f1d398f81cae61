import { LIMITS } from "../../platform/limits.ts";
import type { Lease } from "../../platform/memory.ts";
import { ChunkReader, declaredLength, readOrCancel } from "../../platform/read-bytes.ts";
import { BULK_BYTES, type Decoded, decodeWithin } from "../../protocol/decode.ts";
import { isExactNumber, isObject, type JsonObject, parseJson } from "../../protocol/json.ts";
import {
  isRequestId,
  isRpcError,
  type Outcome,
  type RpcNotification,
  type RpcRequest,
} from "../../protocol/jsonrpc.ts";
import { costOf, shapeOf } from "../../protocol/scan.ts";
import type { EventDecoder, StreamEvent } from "../../protocol/sse.ts";
import { malformed, UpstreamError } from "../errors.ts";

const LIMIT = LIMITS.upstreamMessageBytes;

/** What Cloudflare answers in place of a server that has sent nothing for about 125 seconds. */
export const CLOUDFLARE_TIMEOUT = 524;

/** How long a stream may stay open after its answer. */
const LINGER_MS = 250;

/** How far into an event its JSON must begin. */
const LEADING_BYTES = 4096;

/** Takes what an upstream sends before its answer. Reading waits for it, so nothing piles up. */
export type Receiver = (message: RpcNotification | RpcRequest) => Promise<void>;

export function isEventStream(response: Response): boolean {
  const type = response.headers.get("content-type") ?? "";
  return type !== "application/json" && response.ok && /^text\/event-stream/i.test(type);
}

/** The answer in a response that is not a stream. */
export async function readAnswer(response: Response, id: number, memory?: Lease): Promise<Outcome> {
  const { status } = response;
  if (status === 401 || status === 403) {
    await response.body?.cancel();
    // The body is left unread because it may quote the credential.
    throw new UpstreamError("unauthorized", "the upstream refused the gateway's credentials", { status });
  }
  if (status === CLOUDFLARE_TIMEOUT) {
    await response.body?.cancel();
    const message =
      "the upstream was silent for too long (HTTP 524); a call that takes minutes must send progress";
    throw new UpstreamError("timeout", message, { status });
  }
  const declared = declaredLength(response.headers) ?? Number.POSITIVE_INFINITY;
  let decoded: Decoded | undefined;
  try {
    if (declared < BULK_BYTES) {
      if (memory && !memory.tryTake(declared)) await memory.take(declared);
      const text = await response.text();
      const shape = shapeOf(text);
      if (memory && !memory.tryTake(costOf(shape))) await memory.take(costOf(shape));
      decoded = { message: parseJson(text, shape) };
    } else {
      const bytes = await readOrCancel(response, LIMIT, memory);
      if (!bytes) throw tooLarge();
      decoded = await decodeWithin(bytes, memory);
    }
  } catch (error) {
    if (!response.bodyUsed) await response.body?.cancel().catch(() => {});
    // A body that is not JSON is no failure yet, since the status may say more.
    if (!isNotJson(error)) throw error;
  }
  return answerIn(decoded, id, status);
}

function answerIn(decoded: Decoded | undefined, id: number, status: number): Outcome {
  const ok = status < 300;
  const outcome = decoded && outcomeOf(decoded, id);
  if (outcome && (ok || "error" in outcome)) return outcome;

  const error = isObject(decoded?.message) ? decoded.message.error : undefined;
  const refusal = isRpcError(error) ? error : undefined;
  // Some servers lose the id when a handler throws. A response answers one request, so it is still ours.
  if (ok && refusal) return { error: refusal };
  if (ok) throw malformed({ status });
  throw new UpstreamError("status", `the upstream answered HTTP ${status}`, { status, refusal });
}

/** `readAnswer` in a session that the upstream may have lost. Throws "forgotten" if it refused for that. */
export async function readResumedAnswer(response: Response, id: number, memory?: Lease): Promise<Outcome> {
  const { status } = response;
  const forgotten = (): UpstreamError =>
    new UpstreamError("forgotten", "the upstream does not know its session", { status });
  if (status === 404) {
    await response.body?.cancel();
    throw forgotten();
  }
  return readAnswer(response, id, memory).catch((error) => {
    // The specification asks for 404, but the official examples, and so many servers, answer 400.
    throw status === 400 && /session/i.test(error.refusal?.message ?? "") ? forgotten() : error;
  });
}

/**
 * The answer in an event stream, or undefined if the stream ends without one. The answer stays charged to
 * `memory`, and any other message is until it has been received.
 */
export async function readStream(
  response: Response,
  id: number,
  events: EventDecoder,
  receive: Receiver,
  memory?: Lease,
  onOtherAnswer?: (response: Decoded) => void,
): Promise<Outcome | undefined> {
  if (!response.body) return undefined;
  const reader = new ChunkReader(response.body);
  let ended = false;
  /** For the unfinished event, and for the next read: its buffer, and a copy of what it brings. */
  let charged = 0;
  try {
    while (!ended) {
      const needed = events.size + 2 * reader.growth;
      if (needed > charged) await memory?.grow(needed - charged);
      else if (needed < charged) memory?.release(charged - needed);
      charged = needed;

      const chunk = await reader.read();
      ended = chunk === undefined;
      const finished = chunk ? events.decode(chunk) : events.finish();
      if (finished.length > 0) reader.shrink();
      for (const event of finished) {
        const outcome = await takeEvent(event, id, receive, memory, onOtherAnswer);
        if (outcome) return outcome;
      }
      if (events.overflowed) throw tooLarge();
    }
    memory?.release(charged);
    return undefined;
  } finally {
    if (!ended) void release(reader);
  }
}

/** Gives the event's outcome if it is the answer, and otherwise delivers it. */
async function takeEvent(
  { event, data }: StreamEvent,
  id: number,
  receive: Receiver,
  memory: Lease | undefined,
  onOtherAnswer?: (response: Decoded) => void,
): Promise<Outcome | undefined> {
  // Servers keep a stream alive with empty events, other event types and plain words.
  if (event !== "message" || !/^\s*\{/.test(data.slice(0, LEADING_BYTES).chars)) return undefined;
  if (data.length > LIMIT) throw tooLarge();
  const decoded = await decodeWithin(data, memory).catch((error) => {
    throw isNotJson(error) ? malformed() : error;
  });
  const outcome = outcomeOf(decoded, id);
  if (outcome) return outcome;
  memory?.settle();
  onOtherAnswer?.(decoded);
  if (isObject(decoded.message)) await deliver(decoded.message, receive);
  memory?.release(decoded.charged);
  return undefined;
}

/** Cancelling at once would cost the connection, which can be reused if the stream is about to end. */
async function release(reader: ChunkReader): Promise<void> {
  const cancel = (): Promise<void> => reader.cancel();
  const timer = setTimeout(cancel, LINGER_MS);
  await reader.read().then(cancel, cancel);
  clearTimeout(timer);
}

/** Undefined unless the message is the answer to the request with this id. */
export function outcomeOf({ message, bulk }: Decoded, id: number): Outcome | undefined {
  if (!isObject(message) || typeof message.method === "string") return undefined;
  // A server that keeps numbers as doubles gives 7 back as 7.0, and a larger id with an exponent.
  const given = isExactNumber(message.id) ? Number(message.id.rawJSON) : message.id;
  if (given !== id && given !== String(id)) return undefined;
  if (isRpcError(message.error)) return { error: message.error };
  if (isObject(message.result)) return { result: message.result, bulk };
  throw malformed();
}

async function deliver({ id, method, params, error }: JsonObject, receive: Receiver): Promise<void> {
  if (typeof method === "string") {
    const notification = { method, params: isObject(params) ? params : {} };
    await receive(isRequestId(id) ? { id, ...notification } : notification);
  } else if (isRpcError(error) && !isRequestId(id)) {
    throw malformed({ refusal: error });
  }
}

/** The reviver that keeps a number's digits runs out of stack on what is nested too deep. */
function isNotJson(error: unknown): boolean {
  return error instanceof SyntaxError || error instanceof RangeError;
}

function tooLarge(): UpstreamError {
  return new UpstreamError("too-large", `the upstream's message is over the limit of ${LIMIT / 2 ** 20} MiB`);
}
