import { expect, onTestFinished, test, vi } from "vitest";
import { viewOf } from "../../../src/dataplane/admission/view/index.ts";
import { SnapshotReader } from "../../../src/dataplane/snapshots/reader.ts";
import { Host } from "../../simulation/host.ts";
import { Kv } from "../../simulation/kv.ts";
import { Postgres } from "../../simulation/postgres.ts";
import { DAY, HOUR, MINUTE, SECOND, World } from "../../simulation/world.ts";
import { bindingOver } from "../../support/compilation.ts";

const tool = (name, description = "") => ({ name, description, inputSchema: { type: "object" } });
const numbered = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function tenantWith({ grants = [{ to: ["any"], access: "all" }], tools = { calc: [tool("sum")] } } = {}) {
  const each = (value) => Object.fromEntries(Object.keys(tools).map((name) => [name, value]));
  const document = {
    leaseSeconds: 3600,
    upstreams: each({ url: "https://example.com/mcp" }),
    servers: { main: { expose: each("all"), grants } },
  };
  return { document, tools };
}

const withTool = (name) => tenantWith({ tools: { calc: [tool(name)] } });

const grantedTo = (...subjects) =>
  tenantWith({ grants: [{ to: subjects.map((name) => `sub:${name}`), access: "all" }] });

/** The real engine on the simulation's platform, with no faults but those that a test sets. */
function setUp() {
  const world = new World(1);
  const kv = new Kv(world);
  const postgres = new Postgres(world);
  const host = new Host(world, { kv, source: postgres });
  onTestFinished(() => host.close());
  const writes = [];
  kv.onWrite = (key) => kv.keeps(key) && writes.push(key);

  async function call(...request) {
    const answer = host.call(...request);
    await world.advance(50);
    return answer;
  }
  const announce = (tenant) => call("announce", "acme", postgres.commit(tenant));

  /** Gives the keys that the change wrote. */
  async function publish(tenant, time = MINUTE) {
    writes.length = 0;
    await announce(tenant);
    await world.advance(time);
    return [...writes];
  }

  /** Reads as a new isolate would, from KV alone. */
  async function servedView(subject) {
    const reader = new SnapshotReader({ kv: bindingOver((key) => kv.stored(key)), now: () => world.now });
    return viewOf(await reader.current("acme"), "main", { subject, teams: [], roles: [], scopes: [] });
  }

  const head = () => JSON.parse(kv.stored("acme/head"));
  return { world, kv, postgres, host, call, announce, publish, servedView, head };
}

vi.spyOn(console, "error").mockImplementation(() => {});

test("an unchanged output writes nothing, yet clears the outbox", async () => {
  const { publish, postgres, call } = setUp();
  await publish(tenantWith());

  expect(await publish(tenantWith())).toEqual([]);
  expect(postgres.publishedSequence).toBe(2);
  expect(await call("progress", 2)).toEqual({ revision: 1 });
});

test("a burst of changes becomes few revisions, and the last is served", async () => {
  const { world, announce, head, servedView } = setUp();
  for (let change = 0; change < 40; change++) await announce(grantedTo(`user${change}`));
  await world.advance(3 * SECOND);

  expect(head().revision).toBeLessThanOrEqual(3);
  expect(await servedView("user39")).toBeDefined();
});

test("a burst of changes that make no revision is loaded a few times, not once for each", async () => {
  const { world, postgres, publish, announce, call } = setUp();
  await publish(tenantWith());
  const load = vi.spyOn(postgres, "load");
  for (let change = 0; change < 100; change++) await announce(tenantWith());
  await world.advance(5 * SECOND);

  expect(load.mock.calls.length).toBeLessThan(20);
  expect(await call("progress", 101)).toEqual({ revision: 1 });
});

test("a change announced during a load that finds nothing new is still published", async () => {
  const { postgres, host, publish, servedView } = setUp();
  await publish(grantedTo("ann", "bob"));
  const load = postgres.load.bind(postgres);
  vi.spyOn(postgres, "load").mockImplementationOnce(async () => {
    const loaded = await load();
    await host.call("announce", "acme", postgres.commit(grantedTo("bob")));
    return loaded;
  });

  await publish(grantedTo("ann", "bob"));
  expect(await servedView("ann")).toBeUndefined();
});

test("10,000 principals are written in runs below the operation limit, and one more takes 5 writes", async () => {
  const { publish, host, servedView } = setUp();
  const grants = [{ to: numbered(9999, (index) => `sub:user${index}`), access: "all" }];

  const first = await publish(tenantWith({ grants }), 2 * MINUTE);
  expect(first.length).toBeGreaterThan(10_000);
  expect(first.at(-1)).toBe("acme/head");
  expect(host.busiestRun).toBeLessThan(1000);

  const newcomer = { to: ["sub:newcomer"], access: { tools: ["calc/sum"] } };
  expect(await publish(tenantWith({ grants: [...grants, newcomer] }))).toHaveLength(5);
  expect(await servedView("newcomer")).toBeDefined();
  expect(await servedView("user9998")).toBeDefined();
});

test("a catalog change rewrites no principal's snapshot and loads only the changed chunk", async () => {
  const { publish, postgres } = setUp();
  const definitions = vi.spyOn(postgres, "definitions");
  const tools = numbered(3000, (index) => tool(`tool${index}`, "x".repeat(4000)));

  await publish(tenantWith({ tools: { calc: tools } }));
  const batches = definitions.mock.calls.map(([hashes]) => hashes.length);
  expect(batches.reduce((sum, size) => sum + size)).toBe(3000);
  expect(Math.max(...batches) * 4000).toBeLessThan(4 * 1024 * 1024);

  definitions.mockClear();
  const written = await publish(
    tenantWith({ tools: { calc: tools.with(1500, tool("tool1500", "changed")) } }),
  );
  expect(written.filter((key) => key.startsWith("acme/any/"))).toEqual([]);
  expect(definitions.mock.calls.flat(2).length).toBeLessThan(300);
});

test.each(["", "a"])(
  "a value larger than a SQLite row arrives whole, wherever it is cut (%j)",
  async (lead) => {
    const { publish, servedView } = setUp();
    const large = tool("large", lead + "😀".repeat(800_000));
    await publish(tenantWith({ tools: { calc: [large] } }));

    const view = await servedView("ann");
    expect((await view.definitions(view.list("tool"))).join() === JSON.stringify(large)).toBe(true);
  },
);

test("the lease is renewed for days with Postgres down", async () => {
  const { world, publish, servedView } = setUp();
  await publish(tenantWith());

  world.faults = { postgresDown: 1 };
  await world.advance(3 * DAY);
  expect(await servedView("ann")).toBeDefined();
});

test("a revocation that cannot be published lets the lease run out, and is published later", async () => {
  const { world, publish, servedView, call } = setUp();
  await publish(grantedTo("ann", "bob"));

  world.faults = { postgresDown: 1 };
  await publish(grantedTo("bob"), 59 * MINUTE);
  expect(await servedView("bob")).toBeDefined();
  expect(await call("progress", 2)).toEqual({ problem: "Postgres is down." });
  await world.advance(MINUTE);
  await expect(servedView("ann")).rejects.toMatchObject({ code: "lease-expired" });

  world.faults = {};
  await world.advance(MINUTE);
  expect(await servedView("ann")).toBeUndefined();
  expect(await servedView("bob")).toBeDefined();
});

test("while history cannot be recorded, changes are served, names keep their owners, and it is recorded later", async () => {
  const { world, publish, postgres, servedView } = setUp();
  world.faults = { recordFails: 1 };
  await publish(tenantWith({ tools: { first: [], second: [tool("sum")] } }));
  await publish(tenantWith({ tools: { first: [tool("sum"), tool("inc")], second: [tool("sum")] } }));

  const view = await servedView("ann");
  expect(view.find("tool", "inc")).toBeDefined();
  expect(view.find("tool", "sum").upstream.name).toBe("second");
  expect(postgres.revisions).toEqual([]);

  world.faults = {};
  await world.advance(MINUTE);
  expect(postgres.revisions).toEqual([1, 2]);
});

test("a value is collected a day after its last head, unless a revision has named it again", async () => {
  const { world, kv, publish } = setUp();
  const reused = await publish(withTool("reused"));
  const dropped = (await publish(withTool("dropped"))).filter((key) => key !== "acme/head");
  await publish(withTool("third"), DAY - 5 * MINUTE);
  expect(kv.keys()).toEqual(expect.arrayContaining(dropped));

  expect(await publish(withTool("reused"), 10 * MINUTE)).toEqual(["acme/head"]);
  await world.advance(HOUR);
  expect(kv.keys()).toEqual(expect.arrayContaining(reused));
  expect(kv.keys().filter((key) => dropped.includes(key))).toEqual([]);
});

test.each([MINUTE, 45 * MINUTE, 10 * HOUR])(
  "a reused value stays in KV though its collection times out and lands %d ms later",
  async (delay) => {
    const { world, kv, publish, servedView } = setUp();
    await publish(withTool("reused"));
    const put = kv.put.bind(kv);
    const late = [];
    vi.spyOn(kv, "put").mockImplementation(async (key, text, options) => {
      if (!options || late.some(([held]) => held === key)) return put(key, text, options);
      late.push([key, text, options]);
      throw new Error("KV PUT failed: timeout");
    });
    await publish(withTool("other"), DAY + MINUTE);
    await publish(withTool("reused"), delay);

    for (const write of late) world.after(0, () => put(...write));
    await world.advance(MINUTE);
    expect(late.filter(([key]) => !kv.keeps(key)).length).toBeGreaterThan(2);
    await world.advance(Math.max(delay, HOUR));
    const view = await servedView("ann");
    expect(await view.definitions(view.list("tool"))).toEqual([JSON.stringify(tool("reused"))]);
  },
);

test("a change is published after Postgres is restored to an earlier state", async () => {
  const { publish, postgres, servedView, head } = setUp();
  await publish(grantedTo("ann"));
  await publish(grantedTo("ann", "bob"));

  Object.assign(postgres, { sequence: 0, publishedSequence: 0, revisions: [] });
  await publish(grantedTo("bob"));
  expect(head().revision).toBe(3);
  expect(await servedView("ann")).toBeUndefined();
});

test("an alarm that the platform dropped is restored", async () => {
  const { world, publish, call, servedView } = setUp();
  await publish(tenantWith());
  world.faults = { alarmCannotStart: 1 };
  await world.advance(DAY);
  world.faults = {};
  await expect(servedView("ann")).rejects.toMatchObject({ code: "lease-expired" });

  await call("restoreAlarm");
  await world.advance(SECOND);
  expect(await servedView("ann")).toBeDefined();
});

test("the fallback gives values and nothing else that the Publisher keeps", async () => {
  const { world, kv, publish, call } = setUp();
  world.faults = { recordFails: 1 };
  const [key] = await publish(tenantWith());

  expect(await call("read", [key])).toEqual([kv.stored(key)]);
  expect(await call("read", ["publication:1:1", key])).toEqual([]);
});

test("the fallback gives large values a few at a time", async () => {
  const { publish, call } = setUp();
  const large = numbered(3, (index) => tool(`tool${index}`, "x".repeat(3_000_000)));
  const keys = (await publish(tenantWith({ tools: { calc: large } }))).slice(0, -1);

  const first = await call("read", keys);
  const rest = await call("read", keys.slice(first.length));
  expect([first.length < keys.length, first.length + rest.length]).toEqual([true, keys.length]);
});

test("a change is known to follow a revision while KV refuses it, and while a location lags", async () => {
  const { world, publish, call, head } = setUp();
  await publish(withTool("sum"), DAY);
  const { revision: before } = head();
  expect(await call("hasChangeAfter", before)).toBe(false);

  const refusing = vi.spyOn(world, "strikes").mockImplementation((fault) => fault === "kvRefuses");
  await publish(withTool("product"), 10 * MINUTE);
  expect([head().revision, await call("hasChangeAfter", before)]).toEqual([before, true]);

  refusing.mockRestore();
  await world.advance(MINUTE);
  const { revision: after } = head();
  expect([await call("hasChangeAfter", before), await call("hasChangeAfter", after)]).toEqual([true, false]);

  // Renewing the lease is no change.
  await world.advance(DAY);
  expect(await call("hasChangeAfter", after)).toBe(false);
});
