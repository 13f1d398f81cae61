import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Deletion } from "../../../src/control/deletion/deletion.ts";
import { Ledger } from "../../../src/control/publish/ledger.ts";
import { readPosition } from "../../../src/control/store/tenants.ts";
import { openSqlite } from "../../simulation/sqlite.ts";

/* A deletion on a virtual clock, with doubles for Postgres and KV: the local KV never writes late. */

vi.mock("../../../src/control/store/database.ts", () => ({ connect: () => ({}) }));
vi.mock("../../../src/control/store/tenants.ts", () => ({ readPosition: vi.fn() }));
vi.mock("../../../src/control/store/deletion.ts", () => ({
  markDeleting: async () => ({ keys: {}, revision: 4 }),
  deleteTenant: async () => {},
}));
vi.mock("../../../src/control/deletion/steps.ts", async (original) => {
  const steps = await original();
  return { ...steps, STEPS: { head: steps.STEPS.head } };
});

const DAY = 86_400_000;

beforeEach(() => {
  vi.useFakeTimers();
  vi.stubGlobal("scheduler", { wait: async (ms) => vi.setSystemTime(Date.now() + ms) });
  vi.mocked(readPosition).mockReset();
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

async function deleted({ inDoubt, timesOut = false }) {
  const kept = new Map();
  const kv = {
    get: (key) => structuredClone(kept.get(key)),
    put: (key, value) => kept.set(key, structuredClone(value)),
    delete: (key) => kept.delete(key),
    list: () => kept.entries(),
  };
  const world = { alarm: undefined, head: undefined, publishes: false };
  const setAlarm = async (at) => void Object.assign(world, { alarm: at });
  const storage = { ...openSqlite(), kv, setAlarm };
  const put = vi.fn(async (_key, json) => void Object.assign(world, { head: JSON.parse(json) }));
  if (timesOut) put.mockRejectedValueOnce(new Error("timed out"));
  const ledger = new Ledger(storage.sql);
  ledger.update({ tenant: "acme", headWriteAt: Date.now(), doubtedAt: inDoubt ? Date.now() : undefined });
  const deletion = new Deletion(storage, { SNAPSHOTS: { put } }, () => []);

  async function pass(ms) {
    const end = Date.now() + ms;
    while (world.alarm <= end && !world.publishes) {
      vi.setSystemTime(Math.max(world.alarm, Date.now()));
      world.alarm = undefined;
      world.publishes = !(await deletion.run());
    }
    vi.setSystemTime(end);
  }
  function announce() {
    vi.mocked(readPosition).mockResolvedValue({ sequence: 1, version: 1 });
    ledger.update({ tenant: "acme" });
    world.alarm = Date.now();
  }
  await deletion.begin("acme");
  await pass(5000);
  return { world, put, ledger, pass, announce };
}

test("a tombstone is written once if no earlier head is in doubt", async () => {
  const { world, put } = await deleted({ inDoubt: false });
  expect([put.mock.calls.length, world.alarm]).toEqual([1, undefined]);
});

test("a head that lands on top of the tombstone is written over, and the rewrites end", async () => {
  const { world, put, pass } = await deleted({ inDoubt: true });
  const tombstone = world.head;
  for (const wait of [30_000, 3_600_000]) {
    world.head = { revision: 4 };
    await pass(wait);
    expect(world.head).toEqual(tombstone);
  }
  await pass(8 * DAY);
  expect(world.alarm).toBeUndefined();
  expect(put.mock.calls.length).toBeLessThan(20);
});

test("a rewrite that fails is tried again", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const { world, put, pass } = await deleted({ inDoubt: true });
  world.head = { revision: 4 };
  put.mockRejectedValueOnce(new Error("timed out"));
  await pass(60_000);
  expect(world.head).toMatchObject({ revision: 5 });
});

test("a tombstone that KV did not acknowledge leaves a later tenant's head in doubt", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const { world, ledger, pass, announce } = await deleted({ inDoubt: false, timesOut: true });
  announce();
  await pass(1000);
  expect([world.publishes, ledger.state.doubtedAt]).toEqual([true, expect.any(Number)]);
});

test("a tenant that is created during a rewrite is published at once, and takes over the doubt", async () => {
  const { world, put, ledger, pass, announce } = await deleted({ inDoubt: true });
  put.mockImplementationOnce(async () => announce());
  await pass(30_000);
  expect([world.publishes, ledger.state.doubtedAt]).toEqual([true, expect.any(Number)]);

  put.mockClear();
  world.publishes = false;
  await pass(DAY);
  expect(put).not.toHaveBeenCalled();
});
