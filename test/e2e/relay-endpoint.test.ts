import { once } from "node:events";
import { get, request } from "node:http";
import { beforeAll, describe, expect, test } from "vitest";
import { LIMITS } from "../../src/platform/limits.ts";
import { ERAS, sendMcp, sharedStack } from "../support/harness.ts";
import { scriptedGateway } from "../support/scripted-calls.ts";

const APP = "https://app.example.com";
const era = "2025-11-25";
let upstream;
let tenant;
let alice;

beforeAll(async () => {
  const server = { allowedOrigins: [APP], grants: [{ to: ["sub:alice"], access: "all" }] };
  ({ upstream, tenant, alice } = await scriptedGateway("2026-07-28", { server }));
});

describe("the order of refusals", () => {
  test("a foreign Origin is refused before the token is looked at", async () => {
    const { status, headers } = await sendMcp(
      alice.url,
      "tools/list",
      {},
      { headers: { Origin: "https://evil.example" } },
    );
    expect([status, headers.get("Access-Control-Allow-Origin")]).toEqual([403, null]);
  });

  test.each(["/healthz", "/api/v1/openapi.json", "/t/a/servers/b/mcp"])(
    "a foreign Host is refused at %s",
    async (path) => {
      const response = await new Promise((resolve) =>
        get(sharedStack().url + path, { headers: { Host: "evil.example" } }, resolve),
      );
      expect(response.resume().statusCode).toBe(403);
    },
  );

  test("without a token, even a bad request is told only to sign in", async () => {
    const { status, headers } = await sendMcp(alice.url, "tools/list", {}, { body: "{" });
    expect([status, headers.get("WWW-Authenticate")]).toEqual([401, expect.stringMatching(/^Bearer/)]);
  });

  test("no grant and no such server are the same 403", async () => {
    const ungranted = await (await tenant.caller("main", { subject: "bob" })).send("tools/list");
    const missing = await (await tenant.caller("other")).send("tools/list");
    expect([ungranted.status, ungranted.text, ungranted.revision]).toEqual([403, missing.text, 0]);
  });

  test("an authorized answer names its revision, with or without the final slash", async () => {
    const { status, revision } = await sendMcp(`${alice.url}/`, "tools/list", {}, { token: alice.token });
    expect(status).toBe(200);
    expect(revision).toBeGreaterThanOrEqual(tenant.revision);
  });
});

describe("browsers", () => {
  test("an allowed origin passes its preflight without a token", async () => {
    const asked = "authorization,content-type,mcp-param-region";
    const { status, headers } = await fetch(alice.url, {
      method: "OPTIONS",
      headers: {
        Origin: APP,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": asked,
      },
    });
    expect(status).toBe(204);
    expect(Object.fromEntries(headers)).toMatchObject({
      "access-control-allow-origin": APP,
      "access-control-allow-headers": asked,
    });
  });

  test("an allowed origin can read a 401's challenge", async () => {
    const { status, headers } = await sendMcp(alice.url, "tools/list", {}, { headers: { Origin: APP } });
    expect([status, headers.get("Access-Control-Allow-Origin")]).toEqual([401, APP]);
    expect(headers.get("Access-Control-Expose-Headers")).toContain("WWW-Authenticate");
  });

  test("the gateway's own origin is always allowed", async () => {
    expect((await alice.send("tools/list", {}, { headers: { Origin: sharedStack().url } })).status).toBe(200);
  });
});

describe("bad requests", () => {
  test.each([
    ["{", -32700, /not JSON/],
    ["", -32700, /not JSON/],
    [Buffer.from([0x22, 0xff, 0x22]), -32700, /UTF-8/],
    [Buffer.from([0x22, 0xf0, 0x9f, 0x98, 0x22]), -32700, /UTF-8/],
    ['[{"jsonrpc":"2.0","id":1,"method":"ping"}]', -32600, /batches/],
    ['{"id":1,"method":"ping"}', -32600, /jsonrpc/],
    ['{"jsonrpc":"2.0","id":1}', -32600, /method/],
    ['{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600, /"id"/],
    ['{"jsonrpc":"2.0","id":1.5,"method":"ping"}', -32600, /"id"/],
    ['{"jsonrpc":"2.0","id":1,"method":"ping","params":[]}', -32600, /params/],
  ])("%s is a 400 that names the cause", async (body, code, cause) => {
    const { status, error } = await alice.send("ping", {}, { era, body });
    expect({ status, ...error }).toEqual({ status: 400, code, message: expect.stringMatching(cause) });
  });

  test("a body that ends within a character leaves nothing for later ones, which may have a BOM", async () => {
    expect((await alice.send("ping", {}, { era, body: Buffer.from([0x22, 0xf0, 0x9f]) })).status).toBe(400);
    for (const id of ["é", "😀"]) {
      const body = `\ufeff${JSON.stringify({ jsonrpc: "2.0", id, method: "ping" })}`;
      expect((await alice.send("ping", {}, { era, body })).body).toEqual({ jsonrpc: "2.0", id, result: {} });
    }
  });

  test.each([
    ["MCP-Protocol-Version", null],
    ["MCP-Protocol-Version", era],
    ["Mcp-Method", null],
    ["Mcp-Method", "TOOLS/CALL"],
    ["Mcp-Name", null],
    ["Mcp-Name", "other"],
  ])("%s: %s does not match a newer request", async (name, value) => {
    const { status, body } = await alice.call("work", {}, { id: "r", headers: { [name]: value } });
    expect(status).toBe(400);
    expect(body).toMatchObject({ id: "r", error: { code: -32020, message: expect.stringContaining(name) } });
  });

  test("an unsupported version is told the supported ones", async () => {
    const { status, error } = await alice.send("tools/list", {}, { era: "1999-01-01" });
    const { supportedVersions } = (await alice.send("server/discover")).result;
    expect({ status, ...error }).toMatchObject({
      status: 400,
      code: -32022,
      data: { requested: "1999-01-01", supported: supportedVersions },
    });
  });

  test.each(["clientCapabilities", "protocolVersion"])(
    "a newer request without %s is invalid",
    async (key) => {
      const { status, error } = await alice.send("tools/list", {
        _meta: { [`io.modelcontextprotocol/${key}`]: undefined },
      });
      expect({ status, ...error }).toEqual({
        status: 400,
        code: -32602,
        message: expect.stringContaining(key),
      });
    },
  );

  test.each(["initialize", "ping", "logging/setLevel", "constructor"])(
    "%s is a 404 in the newer era",
    async (method) => {
      const { status, error } = await alice.send(method);
      expect([status, error.code]).toEqual([404, -32601]);
    },
  );

  test.each(["PUT", "DELETE"])("%s is not allowed", async (method) => {
    const { status, headers } = await fetch(alice.url, {
      method,
      headers: { Authorization: `Bearer ${alice.token}` },
    });
    expect([status, headers.get("Allow")]).toEqual([405, "GET, POST"]);
  });

  test.each([
    ["Content-Type", "text/plain", 415],
    ["Accept", "text/html", 406],
  ])("%s: %s is a %i", async (name, value, expected) => {
    const { status, error } = await alice.send("tools/list", {}, { headers: { [name]: value } });
    expect([status, error.message]).toEqual([expected, expect.stringContaining(name)]);
  });
});

describe("limits", () => {
  const ping = (params) => `{"jsonrpc":"2.0","id":1,"method":"ping","params":${params}}`;
  const sized = (bytes) => ping("{}").padEnd(bytes);
  const nested = (depth) => ping(`{"a":${"[".repeat(depth - 2)}${"]".repeat(depth - 2)}}`);

  test.each([
    ["of declared length", (text) => text],
    ["in chunks", (text) => new Blob([text]).stream()],
  ])("a request %s may have 4 MiB and no more", async (_how, bodyOf) => {
    expect((await alice.send("ping", {}, { era, body: bodyOf(sized(LIMITS.requestBytes)) })).result).toEqual(
      {},
    );
    const { status, error } = await alice.send(
      "ping",
      {},
      { era, body: bodyOf(sized(LIMITS.requestBytes + 1)) },
    );
    expect([status, error.message]).toEqual([413, expect.stringContaining("4 MiB")]);
  });

  test("a Content-Length beside chunks does not lift the limit", async () => {
    const headers = {
      Authorization: `Bearer ${await tenant.token()}`,
      "Content-Type": "application/json",
      "Content-Length": 1,
      "Transfer-Encoding": "chunked",
    };
    const sent = request(alice.url, { method: "POST", headers }).end(sized(LIMITS.requestBytes + 1));
    const [response] = await once(sent, "response");
    expect(response.resume().statusCode).toBe(413);
  });

  test("a request that never ends is refused once it passes the limit", async () => {
    const body = new ReadableStream({
      start: (stream) => stream.enqueue(Buffer.alloc(LIMITS.requestBytes + 1, " ")),
    });
    expect((await alice.send("ping", {}, { era, body })).status).toBe(413);
  });

  test("a request may be nested 128 deep and no deeper", async () => {
    expect((await alice.send("ping", {}, { era, body: nested(128) })).result).toEqual({});
    const { status, error } = await alice.send("ping", {}, { era, body: nested(129) });
    expect([status, error.message]).toEqual([400, expect.stringContaining("128")]);
  });
});

describe("older clients", () => {
  test.each([
    ["2025-03-26", "2025-03-26"],
    ["2025-06-18", "2025-06-18"],
    ["2024-11-05", era],
    ["2026-07-28", era],
  ])("initialize for %s settles on %s, with no session", async (protocolVersion, settled) => {
    const options = { era, headers: { "MCP-Protocol-Version": null } };
    const { result, headers } = await alice.send("initialize", { protocolVersion }, options);
    expect([result.protocolVersion, headers.get("Mcp-Session-Id")]).toEqual([settled, null]);
  });

  test("a notification in an unsupported version is refused", async () => {
    const { status, error } = await alice.send(
      "notifications/initialized",
      {},
      { era: "1999-01-01", id: null },
    );
    expect([status, error.code]).toEqual([400, -32022]);
  });

  test("notifications and log levels are acknowledged, and go nowhere", async () => {
    upstream.reset();
    expect((await alice.send("notifications/initialized", {}, { era, id: null })).status).toBe(202);
    expect((await alice.send("logging/setLevel", { level: "info" }, { era })).result).toEqual({});
    expect((await alice.send("logging/setLevel", { level: "loud" }, { era })).error.code).toBe(-32602);
    expect(upstream.methods()).toEqual([]);
  });

  test("subscribing names the stateful route", async () => {
    const { error } = await alice.send("resources/subscribe", { uri: "memo://note" }, { era });
    expect(error.message).toContain("stateful route");
  });
});

describe.each(ERAS)("a %s request", (era) => {
  test.each([
    ["application/json", "application/json"],
    ["text/event-stream", "text/event-stream"],
    ["*/*", "application/json"],
    ["", "application/json"],
  ])("with Accept: %s is answered in %s", async (Accept, type) => {
    const headers = {
      Accept,
      "Content-Type": "Application/JSON; charset=utf-8",
      Authorization: `bearer ${alice.token}`,
    };
    for (const method of ["tools/call", "tools/list"]) {
      const answer = await alice.send(method, method === "tools/call" ? { name: "work" } : {}, {
        era,
        headers,
      });
      expect([answer.headers.get("Content-Type"), answer.result]).toEqual([type, expect.any(Object)]);
    }
  });
});
