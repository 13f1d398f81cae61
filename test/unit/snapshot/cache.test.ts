import { expect, test } from "vitest";
import { dependentCache, SnapshotCache } from "../../../src/dataplane/snapshots/cache.ts";
import { MiB } from "../../../src/platform/limits.ts";
import { LARGEST_LEASE, Lease } from "../../../src/platform/memory.ts";

const add = (cache, key, bytes) => cache.built(key, async () => ({ value: {}, bytes }));

test("what refers to snapshot values is kept until one of them is evicted", async () => {
  const [snapshots, dependent] = [new SnapshotCache(MiB), dependentCache(MiB)];
  const decision = dependent.set("alice", { value: await add(snapshots, "first", 0.4 * MiB) }, 100);
  await add(snapshots, "second", 0.4 * MiB);
  expect(dependent.get("alice")).toBe(decision);

  await add(snapshots, "third", 0.4 * MiB);
  expect([snapshots.get("first"), dependent.get("alice")]).toEqual([undefined, undefined]);
});

test("it also goes when messages push a snapshot value out", async () => {
  const [snapshots, dependent] = [new SnapshotCache(), dependentCache(MiB)];
  dependent.set("alice", { value: await add(snapshots, "large", 30 * MiB) }, 100);
  const messages = new Lease("acme");
  messages.takeNow(LARGEST_LEASE);
  messages.close();
  expect([snapshots.get("large"), dependent.get("alice")]).toEqual([undefined, undefined]);
});
