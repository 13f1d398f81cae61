import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { SnapshotReader } from "../../../src/dataplane/snapshots/reader.ts";
import { bindingOver } from "../../support/compilation.ts";

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

const headOf = (revision) => ({ format: 1, revision, leaseExpiresAt: 60_000, manifest: `m${revision}` });
const TOMBSTONE = { format: 1, revision: 1, leaseExpiresAt: 0, manifest: "", deletedAt: 150 };

/** A location whose KV still has `head`, with keys 100. Revision 2 has keys 200, and only the Publisher has that. */
async function lagging(head = headOf(1)) {
  const values = new Map(
    [1, 2].flatMap((revision) => [
      [`acme/value/m${revision}`, JSON.stringify({ tenant: `t${revision}`, servers: [] })],
      [`acme/value/t${revision}`, JSON.stringify({ keys: { id: revision * 100 } })],
    ]),
  );
  const kv = bindingOver((key) => (key === "acme/head" ? JSON.stringify(head) : undefined));
  const fallback = {
    read: async (_tenant, keys) => keys.map((key) => values.get(key)),
    head: vi.fn(async () => headOf(2)),
  };
  const reader = new SnapshotReader({ kv, fallback, now: () => Date.now() });
  const used = await reader.current("acme");
  async function withKeys(...ids) {
    const revisions = Promise.all(ids.map((id) => reader.withKeys("acme", used, id)));
    await vi.runAllTimersAsync();
    return (await revisions).map((revision) => revision?.number);
  }
  return { reader, fallback, used, withKeys };
}

test("requests with newer keys get the Publisher's revision, for one question", async () => {
  const { reader, fallback, withKeys } = await lagging();
  expect(await withKeys(200, 200, 200)).toEqual([2, 2, 2]);
  expect(fallback.head).toHaveBeenCalledTimes(1);
  vi.advanceTimersByTime(5000);
  expect((await reader.current("acme")).number).toBe(2);
});

test("a tombstone is no tenant, until a request brings the keys of a later one", async () => {
  const { used, withKeys } = await lagging(TOMBSTONE);
  expect(used).toBeUndefined();
  expect(await withKeys(100)).toEqual([undefined]);
  expect(await withKeys(200)).toEqual([2]);
});

test("old keys, no keys and unknown tenants never reach the Publisher", async () => {
  const { reader, fallback, withKeys } = await lagging();
  expect(await withKeys(undefined, 50, 100)).toEqual([undefined, undefined, undefined]);
  expect(await reader.withKeys("other", undefined, 200)).toBeUndefined();
  expect(await reader.latest("other")).toBeUndefined();
  expect(fallback.head).not.toHaveBeenCalled();
});

test("keys that do not exist cause a question a second, and do not shut out keys that do", async () => {
  const { fallback, withKeys } = await lagging();
  const times = [];
  fallback.head.mockImplementation(async () => headOf(times.push(Date.now())));
  expect(await withKeys(999, 999)).toEqual([undefined, undefined]);
  expect(await withKeys(200)).toEqual([2]);
  expect(times).toEqual([0, 1000]);
});

test("a Publisher that does not answer leaves the isolate with what it had", async () => {
  const { fallback, withKeys } = await lagging();
  vi.spyOn(console, "error").mockImplementation(() => {});
  fallback.head.mockImplementation(() => new Promise(() => {}));
  expect(await withKeys(200, 200)).toEqual([undefined, undefined]);
});
