import { POSTERN_INFO } from "../../platform/product.ts";
import type { Attributes, Span } from "../../platform/span.ts";

/* OTLP's JSON encoding: ids in hex, enums as numbers, and 64-bit integers as decimal strings. */

const KINDS = { internal: 1, server: 2, client: 3 };
const STATUS_ERROR = { code: 2 };

/** Keeps a span small, whatever a caller or an upstream names things. */
const TEXT_LENGTH = 256;

/** A span that has not ended, such as that of an approval which was never asked for, ends now. */
export function encodeSpan(span: Span): string {
  const { context, parent, attributes, link } = span;
  return JSON.stringify({
    traceId: context.traceId,
    spanId: context.spanId,
    parentSpanId: parent.spanId || undefined,
    name: cut(span.name),
    kind: KINDS[span.kind],
    startTimeUnixNano: `${span.startedAt}000000`,
    endTimeUnixNano: `${span.endedAt ?? Date.now()}000000`,
    attributes: keyValues(attributes),
    links: link && [{ traceId: link.traceId, spanId: link.spanId }],
    status: attributes["error.type"] === undefined ? undefined : STATUS_ERROR,
  });
}

/** An `ExportTraceServiceRequest` around spans that `encodeSpan` gave. */
export function encodeRequest(tenant: string, spans: string[]): string {
  const { name, version } = POSTERN_INFO;
  const attributes = keyValues({
    "service.name": name,
    "service.version": version,
    "postern.tenant": tenant,
  });
  const scopeSpans = `{"scope":${JSON.stringify({ name, version })},"spans":[${spans.join()}]}`;
  return `{"resourceSpans":[{"resource":${JSON.stringify({ attributes })},"scopeSpans":[${scopeSpans}]}]}`;
}

function keyValues(attributes: Attributes): object[] {
  const pairs: object[] = [];
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== undefined) pairs.push({ key, value: anyValue(value) });
  }
  return pairs;
}

function anyValue(value: string | number | boolean): object {
  if (typeof value === "string") return { stringValue: cut(value) };
  return typeof value === "number" ? { intValue: String(value) } : { boolValue: value };
}

/** Protobuf's strings are UTF-8, which has no half of a surrogate pair. */
function cut(text: string): string {
  return text.slice(0, TEXT_LENGTH).toWellFormed();
}
