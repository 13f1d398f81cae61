import { beforeAll, expect, test } from "vitest";
import { createTenant, ERAS, openConfig, startPrivateStack, startRawUpstream } from "../support/harness.ts";
import { documentWith } from "../support/openapi.ts";
import { startScriptedCatalog, tool } from "../support/scripted-catalog.ts";
import { openSession } from "../support/sessions.ts";

const unavailable = () => new Response(null, { status: 503 });

let stack: Awaited<ReturnType<typeof startPrivateStack>>;

beforeAll(async () => {
  stack = await startPrivateStack();
});

async function setUp(server = {}, script = {}) {
  const upstream = await startScriptedCatalog({ tools: [tool("a")], ...script });
  const tenant = await createTenant(openConfig({ up: upstream }, server), stack);
  const status = async () => (await tenant.must("GET", "/upstreams/up")).status;
  return { upstream, tenant, status, caller: await tenant.caller("main") };
}

test.each(ERAS.flatMap((era) => ["stateless", "stateful"].map((mode) => [era, mode])))(
  "a %s client's failed call on the %s route shows its upstream as down, with no cron tick",
  async (era, mode) => {
    const { upstream, status, caller } = await setUp({ mode }, { era: era.slice(0, 4) });
    const session = mode === "stateful" && era === ERAS[1] ? await openSession(caller) : undefined;
    upstream.methods["*"] = unavailable;

    await (session ? session.call("a") : caller.call("a", {}, { era }));
    await expect.poll(status).toMatchObject({ state: "down", error: expect.stringContaining("503") });
  },
);

test("a call that works again shows its upstream as up", async () => {
  const { upstream, tenant, status, caller } = await setUp();
  upstream.methods["*"] = unavailable;
  // After a poll that a call had caused, the next would wait ten seconds.
  await tenant.must("POST", "/upstreams/up/refresh");
  await caller.call("a");
  await expect.poll(status).toMatchObject({ state: "down", failedCall: {} });

  delete upstream.methods["*"];
  await caller.call("a");
  await expect.poll(status).toMatchObject({ state: "up", error: null });
});

test("when polls succeed while calls fail, the status says so until a call succeeds", async () => {
  const { upstream, status, caller } = await setUp({}, { "tools/call": unavailable });
  const { checkedAt } = await status();
  await Promise.all(Array.from({ length: 20 }, () => caller.call("a")));
  await expect.poll(async () => (await status()).checkedAt).not.toBe(checkedAt);
  expect(await status()).toMatchObject({
    state: "up",
    failedCall: { error: "the upstream answered HTTP 503" },
  });
  expect(upstream.polls()).toBeLessThanOrEqual(3);

  delete upstream.methods["tools/call"];
  await caller.call("a");
  await expect.poll(status).not.toHaveProperty("failedCall");
});

test("a REST API's 503 counts against it, and an operation's own error does not", async () => {
  const get = (operationId) => ({ get: { operationId, responses: {} } });
  const document = JSON.stringify(documentWith({ "/500": get("broken"), "/503": get("down") }));
  const { url } = await startRawUpstream(({ path }, response) => {
    response.writeHead(Number(path.slice(-3)) || 200, { "content-type": "application/json" }).end(document);
  });
  const config = openConfig({ up: { url } });
  config.upstreams.up.openapi = `${url}/openapi.json`;
  const tenant = await createTenant(config, stack);
  const caller = await tenant.caller("main");

  await caller.call("broken");
  const answer = await caller.call("down");
  expect(answer.result).toMatchObject({ isError: true });
  expect(answer.text).not.toContain("outage");
  await expect
    .poll(async () => (await tenant.must("GET", "/upstreams/up")).status.failedCall?.error)
    .toBe("the upstream answered HTTP 503");
});
