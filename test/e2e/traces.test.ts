import { randomBytes } from "node:crypto";
import { expect, test, vi } from "vitest";
import { startCollector } from "../support/collector.ts";
import { behindConnector } from "../support/connector.ts";
import { createTenant, ERAS, openConfig, startUpstream, textResult } from "../support/harness.ts";
import { startPets } from "../support/pets.ts";
import { openSession } from "../support/sessions.ts";
import { taskServer2026 } from "../support/task-servers.ts";
import { startFetchUpstream } from "../support/upstreams.ts";

const [V2026, V2025] = ERAS;
const [INTERNAL, SERVER, CLIENT] = [1, 2, 3];
const PRIVATE = "not-for-the-collector";

function callersSpan(flags = "01") {
  const [traceId, spanId] = [16, 8].map((bytes) => randomBytes(bytes).toString("hex"));
  return { traceId, spanId, traceparent: `00-${traceId}-${spanId}-${flags}` };
}

const traceparentOf = ({ traceId, spanId }) => `00-${traceId}-${spanId}-01`;
const callsTo = (upstream) => upstream.requests.filter(({ method }) => method === "tools/call");

/** Each span's name, indented below its parent's. */
function outline(spans, parentId, indent = "") {
  return spans
    .filter(({ parentSpanId }) => parentSpanId === parentId)
    .flatMap(({ name, spanId }) => [indent + name, ...outline(spans, spanId, `${indent}  `)]);
}

const startGreeter = (era = V2026) =>
  startUpstream(era, (server) => {
    server.registerTool("hi", {}, () => textResult(PRIVATE));
    server.registerTool("fail", {}, () => ({ ...textResult(PRIVATE), isError: true }));
  });

async function tracedGateway(upstream, { server, settings, traces, answer } = {}) {
  const collector = await startCollector(answer);
  const config = openConfig({ greeter: upstream }, server);
  Object.assign(config.upstreams.greeter, settings);
  config.export = { traces: { url: collector.url, ...traces } };
  const tenant = await createTenant(config);
  const alice = await tenant.caller("main");
  /** Calls a tool within a new trace, and gives the spans that the collector gets. */
  async function trace(name, args = {}, options = {}) {
    const { traceId, spanId, traceparent } = callersSpan();
    const answer = await alice.send("tools/call", { name, arguments: args, _meta: { traceparent } }, options);
    const spans = await collector.trace(traceId);
    return { answer, spans, outline: outline(spans, spanId) };
  }
  return { collector, config, tenant, alice, trace };
}

test.each([
  ["stateless", V2026, V2025],
  ["stateless", V2025, V2026],
  ["stateful", V2026, V2025],
  ["stateful", V2025, V2025],
])(
  "a %s call from %s to %s joins its caller's trace, and its upstream continues it",
  async (mode, era, upstreamEra) => {
    const upstream = await startGreeter(upstreamEra);
    const policies = [{ use: "deny", when: "false" }, { use: "redact" }, { use: "audit", arguments: true }];
    const { collector, alice } = await tracedGateway(upstream, { server: { mode, policies } });
    const caller = mode === "stateful" && era === V2025 ? await openSession(alice) : alice;

    const { traceId, spanId, traceparent } = callersSpan();
    const _meta = { traceparent, tracestate: "vendor=1", baggage: `user=${PRIVATE}` };
    const params = { name: "hi", arguments: { note: PRIVATE }, _meta };
    expect((await caller.send("tools/call", params, { era, id: 7 })).result).toMatchObject(
      textResult(PRIVATE),
    );

    const spans = await collector.trace(traceId);
    expect(outline(spans, spanId)).toEqual([
      "tools/call hi",
      "  policy deny",
      "  tools/call hi",
      "  policy redact",
      "  policy audit",
    ]);
    const [call, policy, sent] = spans;
    const tool = { "mcp.method.name": "tools/call", "gen_ai.tool.name": "hi", "postern.upstream": "greeter" };
    expect(call).toMatchObject({
      kind: SERVER,
      attributes: {
        ...tool,
        "jsonrpc.request.id": "7",
        "mcp.protocol.version": era,
        "postern.outcome": "ok",
      },
    });
    expect(policy).toMatchObject({ kind: INTERNAL, attributes: { "postern.policy.index": "0" } });
    expect(sent).toMatchObject({
      kind: CLIENT,
      attributes: { ...tool, "mcp.protocol.version": upstreamEra, "server.address": "127.0.0.1" },
    });
    expect(spans.filter(({ status }) => status)).toEqual([]);

    const continued = { traceparent: traceparentOf(sent), tracestate: "vendor=1" };
    const [{ headers, body }] = callsTo(upstream);
    expect(headers).toMatchObject(continued);
    expect(body.params._meta).toMatchObject({ ..._meta, ...continued });
    expect(collector.requests.map(({ text }) => text).join()).not.toContain(PRIVATE);
  },
);

test("the parent is _meta's, else the header's, else none; a caller's unsampled trace is only passed on", async () => {
  const upstream = await startGreeter();
  const { collector, alice } = await tracedGateway(upstream);
  const [unsampled, inMeta, linked, inHeader] = [
    callersSpan("00"),
    callersSpan(),
    callersSpan(),
    callersSpan(),
  ];
  for (const [own, header] of [
    [unsampled.traceparent, null],
    [inMeta.traceparent, linked.traceparent],
    ["junk", inHeader.traceparent],
    [{}, "junk"],
  ]) {
    const headers = { traceparent: header, tracestate: "of=header" };
    await alice.send("tools/call", { name: "hi", _meta: { traceparent: own } }, { headers });
  }

  const received = callsTo(upstream).map(({ headers }) => headers);
  expect(received.map(({ tracestate }) => tracestate)).toEqual([
    undefined,
    undefined,
    "of=header",
    undefined,
  ]);
  expect(received[0].traceparent).toBe(unsampled.traceparent);
  const begun = await collector.trace(received[3].traceparent.split("-")[1]);
  expect(outline(begun, undefined)).toEqual(["tools/call hi", "  tools/call hi"]);
  expect((await collector.trace(inHeader.traceId))[0].parentSpanId).toBe(inHeader.spanId);
  expect((await collector.trace(inMeta.traceId))[0]).toMatchObject({
    parentSpanId: inMeta.spanId,
    links: [{ traceId: linked.traceId, spanId: linked.spanId }],
  });
  expect(collector.spans()).toHaveLength(6);
});

test("a span says how its step ended, and never in whose words", async () => {
  const upstream = await startGreeter();
  const policies = [
    { use: "deny", when: "has(args.deny)", message: PRIVATE },
    { use: "approve", when: "has(args.hold)", by: ["team:finance"] },
  ];
  const { collector, trace } = await tracedGateway(upstream, { server: { policies } });
  const [failed, denied, held, unknown] = await Promise.all([
    trace("fail"),
    trace("hi", { deny: true }),
    trace("hi", { hold: true }),
    trace("made-up"),
  ]);
  const toolError = { status: { code: 2 }, attributes: { "error.type": "tool_error" } };
  expect(failed.spans).toMatchObject([toolError, {}, {}, toolError]);
  const stoppedAs = (outcome) => [
    { attributes: { "postern.outcome": outcome } },
    { attributes: { "postern.policy.effect": outcome } },
  ];
  expect(denied.spans).toMatchObject(stoppedAs("denied"));
  expect(held.spans.toSpliced(1, 1)).toMatchObject(stoppedAs("held"));
  expect(unknown.spans).toMatchObject([
    { name: "tools/call", attributes: { "rpc.response.status_code": "-32602" } },
  ]);
  expect(unknown.spans[0].status).toBeUndefined();

  await upstream.close();
  expect((await trace("hi")).spans.at(-1).attributes["error.type"]).toBe("unreachable");
  expect(collector.requests.map(({ text }) => text).join()).not.toContain(PRIVATE);
});

test.each([
  ["search", "call_tool", { name: "hi", arguments: {} }],
  ["code", "run_code", { code: "return await tools.hi({})" }],
])("in %s mode, what %s calls is below it", async (toolMode, name, args) => {
  const upstream = await startGreeter();
  const { trace } = await tracedGateway(upstream, { server: { toolMode } });
  const { spans, outline } = await trace(name, args);
  expect(outline).toEqual([`tools/call ${name}`, "  tools/call hi", "    tools/call hi"]);
  expect(callsTo(upstream)[0].body.params._meta.traceparent).toBe(traceparentOf(spans[2]));
});

test("the requests about a task are traced, whether Postern or the client makes them", async () => {
  const tools = { report: { taskSupport: "required", run: () => textResult("done") } };
  const upstream = await startFetchUpstream(taskServer2026(tools));
  const { collector, alice, trace } = await tracedGateway(upstream);
  const withTasks = { capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } } };
  const { taskId } = (await alice.call("report", {}, withTasks)).result;
  const { traceId, spanId, traceparent } = callersSpan();
  await alice.send("tasks/get", { taskId, _meta: { traceparent } }, withTasks);
  const polled = upstream.requests.at(-1);

  const waited = await trace("report", {}, { era: V2025 });
  expect(waited.outline).toEqual(["tools/call report", "  tools/call report", "  tasks/get"]);
  const spans = await collector.trace(traceId);
  expect(outline(spans, spanId)).toEqual(["tasks/get", "  tasks/get"]);
  expect(polled.body.params._meta.traceparent).toBe(traceparentOf(spans[1]));
});

test("a REST API behind a connector continues the trace, and a secret header reaches the collector", async () => {
  const [pets, collector] = await Promise.all([startPets(), startCollector()]);
  const { tenant, as } = await behindConnector(
    { pets: { url: `${pets.origin}/v1` } },
    { upstream: { openapi: "/openapi.json" }, secrets: { key: "Basic s3cret" } },
  );
  const traces = { url: collector.url, headers: { Authorization: { secret: "key" }, "X-Org": "acme" } };
  await tenant.configure({ ...(await tenant.must("GET", "/config")), export: { traces } });
  const { traceId, traceparent } = callersSpan();
  await (await as("alice")).call("getPet", { id: PRIVATE }, { headers: { traceparent } });

  const [, sent] = await collector.trace(traceId);
  expect(sent).toMatchObject({ name: "GET /pets/{id}", attributes: { "postern.connector": "office" } });
  expect(pets.requests.at(-1).headers.traceparent).toBe(traceparentOf(sent));
  const [{ path, headers, text }] = collector.requests;
  expect(path).toBe("/v1/traces");
  expect(headers).toMatchObject({
    "content-type": "application/json",
    authorization: "Basic s3cret",
    "x-org": "acme",
  });
  expect(text).not.toContain(PRIVATE);

  const refusal = await tenant.api("DELETE", "/secrets/key");
  expect(refusal.text).toContain("The traces export: its headers.Authorization");
});

test("calls are answered while the collector hangs, and their spans leave in batches", async () => {
  const { collector, alice } = await tracedGateway(await startGreeter(), { answer: () => undefined });
  const answers = await Promise.all(Array.from({ length: 20 }, () => alice.call("hi")));
  for (const { result } of answers) expect(result).toMatchObject(textResult(PRIVATE));
  const distinct = () => new Set(collector.spans().map(({ spanId }) => spanId)).size;
  await vi.waitFor(() => expect(distinct()).toBe(40), { timeout: 20_000 });
  expect(collector.requests.length).toBeLessThan(20);
});

test("an audit record names the trace that Postern began, and without traces the one that a script's caller did", async () => {
  const upstream = await startGreeter();
  const server = { toolMode: "code", policies: [{ use: "audit" }] };
  const { tenant, alice, config } = await tracedGateway(upstream, { server });
  await alice.call("hi");
  await tenant.configure({ ...config, export: undefined });
  const { traceId, traceparent } = callersSpan();
  const script = { name: "run_code", arguments: { code: "await tools.hi({})" }, _meta: { traceparent } };
  await alice.send("tools/call", script);

  const [begun, untraced] = callsTo(upstream).map(({ headers }) => headers.traceparent);
  expect(untraced).toBeUndefined();
  const audited = async () =>
    (await tenant.must("GET", "/audit?kind=call")).items.map((call) => call.traceId);
  await expect.poll(audited).toEqual([traceId, begun.split("-")[1]]);
});
