import { expect, test } from "vitest";
import { simulate, simulateMany } from "./simulation.ts";

const isHead = (key) => key.endsWith("/head");

test("every invariant holds for 300 seeds, and for as many more as it takes to meet each hard case", async () => {
  const tally = await simulateMany(300);

  const hardCases = [
    "fallbackRead",
    "lease-expired",
    "kvRefuses",
    "kvWritesLate",
    "kvReplicaLags",
    "resetBeforeStep",
    "resetAfterStep",
    "alarmRepeats",
    "moreThanSixFailedRuns",
    "recordFails",
    "writeUnacknowledged",
    "writerDies",
    "commitLandsLate",
    "schedulerLosesAnswer",
    "valueCollected",
    "expiryLandedLate",
    "expiryHitValueInUse",
  ];
  const unmet = () => hardCases.filter((name) => !tally[name]);
  for (let seed = 301; seed <= 1500 && unmet().length > 0; seed++)
    Object.assign(tally, await simulateMany(1, { from: seed }));
  expect(unmet()).toEqual([]);
}, 300_000);

test("a seed repeats exactly", async () => {
  expect(await simulate(7)).toEqual(await simulate(7));
});

test("writing the head first trips the simulation, which names the seed", async () => {
  const headFirst = (kv) => {
    const held = [];
    return {
      async put(key, text, options) {
        if (!isHead(key)) return void held.push([key, text, options]);
        await kv.put(key, text, options);
        for (const value of held.splice(0)) await kv.put(...value);
      },
    };
  };

  await expect(simulateMany(20, { sabotage: { kv: headFirst } })).rejects.toThrow(
    /^Seed \d+: A head was written before its value/,
  );
});

test("a lease that outlasts a waiting change trips the simulation", async () => {
  const longerLease = (kv) => ({
    put(key, text, options) {
      if (!isHead(key)) return kv.put(key, text, options);
      const head = JSON.parse(text);
      return kv.put(key, JSON.stringify({ ...head, leaseExpiresAt: head.leaseExpiresAt + 120_000 }));
    },
  });

  await expect(simulateMany(300, { sabotage: { kv: longerLease } })).rejects.toThrow(
    "A change was not in force a whole lease after",
  );
});

test("collecting the last manifest as soon as it is replaced trips the simulation", async () => {
  const eagerCollection = (kv) => {
    let last = "";
    return {
      async put(key, text, options) {
        await kv.put(key, text, options);
        if (!isHead(key)) return;
        const { manifest } = JSON.parse(text);
        if (last && last !== manifest)
          await kv.put(key.replace(/head$/, `value/${last}`), "{}", { expirationTtl: 60 });
        last = manifest;
      },
    };
  };

  await expect(simulateMany(20, { sabotage: { kv: eagerCollection } })).rejects.toThrow(
    "A value in use was collected",
  );
});

test("leaving a late order to expire in place trips the simulation", async () => {
  const noRepair = (kv) => {
    const confirmed = new Set();
    return {
      async put(key, text, options) {
        if (options) confirmed.delete(key);
        if (confirmed.has(key)) return;
        await kv.put(key, text, options);
        if (!options && !isHead(key)) confirmed.add(key);
      },
    };
  };

  // The case is rare. Seed 410 meets it, and the search goes on if the simulation changes.
  await expect(simulateMany(1500, { from: 410, sabotage: { kv: noRepair } })).rejects.toThrow(
    /A value in use (expired|was left to expire)/,
  );
}, 600_000);

/** Has the sweep's storage pass over the statements that begin so. */
const ignoring = (start) => (options) => ({
  ...options,
  sql: { exec: (query, ...values) => query.startsWith(start) || options.sql.exec(query, ...values) },
});

test("forgetting that a write is expected trips the simulation", async () => {
  const sweep = ignoring("insert or replace into expected_writes");
  await expect(simulateMany(100, { sabotage: { sweep } })).rejects.toThrow(
    /A change is never served|The outbox was never cleared/,
  );
});

test("no longer expecting a write while it may still commit trips the simulation", async () => {
  const sweep = (options) => ({ ...options, now: () => options.now() - 120_000 });
  await expect(simulateMany(300, { sabotage: { sweep } })).rejects.toThrow(
    /A change is never served|The outbox was never cleared/,
  );
});

test("expecting a write for ever trips the simulation", async () => {
  const sweep = ignoring("delete from expected_writes");
  await expect(simulateMany(5, { sabotage: { sweep } })).rejects.toThrow(
    "An idle gateway kept Postgres awake",
  );
});
