import { describe, expect, test } from "vitest";
import * as z from "zod";
import { checkDocument } from "../../../src/control/config/check.ts";
import { tenantSchema } from "../../../src/control/config/schema.ts";

const url = "https://calc.example.com/mcp";
const issuer = "https://login.example.com";

const check = (document) =>
  checkDocument(document, {
    local: false,
    hasSecret: (name) => name === "known",
    certificateProblem: (binding) => (binding === "GIVEN" ? undefined : "Not given"),
  });
const faults = (document) =>
  check(document).faults?.map(({ field, message }) => `${field}: ${message}`) ?? [];

const upstream = (settings) => ({ upstreams: { calc: { url, ...settings } } });
const server = (settings) => ({ ...upstream({}), servers: { math: settings } });
const grant = (settings) => server({ grants: [{ to: ["any"], access: "all", ...settings }] });
const many = (count, value) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`n${n}`, value]));

describe("a fault names its field", () => {
  test.each([
    [{ upstream: {} }, "upstream: Unknown key"],
    [{ leaseSeconds: 299 }, "leaseSeconds: Too small"],
    [{ servers: { Math: {} } }, "servers.Math: Use 1 to 63"],
    [JSON.parse('{"servers":{"__proto__":{}}}'), "servers.__proto__: Use 1 to 63"],
    [{ upstreams: { calc: {} } }, "upstreams.calc.url: Required"],
    [upstream({ url: "http://calc.example.com" }), "upstreams.calc.url: Must use https"],
    [{ upstreams: { calc: { command: "npx", args: [] } } }, "calc.command: stdio is not supported"],
    [{ upstreams: { calc: {} } }, "calc.url: Required, unless it has a connector"],
    [upstream({ connector: "office" }), "calc.url: Not with connector"],
    [upstream({ server: "files" }), "calc.server: Names an entry of a connector"],
    [upstream({ url: "connector://office/files" }), "calc.url: Must use https"],
    [{ upstreams: { calc: { connector: "office", server: ".." } } }, "calc.server: Cannot be the name"],
    [upstream({ url: "stdio://calc" }), "calc.url: stdio is not supported"],
    [upstream({ protocol: "2024-11-05" }), "calc.protocol: The 2024 HTTP+SSE transport is not supported"],
    [
      { export: { traces: { url: "https://10.0.0.1/v1/traces" } } },
      "export.traces.url: Must have a public host",
    ],
    [{ export: { traces: { url, sample: 10 } } }, "export.traces.sample: Too big"],
    [
      { export: { traces: { url, headers: { A: { secret: "no" } } } } },
      "export.traces.headers.A.secret: No secret",
    ],
    [
      { export: { traces: { url, headers: { A: "1", a: "2" } } } },
      "export.traces.headers.a: headers already sets",
    ],
    [{ export: { traces: { url, headers: { "Content-Type": "x" } } } }, "belongs to HTTP"],
    [upstream({ watch: "yes" }), "upstreams.calc.watch: "],
    [upstream({ forwardHeaders: ["X-Ok", "AUTHORIZATION"] }), "forwardHeaders[1]: A caller's credentials"],
    [upstream({ forwardHeaders: ["cookie"] }), "forwardHeaders[0]: A caller's credentials"],
    [upstream({ forwardHeaders: ["Mcp-Name"] }), "forwardHeaders[0]: This header belongs"],
    [upstream({ headers: { Host: "x" } }), "headers.Host: This header belongs"],
    [upstream({ headers: { A: "x\r\nB: y" } }), "headers.A: Use one line of ASCII"],
    [upstream({ headers: { A: 2 } }), "headers.A: Expected text, in quotes"],
    [upstream({ headers: { A: { secret: "unset" } } }), "headers.A.secret: No secret has this name"],
    [upstream({ headers: { A: "x", a: "y" } }), "headers.a: headers already sets"],
    [upstream({ headers: { A: "x" }, forwardHeaders: ["a"] }), "forwardHeaders[0]: headers already sets"],
    [
      upstream({ headers: { Authorization: "x" }, auth: { type: "identity" } }),
      "Authorization: auth already sets",
    ],
    [upstream({ headers: many(33, "x") }), "calc.headers: Past the limit of 32"],
    [upstream({ openapi: "http://docs.example.com/api.json" }), "calc.openapi: Must use https"],
    [upstream({ openapi: "/api.json", watch: true }), "calc.watch: A REST API sends no"],
    [upstream({ openapi: "/api.json", protocol: "2025-11-25" }), "calc.protocol: A REST API speaks no"],
    [upstream({ clientCertificate: "OTHER" }), "upstreams.calc.clientCertificate: Not given"],
    [upstream({ auth: { type: "basic" } }), "upstreams.calc.auth.type: "],
    [upstream({ auth: { type: "bearer", secret: "unset" } }), "auth.secret: No secret has this name"],
    [
      upstream({ auth: { type: "header", name: "X-Key", secret: "known" }, forwardHeaders: ["x-key"] }),
      "forwardHeaders[0]: auth already sets",
    ],
    [
      upstream({
        auth: { type: "client-credentials", tokenUrl: "https://db", clientId: "a", secret: "known" },
      }),
      "auth.tokenUrl: Must have a public host name",
    ],
    [server({ mode: "sticky" }), "servers.math.mode: Invalid option"],
    [server({ allowedOrigins: ["https://app.example.com/"] }), "allowedOrigins[0]: Use an origin"],
    [server({ expose: { constructor: "all" } }), "expose.constructor: There is no upstream"],
    [server({ expose: { calc: "some" } }), 'expose.calc: Expected "all", or'],
    [server({ expose: { calc: { tool: [] } } }), "expose.calc.tool: Unknown key"],
    [server({ expose: { calc: { tools: "sum" } } }), "expose.calc.tools: Invalid input: expected array"],
    [server({ expose: { calc: { overrides: { "a.b": { name: 1 } } } } }), 'overrides["a.b"].name: Invalid'],
    [grant({ to: ["eng"] }), "servers.math.grants[0].to[0]: Use sub:NAME"],
    [grant({ access: { tools: ["sum"] } }), "grants[0].access.tools[0]: Use the form UPSTREAM/name"],
    [grant({ access: { tools: [1] } }), "grants[0].access.tools[0]: Invalid input: expected string"],
    [server({ policies: [{ use: "deny", when: "args.a >" }] }), "servers.math.policies[0].when: "],
    [server({ policies: [{ use: "webhook", url, secret: "unset" }] }), "policies[0].secret: No secret"],
    [{ issuers: { corp: { issuer, audiences: ["api"] } } }, "issuers.corp.require: Needed with audiences"],
    [{ issuers: { corp: { issuer, jwksUrl: "keys" } } }, "issuers.corp.jwksUrl: Must be an absolute URL"],
    [{ issuers: { a: { issuer, prefix: "a:" }, b: { issuer: url } } }, "issuers.b.prefix: With two issuers"],
    [
      { issuers: { a: { issuer, prefix: "a:" }, b: { issuer: url, prefix: "a:" } } },
      "issuers.b.prefix: With",
    ],
    [{ issuers: { a: { issuer, prefix: "a:" }, b: { issuer, prefix: "b:" } } }, "issuers.b.issuer: Another"],
  ])("%j", (document, expected) => {
    expect(faults(document)).toEqual([expect.stringContaining(expected)]);
  });
});

test.each([
  upstream({ watch: true, clientCertificate: "GIVEN", auth: { type: "bearer", secret: "known" } }),
  grant({ to: ["sub:a/b", "team:\n"], access: { tools: ["*", "*/sum"], resources: ["calc/calc://*"] } }),
  server({ allowedOrigins: ["https://app.example.com:8443", "chrome-extension://abcdef"] }),
  { issuers: { corp: { issuer, audiences: ["api"], require: {} } } },
])("%j is accepted", (document) => {
  expect(faults(document)).toEqual([]);
});

test.each([
  ["upstreams", 1000, (count) => ({ upstreams: many(count, { url }) })],
  ["servers", 1000, (count) => ({ servers: many(count, {}) })],
  ["principals", 10_000, (count) => grant({ to: Array.from({ length: count }, (_, n) => `sub:${n}`) })],
])("the limit on %s holds on both sides", (what, limit, documentWith) => {
  expect(faults(documentWith(limit))).toEqual([]);
  expect(faults(documentWith(limit + 1))).toEqual([expect.stringContaining(`limit of ${limit} ${what}`)]);
});

test("a claim or a tool called __proto__ is kept", () => {
  const proto = (value) => JSON.parse(`{"__proto__":${JSON.stringify(value)}}`);
  const { config } = check({
    issuers: { corp: { issuer, require: proto("acme") } },
    ...server({ expose: { calc: { overrides: proto({ name: "p" }) } } }),
  });
  expect(Object.entries(config.issuers.corp.require)).toEqual([["__proto__", "acme"]]);
  expect(Object.entries(config.servers.math.expose.calc.overrides)).toEqual([["__proto__", { name: "p" }]]);
});

test("the schema gives editors a JSON Schema that describes its fields and refuses unknown keys", () => {
  const { $defs } = z.toJSONSchema(tenantSchema, { io: "input" });
  expect($defs.Upstream).toMatchObject({
    additionalProperties: false,
    properties: { pollSeconds: { default: 300, description: expect.any(String) } },
  });
});

describe("of countless faults the first hundred are named, and the rest is never looked at", () => {
  /** Its last member throws if it is read. */
  const trapped = (container, last) =>
    Object.defineProperty(container, last, { enumerable: true, get: () => expect.unreachable() });
  const list = (item) => trapped(Array(10_000).fill(item), 9999);
  const record = (value) => trapped(many(10_000, value), "last");

  test.each([
    ["servers.math.grants[99]: Invalid", () => server({ grants: list(1) })],
    ["grants[0].to[99]: Use sub:NAME", () => grant({ to: list("eng") })],
    ["access.tools[99]: Use the form", () => grant({ access: { tools: list("sum") } })],
    ["expose.n99: Expected", () => server({ expose: record(1) })],
    ["overrides.n99.x: Unknown key", () => server({ expose: { calc: { overrides: record({ x: 1 }) } } })],
    ["policies[0].detect[99]: Invalid", () => server({ policies: [{ use: "redact", detect: list("x") }] })],
    ["issuers.n99.issuer: Required", () => ({ issuers: record({}) })],
    ["n99: Unknown key", () => many(10_000, 1)],
    ["expose.n99: There is no upstream", () => server({ expose: many(10_000, "all") })],
  ])("%s", (expected, document) => {
    const found = faults(document());
    expect([found.length, found.at(-1)]).toEqual([100, expect.stringContaining(expected)]);
  });
});

test("one fault deep in a large document keeps its path", () => {
  const to = Array.from({ length: 9000 }, (_, n) => `sub:${n}`).with(8765, "eng");
  expect(faults(grant({ to }))).toEqual([expect.stringContaining("servers.math.grants[0].to[8765]: Use")]);
});
