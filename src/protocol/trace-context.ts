import type { TraceContext } from "../platform/span.ts";
import type { Call, HeaderReader } from "./era.ts";
import { isObject } from "./json.ts";

/* W3C Trace Context, which MCP carries in a request's `_meta` under the names of the HTTP headers. */

/** A version after 00 may add fields. Version ff, and an id of all zeros, are invalid. */
const TRACEPARENT =
  /^(?!ff|00.{53}.)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/s;

/** One from `_meta` may be any text, and has to fit in a header. */
const TRACESTATE = /^[\t -~]{1,2048}$/;

/** Sampled, and random trace id. Others must not be passed on. */
const KNOWN_FLAGS = 0b11;

/** Gives undefined if `traceparent` is malformed, and leaves out a `tracestate` that is. */
export function parseTraceparent(traceparent: unknown, tracestate?: unknown): TraceContext | undefined {
  const [, traceId, spanId, flags] = (typeof traceparent === "string" && TRACEPARENT.exec(traceparent)) || [];
  if (!traceId || !spanId || !flags) return undefined;
  const state = typeof tracestate === "string" && TRACESTATE.test(tracestate) ? tracestate : undefined;
  return { traceId, spanId, flags: Number.parseInt(flags, 16) & KNOWN_FLAGS, state };
}

export function traceparentOf({ traceId, spanId, flags }: TraceContext): string {
  return `00-${traceId}-${spanId}-0${flags}`;
}

export function contextInHeaders(headers: HeaderReader): TraceContext | undefined {
  return parseTraceparent(headers.get("traceparent"), headers.get("tracestate"));
}

/** The caller's span. `_meta` comes first, since it is of this message and a header only of its transport. */
export function parentOf({ params: { _meta } }: Call, headers: HeaderReader): TraceContext | undefined {
  const own = isObject(_meta) ? parseTraceparent(_meta.traceparent, _meta.tracestate) : undefined;
  return own ?? contextInHeaders(headers);
}

/** The trace that a call is part of: its caller's, or the one that the gateway began for it. */
export function traceIdOf(call: Call, headers: HeaderReader): string | undefined {
  return (call.span?.context ?? parentOf(call.outer ?? call, headers))?.traceId;
}
