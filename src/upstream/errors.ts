import { PosternError } from "../platform/errors.ts";
import { MiB } from "../platform/limits.ts";
import { LARGEST_LEASE, OutOfMemory } from "../platform/memory.ts";
import type { RpcError } from "../protocol/jsonrpc.ts";

export type UpstreamErrorCode =
  | "unreachable"
  | "connector"
  | "timeout"
  | "cancelled"
  | "unauthorized"
  | "status"
  | "limited"
  | "malformed"
  | "too-large"
  | "no-memory"
  | "unsupported"
  | "forgotten"
  | "input"
  | "needs-state";

interface Details {
  status?: number;
  /** The JSON-RPC error with which the upstream refused, if any. It is the upstream's own text. */
  refusal?: RpcError;
  /** The method of the request that the upstream made mid-call, if that is what ended the exchange. */
  asked?: string;
  /** How long the upstream asked to be left alone. */
  retryAfterSeconds?: number;
  cause?: unknown;
}

/** An exchange that gave no answer. The message holds no URL, credential or name, so callers may see it. */
export class UpstreamError extends PosternError {
  readonly code: UpstreamErrorCode;
  readonly status: number | undefined;
  readonly refusal: RpcError | undefined;
  readonly asked: string | undefined;
  readonly retryAfterSeconds: number | undefined;

  constructor(code: UpstreamErrorCode, message: string, details: Details = {}) {
    super(message, { cause: details.cause });
    this.code = code;
    this.status = details.status;
    this.refusal = details.refusal;
    this.asked = details.asked;
    this.retryAfterSeconds = details.retryAfterSeconds;
  }
}

/** Names what `fetch` or a read threw. The runtime's own message may hold the URL, so it stays in `cause`. */
export function connectionError(cause: unknown, signal: AbortSignal | undefined): UpstreamError {
  if (cause instanceof UpstreamError) return cause;
  if (!signal?.aborted) {
    if (cause instanceof OutOfMemory) return noMemory(cause);
    return new UpstreamError("unreachable", "the connection to the upstream failed", { cause });
  }
  if (signal.reason instanceof UpstreamError) return signal.reason;
  return signal.reason?.name === "TimeoutError"
    ? new UpstreamError("timeout", "the upstream timed out")
    : new UpstreamError("cancelled", "the request was cancelled");
}

/** A mistaken `Retry-After`, such as a Unix time, must not put an upstream out of reach for good. */
const LONGEST_RETRY_AFTER_SECONDS = 3600;

/** The error for a response that asks for patience: any 429, and a 503 that says for how long. */
export function limitedBy({
  status,
  headers,
}: Pick<Response, "status" | "headers">): UpstreamError | undefined {
  if (status !== 429 && status !== 503) return undefined;
  const header = headers.get("retry-after") ?? "";
  const asked = /^\d+(\.\d+)?$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000;
  if (Number.isNaN(asked)) {
    const message = "the upstream is rate limited (HTTP 429); try again later";
    return status === 429 ? new UpstreamError("limited", message, { status }) : undefined;
  }
  const seconds = Math.min(Math.max(Math.ceil(asked), 1), LONGEST_RETRY_AFTER_SECONDS);
  const state = status === 429 ? "rate limited" : "unavailable";
  const message = `the upstream is ${state} (HTTP ${status}); try again in ${seconds} second${seconds === 1 ? "" : "s"}`;
  return new UpstreamError("limited", message, { status, retryAfterSeconds: seconds });
}

export function isLimited(error: unknown): error is UpstreamError {
  return error instanceof UpstreamError && error.code === "limited";
}

/** The least that anything which retries must wait after this failure. */
export function retryAfterMs(error: unknown): number {
  return isLimited(error) ? 1000 * (error.retryAfterSeconds ?? 0) : 0;
}

/** Unlike a 503, this tells the caller that to try again is to make the call twice. */
function noMemory({ isPermanent }: OutOfMemory): UpstreamError {
  const reason = isPermanent
    ? `its answer would take more memory to parse than the limit of ${LARGEST_LEASE / MiB} MiB`
    : "the gateway has no memory for its answer just now";
  return new UpstreamError("no-memory", `the call was made, but ${reason}`);
}

/** Throws again what went wrong with an upstream's answer, so that a lack of memory says that the call was made. */
export function throwAfterCall(error: unknown): never {
  throw error instanceof OutOfMemory ? noMemory(error) : error;
}

/** An upstream answered, but not with a catalog that can be used. The message is for the tenant's admin. */
export class CatalogError extends PosternError {
  readonly code = "catalog";
}

export function describeRefusal({ code, message }: RpcError): string {
  return `JSON-RPC error ${JSON.stringify(code)}: ${message}`;
}

export function malformed(details?: Details): UpstreamError {
  return new UpstreamError("malformed", "the upstream's answer is not a valid MCP response", details);
}

/** The upstream wants something of the client that only a session can carry. */
export function needsState(what: string, asked?: string): UpstreamError {
  return new UpstreamError("needs-state", `${what}, which needs the stateful route (mode: stateful)`, {
    asked,
  });
}

export function unsupportedByClient(asked: string): UpstreamError {
  const message = `the upstream asked for ${asked.slice(0, 64)}, which the client does not support`;
  return new UpstreamError("input", message, { asked });
}

/** A call's arguments cannot be put in a request, so none is sent. The message is for the caller. */
export class ArgumentError extends PosternError {
  readonly code = "invalid-argument";
}
