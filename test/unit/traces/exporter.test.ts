import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { exportSpans } from "../../../src/dataplane/traces/exporter.ts";
import { MiB } from "../../../src/platform/limits.ts";
import { Span } from "../../../src/platform/span.ts";

const destination = { url: "https://otel.example.com/v1/traces", headers: [] };
const parent = { traceId: "a".repeat(32), spanId: "b".repeat(16), flags: 1 };

let posts;
let answer;
let logged;
let waiting;

beforeEach(() => {
  // One clock for the whole file, since the exporter's state outlives a test.
  if (!vi.isFakeTimers()) vi.useFakeTimers();
  [posts, logged, waiting] = [[], [], []];
  answer = () => Response.json({});
  vi.stubGlobal("fetch", async (url, init) => {
    posts.push({ url, ...init, at: Date.now(), json: JSON.parse(init.body) });
    return answer();
  });
  vi.spyOn(console, "error").mockImplementation((line) => logged.push(JSON.parse(line)));
});

afterEach(async () => {
  await vi.advanceTimersByTimeAsync(60_000);
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});

/** Ends a call of one span. */
function call({ tenant = "acme", to = destination, name = "call", attributes = {} } = {}) {
  const sender = { env: {}, endpoint: { tenant }, execution: { waitUntil: (work) => waiting.push(work) } };
  const span = new Span(name, "server", attributes, parent, []);
  span.end();
  exportSpans(sender, to, span.recording);
  return span;
}

const spansOf = ({ json }) => json.resourceSpans[0].scopeSpans[0].spans;

test("a span is encoded as OTLP's JSON", async () => {
  const name = `${"x".repeat(255)}😀`;
  const attributes = { "error.type": "timeout", "server.port": 443, enforced: false, absent: undefined };
  const { context, startedAt } = call({ name, attributes });
  await vi.advanceTimersByTimeAsync(1000);

  const nanoseconds = String(BigInt(startedAt) * 1_000_000n);
  const span = {
    traceId: parent.traceId,
    spanId: context.spanId,
    parentSpanId: parent.spanId,
    name: `${"x".repeat(255)}\ufffd`,
    kind: 2,
    startTimeUnixNano: nanoseconds,
    endTimeUnixNano: nanoseconds,
    attributes: [
      { key: "error.type", value: { stringValue: "timeout" } },
      { key: "server.port", value: { intValue: "443" } },
      { key: "enforced", value: { boolValue: false } },
    ],
    status: { code: 2 },
  };
  expect(context.spanId).toMatch(/^[\da-f]{16}$/);
  expect(spansOf(posts[0])).toEqual([span]);
  expect(posts[0].json.resourceSpans[0].resource.attributes).toContainEqual({
    key: "service.name",
    value: { stringValue: "postern" },
  });
});

test("calls share a batch only with their own tenant and collector, and only its opener waits", async () => {
  for (const options of [
    {},
    {},
    { tenant: "other" },
    { to: { ...destination, url: `${destination.url}/2` } },
    {},
  ])
    call(options);
  expect([posts.length, waiting.length]).toEqual([0, 3]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(posts.map((post) => spansOf(post).length)).toEqual([3, 1, 1]);
});

test("a batch whose opener was dropped is sent by a later call", async () => {
  const timer = vi.spyOn(globalThis, "setTimeout").mockReturnValueOnce(undefined);
  call();
  timer.mockRestore();
  await vi.advanceTimersByTimeAsync(3000);
  call();
  await vi.advanceTimersByTimeAsync(0);
  expect(posts.map((post) => spansOf(post).length)).toEqual([2]);
});

const status = (status, headers?) => () => new Response("Bad key s3cret", { status, headers });

test.each([
  ["is unreachable", () => Promise.reject(new Error("s3cret")), 3, "could not be reached"],
  ["is unavailable", status(503), 3, "answered HTTP 503"],
  ["asks for a long wait", status(429, { "retry-after": "60" }), 1, "answered HTTP 429"],
  ["refuses", status(401), 1, "answered HTTP 401"],
  ["fails", status(500), 1, "answered HTTP 500"],
  ["redirects", status(307, { location: "/elsewhere" }), 1, "answered HTTP 307"],
  ["takes a part", () => Response.json({ partialSuccess: { rejectedSpans: "1" } }), 1, "rejected 1 of them"],
])("when the collector %s, the loss is logged in Postern's own words", async (_, given, attempts, reason) => {
  answer = given;
  call();
  await vi.advanceTimersByTimeAsync(30_000);
  await Promise.all(waiting);
  expect(posts.map(({ redirect }) => redirect)).toEqual(Array(attempts).fill("manual"));
  expect(logged).toEqual([
    { event: "traces.dropped", tenant: "acme", spans: 1, reason: `The collector ${reason}` },
  ]);
});

test("a batch is sent again when the collector says", async () => {
  answer = () =>
    posts.length === 1 ? status(429, { "retry-after": "7" })() : new Response(null, { status: 202 });
  call();
  await vi.advanceTimersByTimeAsync(30_000);
  expect([posts.length, posts[1].at - posts[0].at, posts[1].body]).toEqual([2, 7000, posts[0].body]);
  expect(logged).toEqual([]);
});

test("collectors that hang hold a bounded amount, one tenant's leaves room for others, and the room comes back", async () => {
  answer = () => new Promise(() => {});
  const attributes = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [n, "x".repeat(256)]));
  async function flood(tenant) {
    const before = posts.length;
    for (let n = 0; n < 400; n++) call({ tenant, attributes });
    await vi.advanceTimersByTimeAsync(1000);
    return posts.slice(before).reduce((sum, { body }) => sum + body.length, 0) / MiB;
  }

  const sent = [await flood("a"), await flood("b"), await flood("c"), await flood("d")];
  expect(sent).toEqual([1.5, 1.5, 0.95, 0].map((mebibytes) => expect.closeTo(mebibytes, 1)));
  expect(logged).toMatchObject([{ event: "traces.dropped", tenant: "a" }]);
  await vi.advanceTimersByTimeAsync(30_000);
  expect(await flood("a")).toBeCloseTo(1.5, 1);
});
