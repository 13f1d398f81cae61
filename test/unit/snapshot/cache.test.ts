import { expect, test } from "vitest";
import { readDirectory } from "../../../src/dataplane/admission/view/directory.ts";
import { viewOf } from "../../../src/dataplane/admission/view/index.ts";
import { dependentCache, SnapshotCache } from "../../../src/dataplane/snapshots/cache.ts";
import { SnapshotReader } from "../../../src/dataplane/snapshots/reader.ts";
import { MiB } from "../../../src/platform/limits.ts";
import { LARGEST_LEASE, Lease } from "../../../src/platform/memory.ts";
import { bindingOver, caller, Edge, inputOf, tools } from "../../support/compilation.ts";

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

test("a view of evicted values is not given out again, for a decision to keep outside the budget", async () => {
  const edge = new Edge();
  await edge.publish(inputOf({ a: tools("hi") }));
  const reader = new SnapshotReader({ kv: bindingOver((key) => edge.kv.get(key)) });
  const [revision, alice] = [await reader.current("acme"), caller()];
  const isCharged = () => revision.holds(revision.server("main").server, readDirectory);
  const view = await viewOf(revision, "main", alice);
  expect(viewOf(revision, "main", alice)).toBe(view);

  await revision.derived("large", async () => ({ value: {}, bytes: 30 * MiB }));
  await reader.current("acme");
  const messages = new Lease("acme");
  messages.takeNow(LARGEST_LEASE);
  messages.close();
  expect(await reader.current("acme")).toBe(revision);
  expect(isCharged()).toBe(false);

  const isReused = (await viewOf(revision, "main", alice)) === view;
  expect([isReused, isCharged()]).toEqual([false, true]);
});
