import { expect, test, vi } from "vitest";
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

async function publishedServer() {
  const edge = new Edge();
  await edge.publish(inputOf({ a: tools("hi") }));
  const reader = new SnapshotReader({ kv: bindingOver((key) => edge.kv.get(key)) });
  const revision = await reader.current("acme");
  const isCharged = () => revision.holds(revision.server("main").server, readDirectory);

  /** Pushes the server's directory out, while the revision stays. */
  async function evict() {
    await revision.derived("large", async () => ({ value: {}, bytes: 30 * MiB }));
    await reader.current("acme");
    const messages = new Lease("acme");
    messages.takeNow(LARGEST_LEASE);
    messages.close();
    expect(await reader.current("acme")).toBe(revision);
    expect(isCharged()).toBe(false);
  }
  return { revision, isCharged, evict };
}

test("a view of evicted values is not given out again, for a decision to keep outside the budget", async () => {
  const [{ revision, isCharged, evict }, alice] = [await publishedServer(), caller()];
  const view = await viewOf(revision, "main", alice);
  expect(viewOf(revision, "main", alice)).toBe(view);

  await evict();
  const isReused = (await viewOf(revision, "main", alice)) === view;
  expect([isReused, isCharged()]).toEqual([false, true]);
});

test("nor is one whose values were evicted while it was being made", async () => {
  const [{ revision, isCharged, evict }, alice] = [await publishedServer(), caller()];
  vi.spyOn(revision, "principals").mockImplementationOnce(async (...named) => {
    await evict();
    return revision.principals(...named);
  });
  const view = await viewOf(revision, "main", alice);

  const isReused = (await viewOf(revision, "main", alice)) === view;
  expect([isReused, isCharged()]).toEqual([false, true]);
});
