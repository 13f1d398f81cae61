import { setTimeout as pause } from "node:timers/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { callerAt, createTenant, ERAS, openConfig, startRawUpstream } from "../support/harness.ts";
import {
  errorTo,
  event,
  openStream,
  scriptedGateway,
  sendJson,
  startScriptedUpstream,
} from "../support/scripted-calls.ts";
import { NEWER, OLDER, openSession, scriptedStateful, sessionOf } from "../support/sessions.ts";
import { slowJson } from "../support/slow-body.ts";
import { sharedStack, startPrivateStack } from "../support/stack.ts";

/* A call is judged by the revision that is current when it leaves, however long it waited. */

const CALL = { name: "work", arguments: {} };
const _meta = {
  "io.modelcontextprotocol/protocolVersion": NEWER,
  "io.modelcontextprotocol/clientCapabilities": {},
};

const slowBody = (message) => slowJson({ jsonrpc: "2.0", id: 1, ...message });

async function revocableCaller(tenant, claims = {}) {
  const { id, token } = await tenant.must("POST", "/tokens", { subject: "alice", ...claims });
  return {
    ...callerAt(tenant.endpoint("main"), token),
    revoke: () => tenant.change("DELETE", `/tokens/${id}`),
  };
}

/** A gateway whose webhook holds each call until `release`. */
async function heldGateway(upstreamEra, mode = "stateless") {
  const released = Promise.withResolvers();
  const hook = await startRawUpstream(() => released.promise);
  const upstream = await startScriptedUpstream(upstreamEra);
  const tenant = await createTenant(openConfig({ backend: upstream }));
  await tenant.must("PUT", "/secrets/hook", { value: "a-key-for-the-hook" });
  const policies = [{ use: "webhook", url: hook.url, secret: "hook", timeoutSeconds: 100 }, { use: "audit" }];
  const config = openConfig({ backend: upstream }, { mode, policies });
  await tenant.configure(config);
  return {
    upstream,
    tenant,
    config,
    alice: await revocableCaller(tenant),
    held: () => expect.poll(() => hook.requests.length).toBeGreaterThan(0),
    release: () => released.resolve({ allow: true }),
    outcomes: async () => (await tenant.must("GET", "/audit?kind=call")).items.map(({ outcome }) => outcome),
  };
}

// Only real time shows the deadline. It passes while the other tests run.
let stalled;
beforeAll(async () => {
  const { alice } = await scriptedGateway(NEWER);
  stalled = alice.send("tools/call", CALL, { body: slowBody({}).body });
});

test.each([
  [NEWER, "tools/call", { ...CALL, _meta }],
  [OLDER, "tools/call", CALL],
  [OLDER, "tools/list", {}],
])("a %s %s whose token is revoked before its body arrives is refused", async (era, method, params) => {
  const { upstream, tenant } = await scriptedGateway(NEWER);
  const alice = await revocableCaller(tenant);
  const { body, finish } = slowBody({ method, params });
  const answer = alice.send(method, params, { era, body });
  await alice.send("tools/list");
  await alice.revoke();
  finish();
  expect((await answer).status).toBe(401);
  expect(upstream.calls()).toEqual([]);
});

describe.each([
  [NEWER, NEWER, "stateless"],
  [OLDER, OLDER, "stateless"],
  [NEWER, OLDER, "stateful"],
])("a %s client's call to a %s upstream that a webhook holds on the %s route", (era, upstreamEra, mode) => {
  test("is refused if its token is revoked meanwhile", async () => {
    const { upstream, alice, held, release, outcomes } = await heldGateway(upstreamEra, mode);
    const answer = alice.call("work", {}, { era });
    await held();
    await alice.revoke();
    upstream.reset();
    release();
    expect((await answer).status).toBe(401);
    expect(upstream.requests).toEqual([]);
    await expect.poll(outcomes).toEqual(["denied"]);
  });

  test("is not made if its client leaves meanwhile", async () => {
    const { upstream, alice, held, release, outcomes } = await heldGateway(upstreamEra, mode);
    const leave = new AbortController();
    const answer = alice.call("work", {}, { era, signal: leave.signal }).catch(() => {});
    await held();
    leave.abort();
    await answer;
    // The local runtime finds out only by writing, which is done for a call that was held for over a second.
    await pause(1500);
    release();
    await expect.poll(outcomes).toEqual(["cancelled"]);
    expect(upstream.calls()).toEqual([]);
  });
});

test("a held call that a 2025 client cancels in its session is not made", async () => {
  const { upstream, alice, held, release, outcomes } = await heldGateway(OLDER, "stateful");
  const session = await openSession(alice);
  const answer = session.call("work", { id: 7 });
  await held();
  await session.notify("notifications/cancelled", { requestId: 7 });
  await answer;
  release();
  await expect.poll(outcomes).toEqual(["cancelled"]);
  expect(upstream.calls()).toEqual([]);
});

test.each([
  [
    "loses its tool",
    (main) => Object.assign(main.grants[0], { access: { prompts: ["backend/*"] } }),
    "Unknown tool: work",
    0,
  ],
  ["gains a deny", (main) => main.policies.push({ use: "deny", message: "Not now." }), "Not now.", 0],
  [
    "needs a new scope",
    (main) => Object.assign(main, { requiredScopes: { call: ["write"] } }),
    "requires the scopes: write",
    0,
  ],
  ["only gets a new title", (main) => Object.assign(main, { title: "Main" }), "done", 1],
])("a held call whose server %s meanwhile is judged by the new revision", async (_, change, said, calls) => {
  const { upstream, tenant, config, alice, held, release } = await heldGateway(NEWER);
  const answer = alice.call("work");
  await held();
  change(config.servers.main);
  await tenant.configure(config);
  release();
  expect((await answer).text).toContain(said);
  expect(upstream.calls()).toHaveLength(calls);
});

test("a call whose token is revoked during the upstream's handshake is not sent", async () => {
  const backend = await startScriptedUpstream(OLDER);
  let handshake = Promise.resolve();
  const front = await startRawUpstream(async ({ verb, method, headers, text }, response) => {
    if (method === "notifications/initialized") await handshake;
    const answer = await fetch(backend.url, { method: verb, headers, body: text || undefined });
    const body = await answer.text();
    response
      .writeHead(answer.status, {
        "Content-Type": "application/json",
        "Mcp-Session-Id": answer.headers.get("Mcp-Session-Id") ?? "",
      })
      .end(body);
  });
  const alice = await revocableCaller(await createTenant(openConfig({ front })));
  const slow = Promise.withResolvers();
  handshake = slow.promise;
  front.reset();

  const answer = alice.call("work");
  await expect.poll(front.methods).toContain("notifications/initialized");
  await alice.revoke();
  slow.resolve();
  expect((await answer).error.code).toBe(401);
  await expect.poll(front.methods).toEqual(["initialize", "notifications/initialized", "DELETE"]);
});

test.each([
  ["scope", { requiredScopes: { call: ["write"] } }],
  ["origin", { allowedOrigins: [] }],
])("a session whose caller has lost the %s answers no request of its upstream", async (_, change) => {
  const origin = "https://app.example.com";
  const { upstream, tenant, config, alice, responses } = await scriptedStateful(OLDER, {
    server: { allowedOrigins: [origin] },
  });
  const asked = Promise.withResolvers();
  upstream.onCall = async (_request, response) => {
    openStream(response);
    await asked.promise;
    // The client did not declare this, so the gateway would answer in its place.
    response.write(event({ id: 1, method: "roots/list" }));
  };
  const { id } = await openSession(alice, {});
  const answer = sessionOf(alice, id).call("work", { headers: { "Mcp-Session-Id": id, Origin: origin } });
  await expect.poll(() => upstream.calls().length).toBe(1);
  Object.assign(config.servers.main, change);
  await tenant.configure(config);
  asked.resolve();
  expect((await answer).text).toContain("access to it, has changed");
  expect(responses()).toEqual([]);
});

test.each([504, 524])(
  "a 2025 upstream whose proxy answers %i is told that the call is cancelled",
  async (status) => {
    const { upstream, alice } = await scriptedGateway(OLDER);
    upstream.onCall = (_request, response) => sendJson(response, "{}", status);
    expect((await alice.call("work")).result.content[0].text).toContain(`HTTP ${status}`);
    await expect.poll(upstream.methods).toContain("notifications/cancelled");
  },
);

test("deployed, a 2026 client waits for a slow error's own status, and a 2025 client gets heartbeats", async () => {
  const stack = await startPrivateStack();
  const upstream = await startScriptedUpstream(NEWER);
  const alice = await (await createTenant(openConfig({ upstream }), stack)).caller("main");
  await stack.restart({ bindings: { POSTERN_LOCAL: "false" } });
  upstream.onCall = (request) => pause(5000, errorTo(request, { code: -32601, message: "No" }));

  const [modern, older] = await Promise.all(ERAS.map((era) => alice.call("work", {}, { era })));
  expect([modern.status, modern.headers.get("Content-Type")]).toEqual([404, "application/json"]);
  expect([older.status, older.text.startsWith(":\n\n"), older.error.code]).toEqual([200, true, -32601]);
});

test("a body that does not arrive in time is a 408", async () => {
  const { status, error } = await stalled;
  expect([status, error.message]).toEqual([408, "The request's body did not arrive within 30 seconds"]);
});

describe("an admin's write whose body arrives late", () => {
  /** Gives a function that sends the rest of the body, and gives the status. */
  async function beginWrite(tenant, method, path, value) {
    const token = await tenant.token({ admin: "write" });
    const { body, length, finish } = slowJson(value);
    const answer = fetch(`${sharedStack().url}/api/v1/tenants/${tenant.name}${path}`, {
      method,
      headers: {
        Authorization: `Bearer ${token}`,
        "Content-Type": "application/json",
        "Content-Length": length,
      },
      body,
      duplex: "half",
    });
    await tenant.api("GET", "", undefined, { token });
    return async () => {
      finish();
      return (await answer).status;
    };
  }

  test("issues no token once the keys are revoked", async () => {
    const tenant = await createTenant({});
    const finish = await beginWrite(tenant, "POST", "/tokens", { subject: "eve", admin: "write" });
    await tenant.must("POST", "/keys/rotate", { revoke: true });
    expect(await finish()).toBe(401);
  });

  test("does not bring back a deleted tenant", async () => {
    const tenant = await createTenant({});
    const finish = await beginWrite(tenant, "PUT", "/config", {});
    await tenant.must("DELETE", "");
    expect(await finish()).toBe(401);
    expect((await tenant.api("GET", "")).status).toBe(404);
  });

  test("does not reach a new tenant of the name", async () => {
    const tenant = await createTenant({});
    const finish = await beginWrite(tenant, "POST", "/tokens", { subject: "eve", admin: "write" });
    await tenant.must("DELETE", "");
    await tenant.must("PUT", "/config", {});
    expect(await finish()).toBe(401);
  });

  test("is saved if its token still holds", async () => {
    const finish = await beginWrite(await createTenant({}), "PUT", "/secrets/key", { value: "s3cret" });
    expect(await finish()).toBe(200);
  });
});
