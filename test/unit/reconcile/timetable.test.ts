import { expect, test } from "vitest";
import { Copier } from "../../../src/control/reconcile/copier.ts";
import { Entries } from "../../../src/control/reconcile/entries.ts";
import { Timetable } from "../../../src/control/reconcile/timetable.ts";
import { openSqlite } from "../../simulation/sqlite.ts";

const UP = { tenant: "acme", name: "up" };
const GOOD = { waitSeconds: 270, written: false };
const BAD = { ...GOOD, error: "Down." };

function rowOf(rowTicket, state = "up", name = "up") {
  const health = { rowTicket, state, error: null, failures: 0, checkedAt: 0, nextPollAt: 0 };
  return {
    fingerprint: rowTicket,
    input: { ...UP, name, version: 1, settings: {}, ticket: rowTicket },
    health,
  };
}

async function setUp() {
  const world = { now: 1_000_000, rows: [rowOf("1")], reads: 0 };
  const source = {
    fingerprints: async () =>
      world.rows.map(({ fingerprint, input }) => ({ ...input, fingerprint, bytes: 1 })),
    rows: async (keys) => {
      world.reads++;
      return world.rows.filter(({ input }) => keys.some(({ name }) => name === input.name));
    },
  };
  const entries = new Entries(openSqlite().sql);
  const copier = new Copier(entries, source, () => world.now);
  await copier.copyTenants();
  return { world, source, entries, copier, timetable: new Timetable(entries, () => world.now) };
}

/** Lets calls be reported every second for two minutes, and gives the seconds at which polls began. */
function pollsCausedBy({ world, timetable }, report, outcome, pollMs = 0) {
  const start = world.now;
  const seconds = [];
  for (; world.now < start + 120_000; world.now += 1000) {
    report();
    for (const claim of timetable.claimWanted()) {
      const poll = timetable.begin(claim);
      seconds.push((world.now - start) / 1000);
      world.now += pollMs;
      timetable.end(poll, outcome);
    }
  }
  return seconds;
}

test("a message that is delivered twice begins one poll, and a claim whose poll never came lapses", async () => {
  const { world, timetable } = await setUp();
  const [lost] = timetable.claimDue(world.now);
  expect(timetable.claimDue(world.now + 3_600_000)).toEqual([]);

  world.now += 300_000;
  const [claim] = timetable.claimDue(world.now);
  expect([lost, claim, claim].map((order) => timetable.begin(order) !== undefined)).toEqual([
    false,
    true,
    false,
  ]);
});

test("a poll that a later one has overtaken leaves the health alone", async () => {
  const { timetable } = await setUp();
  const [earlier, later] = [timetable.begin(UP), timetable.begin(UP)];
  expect([earlier.overlaps, later.overlaps]).toEqual([false, true]);
  timetable.end(later, GOOD);
  timetable.end(earlier, BAD);
  expect(timetable.healthOf(UP).state).toBe("up");
});

test("failing calls cause a poll at once, and then one every ten seconds", async () => {
  const scene = await setUp();
  const seconds = pollsCausedBy(scene, () => scene.timetable.reportCall(UP, "timed out"), GOOD);
  expect(seconds).toEqual([0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110]);
});

test("slow polls that calls cause take a fifth of the time", async () => {
  const scene = await setUp();
  expect(pollsCausedBy(scene, () => scene.timetable.reportCall(UP, "timed out"), GOOD, 10_000)).toEqual([
    0, 50, 100,
  ]);
});

test("failing calls cause no poll of an upstream that is known to be down", async () => {
  const scene = await setUp();
  expect(pollsCausedBy(scene, () => scene.timetable.reportCall(UP, "timed out"), BAD)).toEqual([0]);
});

test("calls cause no poll while the upstream has asked to be left alone", async () => {
  const scene = await setUp();
  const limited = { ...BAD, retryAfterSeconds: 100 };
  scene.timetable.end(scene.timetable.begin(UP), limited);
  expect(pollsCausedBy(scene, () => scene.timetable.reportCall(UP), limited)).toEqual([100]);
});

test("a good poll ends the rest that the upstream had asked for", async () => {
  const scene = await setUp();
  const { world, timetable } = scene;
  timetable.end(timetable.begin(UP), { ...BAD, retryAfterSeconds: 3600 });
  timetable.end(timetable.begin(UP), GOOD);
  world.now += 10_000;
  expect(pollsCausedBy(scene, () => timetable.reportCall(UP, "timed out"), BAD)).toEqual([0]);
});

test("a failed call is forgotten after five minutes, and one to an unknown upstream stores nothing", async () => {
  const { world, timetable, entries } = await setUp();
  timetable.reportCall(UP, "timed out");
  timetable.reportCall({ tenant: "acme", name: "other" }, "timed out");
  expect(timetable.healthOf(UP).failedCall).toEqual({ at: world.now, error: "timed out" });
  world.now += 300_000;
  expect([timetable.healthOf(UP).failedCall, entries.list().length]).toEqual([undefined, 1]);
});

test("reading Postgres again keeps the newer health, until an edit makes the upstream due afresh", async () => {
  const { world, copier, timetable } = await setUp();
  timetable.end(timetable.begin(UP), BAD);
  await copier.copyTenants();
  expect(world.reads).toBe(1);
  await copier.copy([UP]);
  expect(timetable.healthOf(UP)).toMatchObject({ state: "down", failures: 1 });

  const outdated = timetable.begin(UP);
  world.rows = [rowOf("2", "unknown")];
  await copier.copyTenants(["acme"]);
  timetable.end(outdated, GOOD);
  expect(timetable.healthOf(UP).state).toBe("unknown");
  expect(timetable.claimDue(world.now)).toHaveLength(1);
});

test("a slow read of Postgres does not overwrite a later one", async () => {
  const { source, copier, timetable } = await setUp();
  const slow = Promise.withResolvers();
  source.rows = () => slow.promise;
  const copying = copier.copy([UP]);
  source.rows = async () => [rowOf("3")];
  await copier.copy([UP]);
  slow.resolve([rowOf("2")]);
  await copying;
  expect(timetable.begin(UP).ticket).toBe("3");
});

test("many upstreams are copied in pages, and those that Postgres has lost are dropped", async () => {
  const { world, copier, entries } = await setUp();
  world.rows = Array.from({ length: 450 }, (_, index) => rowOf("1", "up", `u${index}`));
  expect(await copier.copyTenants()).toBe(true);
  expect([world.reads, entries.list().length, entries.get(UP)]).toEqual([4, 450, undefined]);
});
