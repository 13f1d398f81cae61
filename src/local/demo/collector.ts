import { Hono } from "hono";
import * as z from "zod";

const span = z.object({
  spanId: z.string(),
  parentSpanId: z.string().optional(),
  name: z.string(),
  startTimeUnixNano: z.coerce.number(),
  endTimeUnixNano: z.coerce.number(),
  attributes: z.array(z.object({ key: z.string(), value: z.record(z.string(), z.unknown()) })).default([]),
});
type Span = z.infer<typeof span>;

const exportRequest = z.object({
  resourceSpans: z.array(z.object({ scopeSpans: z.array(z.object({ spans: z.array(span) })) })),
});

const SHOWN_ATTRIBUTES = ["enduser.id", "postern.outcome"];

/** An OTLP/HTTP endpoint for JSON, which prints a line for each span. */
export function collector(print: (lines: string[]) => void): Hono {
  return new Hono().post("/", async (c) => {
    const { data } = exportRequest.safeParse(await c.req.json().catch(() => undefined));
    if (!data) return c.text("Not OTLP traces in JSON", 400);
    print(outline(data.resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans))));
    return c.json({});
  });
}

/** Indents each span under its parent, which Postern sends before it. */
function outline(spans: Span[]): string[] {
  const depths = new Map<string | undefined, number>();
  return spans.map(({ spanId, parentSpanId, name, startTimeUnixNano, endTimeUnixNano, attributes }) => {
    const depth = (depths.get(parentSpanId) ?? -1) + 1;
    depths.set(spanId, depth);
    const shown = attributes
      .filter(({ key }) => SHOWN_ATTRIBUTES.includes(key))
      .map(({ key, value }) => `${key}=${value.stringValue}`);
    const ms = Math.round((endTimeUnixNano - startTimeUnixNano) / 1e6);
    return "  ".repeat(depth) + [name, `${ms} ms`, ...shown].join("  ");
  });
}
