import { beforeAll, beforeEach, expect, test } from "vitest";
import { LIMITS } from "../../src/platform/limits.ts";
import { createTenant, openConfig, startPrivateStack } from "../support/harness.ts";
import { holdNextList, startScriptedCatalog, tool } from "../support/scripted-catalog.ts";

let stack: Awaited<ReturnType<typeof startPrivateStack>>;

beforeAll(async () => {
  stack = await startPrivateStack();
});
beforeEach(async () => {
  await stack.sql("delete from upstreams");
});

const statusOf = async (tenant, name = "up") => (await tenant.must("GET", `/upstreams/${name}`)).status;

/** Makes every upstream due, and waits until this one has been polled. */
async function pollByCron(tenant, name = "up") {
  const { checkedAt } = await statusOf(tenant, name);
  await stack.tickAnHourLater();
  await expect.poll(async () => (await statusOf(tenant, name)).checkedAt).not.toBe(checkedAt);
}

test("a tick polls only what is due, and publishes a change with its cause", async () => {
  const upstream = await startScriptedCatalog({ tools: [tool("a")] });
  const tenant = await createTenant(openConfig({ up: upstream }), stack);
  upstream.tools = [tool("a"), tool("b")];
  await stack.tick();
  expect(upstream.polls()).toBe(1);

  await pollByCron(tenant);
  await tenant.served(tenant.revision + 1);
  expect(await (await tenant.caller("main")).toolNames()).toEqual(["a", "b"]);
  await expect
    .poll(async () => (await tenant.api("GET", "/revisions?limit=1")).text)
    .toContain("upstream:up");
});

test("an unchanged poll writes no catalog row and asks for no publication", async () => {
  const upstream = await startScriptedCatalog({ tools: [tool("a"), tool("b")] });
  const tenant = await createTenant(openConfig({ up: upstream }), stack);
  const written = () =>
    stack.sql(`
      select xmin::text from catalog_objects union all select xmin::text from definitions
      union all select sequence::text from tenants order by 1`);
  const before = await written();

  upstream.tools = upstream.tools.toReversed();
  await pollByCron(tenant);
  expect(upstream.polls()).toBe(2);
  expect(await written()).toEqual(before);
});

test("a failing upstream is tried less and less often", async () => {
  const upstream = await startScriptedCatalog({ "*": () => new Response(null, { status: 503 }) });
  const tenant = await createTenant(openConfig({ up: upstream }), stack);
  const waits = [];
  for (let round = 0; round < 3; round++) {
    const status = await statusOf(tenant);
    waits.push((Date.parse(status.nextPollAt) - Date.parse(status.checkedAt)) / 1000);
    await pollByCron(tenant);
  }
  expect(waits).toEqual([30, 90, 210]);
});

test("a hung upstream does not hold up the one beside it, and is not polled again meanwhile", async () => {
  const [hung, quick] = [await startScriptedCatalog(), await startScriptedCatalog()];
  const tenant = await createTenant(openConfig({ hung, quick }), stack);
  const held = holdNextList(hung);
  quick.tools = [tool("a")];

  await pollByCron(tenant, "quick");
  await held.arrived;
  await expect.poll((await tenant.caller("main")).toolNames).toEqual(["a"]);
  await stack.tickAnHourLater();

  const { checkedAt } = await statusOf(tenant, "hung");
  held.release();
  await expect.poll(async () => (await statusOf(tenant, "hung")).checkedAt).not.toBe(checkedAt);
  expect(hung.polls()).toBe(2);
});

test("a message whose claim has been used or replaced makes no poll", async () => {
  const upstream = await startScriptedCatalog();
  const tenant = await createTenant(openConfig({ up: upstream }), stack);
  const body = { tenant: tenant.name, name: "up", claim: crypto.randomUUID() };
  const control = await stack.miniflare.getWorker("postern-control");

  const delivered = await control.queue("postern-polls", [
    { id: "m", timestamp: new Date(), attempts: 1, body },
  ]);
  expect(delivered.explicitAcks).toEqual(["m"]);
  expect(upstream.polls()).toBe(1);
});

test("a poll that the database cuts short is finished by its retry", async () => {
  const upstream = await startScriptedCatalog();
  const tenant = await createTenant(openConfig({ up: upstream }), stack);
  const caller = await tenant.caller("main");
  upstream.tools = [tool("a")];
  const held = holdNextList(upstream);
  await stack.tickAnHourLater();
  await held.arrived;

  await stack.stopDatabase();
  held.release();
  await expect.poll(() => stack.logs.join()).toContain("poll.unrecorded");
  await stack.startDatabase();
  await expect.poll(caller.toolNames).toEqual(["a"]);
});

test("a write that waits polls many upstreams first", async () => {
  const upstream = await startScriptedCatalog({ tools: [tool("a")] });
  const names = Array.from({ length: 23 }, (_, index) => `up-${index}`);
  const tenant = await createTenant(
    openConfig(Object.fromEntries(names.map((name) => [name, upstream]))),
    stack,
  );

  const { items } = await tenant.must("GET", "/upstreams");
  expect(items.map(({ status }) => status.state)).toEqual(names.map(() => "up"));
  expect(upstream.polls()).toBe(names.length);
});

test("a replaced definition is kept for an hour, and the approved one for as long as a diff needs it", async () => {
  const version = (title) => [tool("a", { title })];
  const upstream = await startScriptedCatalog({ tools: version("approved") });
  const tenant = await createTenant(openConfig({ up: upstream }), stack);
  await tenant.change("PUT", "/upstreams/up", { url: upstream.url, changes: "review" });
  for (const title of ["old", "recent", "current"]) {
    await stack.sql("update definitions set retired_at = retired_at - interval '61 minutes'");
    upstream.tools = version(title);
    await tenant.must("POST", "/upstreams/up/refresh");
  }

  const rows = await stack.sql("select definition from definitions where tenant = $1", [tenant.name]);
  expect(rows.map((row) => JSON.parse(row.definition).title).sort()).toEqual([
    "approved",
    "current",
    "recent",
  ]);
});

const holderOf = async (tenant, name) =>
  (await tenant.must("POST", "/servers/main/explain", { subject: "ann" })).items.find(
    (item) => item.visible && item.name === name,
  )?.upstream;

test("upstreams added together tie by name, though the later one is served first", async () => {
  const a = await startScriptedCatalog({ tools: [tool("shared"), tool("of_a")] });
  const b = await startScriptedCatalog({ tools: [tool("shared"), tool("of_b")] });
  const held = holdNextList(a);
  const tenant = await createTenant(openConfig({}), stack);
  const caller = await tenant.caller("main");
  await tenant.must("PUT", "/config", openConfig({ a, b }));

  await expect.poll(caller.toolNames).toContain("of_b");
  held.release();
  await expect.poll(caller.toolNames).toContain("of_a");
  expect(await holderOf(tenant, "shared")).toBe("a");
});

test("an upstream whose first poll fails is a newcomer when it comes up", async () => {
  const failure = Promise.withResolvers();
  const a = await startScriptedCatalog({ tools: [tool("shared")], "*": () => failure.promise });
  const b = await startScriptedCatalog({ tools: [tool("shared")] });
  const tenant = await createTenant(openConfig({}), stack);
  await tenant.must("PUT", "/config", openConfig({ a, b }));
  await expect.poll((await tenant.caller("main")).toolNames).toEqual(["shared"]);

  a.methods["*"] = () => new Response(null, { status: 503 });
  failure.resolve(a.methods["*"]());
  const owners = () => stack.sql("select upstream from name_owners where tenant = $1", [tenant.name]);
  await expect.poll(owners).toEqual([{ upstream: "b" }]);
  delete a.methods["*"];
  await tenant.must("POST", "/upstreams/a/refresh");
  expect(await holderOf(tenant, "shared")).toBe("b");
});

test("a catalog that would pass the tenant's limit fails its poll, and the last good one stays", async () => {
  const [full, up] = [await startScriptedCatalog(), await startScriptedCatalog({ tools: [tool("a")] })];
  const tenant = await createTenant(openConfig({ full, up }), stack);
  const fill = "update upstreams set catalog_size = $2 where tenant = $1 and name = 'full'";
  await stack.sql(fill, [tenant.name, LIMITS.tenantCatalogObjects - 2]);
  const statusWith = async (...names) => {
    up.tools = names.map((name) => tool(name));
    await tenant.api("POST", "/upstreams/up/refresh");
    return (await tenant.must("GET", "/upstreams/up")).status;
  };

  expect(await statusWith("a", "b")).toMatchObject({ state: "up" });
  expect(await statusWith("a", "b", "c")).toMatchObject({
    state: "down",
    error: expect.stringContaining("The tenant's catalogs would be over their limit"),
    objects: { active: 2 },
  });
});

test("large catalogs are read one at a time, while small ones go on", async () => {
  const page = (name) => [tool(name, { description: "x".repeat(1_500_000) })];
  const [inTurn, done] = [Promise.withResolvers(), Promise.withResolvers()];
  const first = await startScriptedCatalog({
    "tools/list": async ({ params }) => {
      if (!params.cursor) return { tools: page("first"), nextCursor: "more" };
      inTurn.resolve();
      await done.promise;
      return { tools: [] };
    },
  });
  const second = await startScriptedCatalog({ tools: page("second") });
  const small = await startScriptedCatalog({ tools: [tool("small")] });
  const tenant = await createTenant({}, stack);
  const add = async (name, { url }) => tenant.must("PUT", `/upstreams/${name}?wait=true`, { url });
  const states = async () => (await tenant.must("GET", "/upstreams")).items.map(({ status }) => status.state);

  const writes = [add("first", first)];
  await inTurn.promise;
  writes.push(add("second", second));
  await expect.poll(() => second.polls()).toBe(1);
  await add("small", small);
  expect(await states()).toEqual(["unknown", "unknown", "up"]);

  done.resolve();
  await Promise.all(writes);
  expect([await states(), second.polls()]).toEqual([["up", "up", "up"], 2]);
});
