import { glob, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { UnsecuredJWT } from "jose";
import { beforeAll, expect, test } from "vitest";
import { auditEntries } from "../support/audit.ts";
import { behindConnector, programs, startRelay } from "../support/connector.ts";
import { createTenant, openConfig, startPrivateStack } from "../support/harness.ts";
import { startScriptedCatalog, tool } from "../support/scripted-catalog.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const LONGER_THAN_A_REST_MS = 5000;
const unavailable = () => new Response(null, { status: 503 });

let stack: Awaited<ReturnType<typeof startPrivateStack>>;
let queries = 0;
/** The time of the last tick. It starts at the top of an hour that is still to come. */
let clock = (Math.floor(Date.now() / HOUR) + 2) * HOUR;

beforeAll(async () => {
  stack = await startPrivateStack();
  stack.onQuery(() => queries++);
});

const statusOf = async (tenant, name) => (await tenant.must("GET", `/upstreams/${name}`)).status;
const unpublished = () => stack.sql("select name from tenants where sequence > published_sequence");

/** A caller whose token the Publisher has finished with, so that no load of its own is still to come. */
async function settledCaller(tenant, upstream) {
  const caller = await tenant.caller("main");
  await tenant.must("POST", `/upstreams/${upstream}/refresh?wait=true`);
  await expect.poll(unpublished).toEqual([]);
  // An announcement that a load has overtaken still causes one, after the Publisher's rest.
  for (let seen = -1; seen !== queries; await pause(LONGER_THAN_A_REST_MS)) seen = queries;
  return caller;
}

async function tickAfter(ms) {
  clock += ms;
  await stack.tick(clock);
}

/** Waits until the Scheduler, which needs no query for it, has heard the end of these upstreams' polls. */
async function pollsEnded(tenant, ...names) {
  const objects = await stack.miniflare.getDurableObjectNamespace("SCHEDULER", "postern-control");
  const isPolling = () => objects.getByName("gateway").isAnyClaimed(tenant.name, names);
  await expect.poll(isPolling, { interval: 10 }).toBe(false);
}

test("an idle gateway queries Postgres only at the top of the hour, while its polls go on", async () => {
  const [steady, down] = [await startScriptedCatalog({ tools: [tool("a")] }), await startScriptedCatalog()];
  down.methods["*"] = unavailable;
  const relay = await startRelay(stack.url);
  const office = await behindConnector({ raw: programs.raw() }, { gateway: stack, url: relay.url });
  const tenant = await createTenant(openConfig({ steady, down }), stack);
  const caller = await settledCaller(tenant, "steady");
  const redial = async (times) => {
    relay.cut();
    await office.connector.connected(times);
  };
  const round = async (ms) => {
    const before = queries;
    await tickAfter(ms);
    await pollsEnded(tenant, "steady", "down");
    await pollsEnded(office.tenant, "raw");
    return queries - before;
  };
  await round(0);
  await redial(2);

  const [polls, startedAt, before] = [steady.polls(), new Date().toISOString(), queries];
  const touches = [];
  for (let minute = 10; minute <= 120; minute += 10) if (await round(10 * MINUTE)) touches.push(minute);
  const hourly = (queries - before) / 2;
  await redial(3);
  await fetch(`${stack.url}/healthz`);
  expect(await round(MINUTE)).toBe(0);

  expect(touches).toEqual([60, 120]);
  expect(hourly).toBeLessThanOrEqual(6);
  expect(queries - before).toBe(2 * hourly);
  expect(steady.polls() - polls).toBe(13);
  const { items } = await tenant.must("GET", "/upstreams");
  expect(items.map(({ status }) => [status.state, status.checkedAt > startedAt])).toEqual([
    ["down", true],
    ["up", true],
  ]);

  // Health comes and goes without a query, and a changed catalog is published.
  steady.methods["*"] = unavailable;
  expect(await round(MINUTE)).toBe(0);
  expect(await statusOf(tenant, "steady")).toMatchObject({
    state: "down",
    error: expect.stringContaining("503"),
  });
  delete steady.methods["*"];
  expect(await round(MINUTE)).toBe(0);
  expect(await statusOf(tenant, "steady")).toMatchObject({ state: "up", error: null });
  steady.tools = [tool("a"), tool("b")];
  await round(MINUTE);
  await expect.poll(caller.toolNames).toEqual(["a", "b"]);
});

test("a revocation whose commit is never confirmed is served after the next tick", async () => {
  const tenant = await createTenant(
    openConfig({ up: await startScriptedCatalog({ tools: [tool("a")] }) }),
    stack,
  );
  const caller = await settledCaller(tenant, "up");
  const [{ id }] = (await tenant.must("GET", "/tokens")).items;
  await tickAfter(MINUTE);
  await pollsEnded(tenant, "up");

  const restore = stack.loseAnswersFrom(/update tokens set revoked_at/);
  expect((await tenant.api("DELETE", `/tokens/${id}`)).status).toBe(503);
  restore();
  expect(await unpublished()).toEqual([{ name: tenant.name }]);
  expect(await caller.toolNames()).toEqual(["a"]);

  await tickAfter(MINUTE);
  await expect.poll(async () => (await caller.send("tools/list")).status).toBe(401);
});

test("a write that waits for a poll which the Scheduler cannot begin answers 503, and may be sent again", async () => {
  const tenant = await createTenant({}, stack);
  const config = openConfig({ up: await startScriptedCatalog({ tools: [tool("a")] }) });
  const restore = stack.loseAnswersFrom(/as ticket/);
  const { status } = await tenant.api("PUT", "/config?wait=true", config);
  restore();
  expect(status).toBe(503);

  await tenant.must("PUT", "/config?wait=true", config);
  expect(await statusOf(tenant, "up")).toMatchObject({ state: "up" });
});

test("a gateway whose Scheduler is empty, as after an upgrade, goes on polling", async () => {
  const upstream = await startScriptedCatalog({ tools: [tool("a")] });
  const tenant = await createTenant({}, stack);
  await tenant.must("PUT", "/secrets/key", { value: "opensesame" });
  const config = openConfig({ up: upstream });
  config.upstreams.up.auth = { type: "bearer", secret: "key" };
  await tenant.configure(config);
  const caller = await tenant.caller("main");
  await stack.stop();
  const folders = await Array.fromAsync(glob(join(stack.dataDir, "**", "*-Scheduler")));
  expect(folders).toHaveLength(1);
  await rm(folders[0], { recursive: true });
  await stack.restart();

  expect(await statusOf(tenant, "up")).toMatchObject({ state: "up" });
  upstream.methods["tools/list"] = (_, { headers }) => ({
    tools: [tool(headers.get("authorization").slice(7))],
  });
  await tickAfter(MINUTE);
  await tickAfter(MINUTE);
  await expect.poll(caller.toolNames).toEqual(["opensesame"]);
});

test("a forged or expired admin token does not wake Postgres, and one that is newer than KV works", async () => {
  const tenant = await createTenant({}, stack);
  const statusWith = async (token) => (await tenant.api("GET", "/config", undefined, { token })).status;
  const brief = await tenant.must("POST", "/tokens", { subject: "eve", admin: "read", expiresInSeconds: 1 });
  const genuine = await tenant.token({ admin: "read" });
  const ofNoTenant = new UnsecuredJWT().setIssuer("urn:postern:tenant:nobody").encode();
  await expect.poll(unpublished).toEqual([]);
  await tickAfter(5 * MINUTE);
  await expect.poll(() => Date.now() > Date.parse(brief.expiresAt)).toBe(true);

  // With every query failing, one would show as a 503.
  const restore = stack.onQuery(() => {
    throw new Error("The connection was lost.");
  });
  const statuses = await Promise.all(
    [`${genuine.slice(0, -8)}AAAAAAAA`, ofNoTenant, brief.token, genuine].map(statusWith),
  );
  restore();
  expect(statuses).toEqual([401, 401, 401, 503]);
  await expect
    .poll(() => auditEntries(tenant, { kind: "refusal", subject: "eve" }))
    .toMatchObject([{ endpoint: "api", verified: true, tokenId: brief.id }]);

  await tenant.must("POST", "/keys/rotate", {});
  expect(await statusWith(await tenant.token({ admin: "read" }))).toBe(200);
});
