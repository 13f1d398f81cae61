import { expect, vi } from "vitest";
import { startRawUpstream } from "./upstreams.ts";

/** The spans of an OTLP/JSON request, each with its attributes as a plain object. */
export function spansIn({ resourceSpans }) {
  return resourceSpans
    .flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans))
    .map((span) => {
      const attributes = span.attributes.map(({ key, value }) => [key, Object.values(value)[0]]);
      return { ...span, attributes: Object.fromEntries(attributes) };
    });
}

/** An OTLP/HTTP endpoint that takes everything, unless `answer` writes the response. */
export async function startCollector(answer = (_request, _response): unknown => ({})) {
  const server = await startRawUpstream(answer);
  const spans = () => server.requests.flatMap(({ body }) => spansIn(body));
  return {
    ...server,
    url: `${server.origin}/v1/traces`,
    spans,
    /** Waits for a trace's spans. A call's are sent together, in the order in which they began. */
    trace: (traceId: string) =>
      vi.waitFor(
        () => {
          const found = spans().filter((span) => span.traceId === traceId);
          expect(found).not.toEqual([]);
          return found;
        },
        { timeout: 20_000 },
      ),
  };
}
