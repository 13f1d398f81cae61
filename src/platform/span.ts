import { LIMITS } from "./limits.ts";

/** Names a span for those below it, as W3C Trace Context does. Ids are in lower-case hex. */
export interface TraceContext {
  traceId: string;
  spanId: string;
  flags: number;
  /** Other vendors' `tracestate`, which is passed on unread. */
  state?: string;
}

/** The flag of a trace that is being recorded. */
export const SAMPLED = 1;

export type SpanKind = "internal" | "server" | "client";

/** A number is a whole one. A span with `error.type` has failed. */
export type Attributes = Record<string, string | number | boolean | undefined>;

/** One timed step of a call, in OpenTelemetry's terms. */
export class Span {
  name: string;
  readonly kind: SpanKind;
  readonly attributes: Attributes;
  readonly parent: TraceContext;
  /** What the spans below it continue. A span that is not recorded passes on its parent's, so that they have one. */
  readonly context: TraceContext;
  /** All the recorded spans of its call, in the order in which they began. Undefined unless it is one of them. */
  readonly recording: Span[] | undefined;
  /** A related span that is not its parent. */
  link: TraceContext | undefined;
  /** Milliseconds since the epoch. */
  readonly startedAt = Date.now();
  endedAt: number | undefined;

  constructor(
    name: string,
    kind: SpanKind,
    attributes: Attributes,
    parent: TraceContext,
    recording?: Span[],
  ) {
    this.name = name;
    this.kind = kind;
    this.attributes = attributes;
    this.parent = parent;
    this.recording = recording && recording.length < LIMITS.callSpans ? recording : undefined;
    this.recording?.push(this);
    this.context = this.recording ? { ...parent, spanId: randomId(16) } : parent;
  }

  child(name: string, kind: SpanKind, attributes: Attributes): Span {
    return new Span(name, kind, attributes, this.context, this.recording);
  }

  /** Does nothing once the span has ended. */
  set(attributes: Attributes): void {
    if (this.endedAt === undefined) Object.assign(this.attributes, attributes);
  }

  end(attributes: Attributes = {}): void {
    this.set(attributes);
    this.endedAt ??= Date.now();
  }
}

/** A trace's id has 32 digits and a span's 16. The end of a UUID is random, and never all zeros. */
export function randomId(digits: 16 | 32): string {
  return crypto.randomUUID().replaceAll("-", "").slice(-digits);
}
