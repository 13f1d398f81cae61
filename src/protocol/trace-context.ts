import type { Call, HeaderReader } from "./era.ts";
import { isObject } from "./json.ts";

/* W3C Trace Context, which MCP carries in a request's `_meta` under the names of the HTTP headers. */

/** Names a span, for the spans below it. Ids are in lower-case hex. */
export interface TraceContext {
  traceId: string;
  spanId: string;
  /** Whether the span is recorded. */
  sampled: boolean;
}

/** A version after 00 may add fields. Version ff, and an id of all zeros, are invalid. */
const TRACEPARENT =
  /^(?!ff|00.{53}.)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/s;

/** Gives undefined for anything malformed. */
export function parseTraceparent(value: unknown): TraceContext | undefined {
  const [, traceId, spanId, flags] = (typeof value === "string" && TRACEPARENT.exec(value)) || [];
  if (!traceId || !spanId || !flags) return undefined;
  return { traceId, spanId, sampled: (Number.parseInt(flags, 16) & 1) === 1 };
}

/** The caller's span. `_meta` comes first, since it is of this message and a header only of its transport. */
export function parentOf({ params: { _meta } }: Call, headers: HeaderReader): TraceContext | undefined {
  return (
    parseTraceparent(isObject(_meta) && _meta.traceparent) ?? parseTraceparent(headers.get("traceparent"))
  );
}

/** The trace that a call is part of: its caller's, or the one that the gateway began for it. */
export function traceIdOf(call: Call, headers: HeaderReader): string | undefined {
  return parentOf(call, headers)?.traceId;
}
