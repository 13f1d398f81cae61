import { beforeAll, expect, test } from "vitest";
import { createTenant, openConfig, startPrivateStack } from "../support/harness.ts";
import { startPostgres } from "../support/postgres.ts";
import { holdNextList, startScriptedCatalog, tool } from "../support/scripted-catalog.ts";

let stack: Awaited<ReturnType<typeof startPrivateStack>>;

beforeAll(async () => {
  stack = await startPrivateStack({ databaseUrl: await (await startPostgres()).newDatabase() });
});

const numbers = (count) => Array.from({ length: count }, (_, index) => index);
const openServer = { expose: { up: "all" }, grants: [{ to: ["any"], access: "all" }] };

async function setUp() {
  const upstream = await startScriptedCatalog({ tools: [tool("a")] });
  return { upstream, tenant: await createTenant(openConfig({ up: upstream }), stack) };
}

test("50 concurrent writers each get a version of their own, and every change is served", async () => {
  const { tenant } = await setUp();
  const written = await Promise.all(numbers(50).map((n) => tenant.must("PUT", `/servers/s${n}`, openServer)));

  expect(written.map(({ version }) => version).sort((a, b) => a - b)).toEqual(numbers(50).map((n) => n + 2));
  expect(Object.keys((await tenant.must("GET", "/config")).servers)).toHaveLength(51);
  for (const n of numbers(50)) await expect.poll((await tenant.caller(`s${n}`)).toolNames).toEqual(["a"]);
});

test("of 50 writers who read the same version, one wins and the rest are told", async () => {
  const { upstream, tenant } = await setUp();
  const headers = { "If-Match": (await tenant.api("GET", "/config")).headers.get("ETag") };
  const answers = await Promise.all(
    numbers(50).map((n) =>
      tenant.api("PUT", "/config", openConfig({ up: upstream }, { title: `${n}` }), { headers }),
    ),
  );

  expect(answers.map(({ status }) => status).sort()).toEqual([200, ...Array(49).fill(412)]);
  const winner = answers.findIndex(({ status }) => status === 200);
  expect((await tenant.must("GET", "/servers/main")).title).toBe(`${winner}`);
});

test("overlapping cron ticks poll each upstream once", async () => {
  const upstreams = await Promise.all(numbers(40).map(() => startScriptedCatalog()));
  const tenant = await createTenant(
    openConfig(Object.fromEntries(upstreams.map((up, n) => [`up${n}`, up]))),
    stack,
  );
  const statuses = async () =>
    (await tenant.must("GET", "/upstreams?limit=100")).items.map(({ status }) => status);

  for (const round of [2, 3, 4]) {
    const before = await statuses();
    // Held, since to a tick that is an hour ahead an upstream is due again as soon as its poll has ended.
    const held = upstreams.map(holdNextList);
    await Promise.all(numbers(10).map(() => stack.tickAnHourLater()));
    for (const { release } of held) release();
    const unpolled = async () =>
      (await statuses()).filter(({ checkedAt }, n) => checkedAt === before[n].checkedAt);
    await expect.poll(unpolled).toEqual([]);
    expect(upstreams.map((upstream) => upstream.polls())).toEqual(upstreams.map(() => round));
  }
});

test("polls, ticks and writes of one upstream interleave without a deadlock or a mixed catalog", async () => {
  const { upstream, tenant } = await setUp();
  let generation = 0;
  upstream.methods["tools/list"] = () => {
    generation++;
    return { tools: numbers(20).map((n) => tool(`g${generation}-${n}`)) };
  };

  await Promise.all(
    numbers(20).flatMap((n) => [
      tenant.must("POST", "/upstreams/up/refresh"),
      tenant.must("PUT", "/upstreams/up", { url: upstream.url, pollSeconds: 1000 + n }),
      stack.tick(),
    ]),
  );
  await expect.poll(() => stack.sql("select name from upstreams where state = 'unknown'")).toEqual([]);

  const names = (await tenant.must("GET", "/upstreams/up/catalog")).items.map(({ name }) => name);
  expect(names).toEqual(numbers(20).map((n) => names[0].replace(/\d+$/, n)));
  await expect.poll((await tenant.caller("main")).toolNames).toEqual(names);
  expect(stack.logs.filter((line) => line.includes("deadlock"))).toEqual([]);
});
