import { headKey } from "../../contracts/kv-keys.ts";
import type { Head, StoredHead } from "../../contracts/snapshot.ts";
import { CONNECTIONS, forEachConcurrently } from "../../platform/concurrency.ts";
import { copiesFor } from "./layout.ts";
import { EXPIRY_SECONDS, IDLE_LIFETIME_MS, isWritten, leaseExpiry } from "./schedule.ts";
import { OPERATIONS, type StepContext } from "./step.ts";

/** More at a time would only queue, each holding its value in memory. No operation overlaps a later step. */
function forEachKey(keys: string[], operation: (key: string) => Promise<void>): Promise<void> {
  return forEachConcurrently(keys, CONNECTIONS, operation);
}

/** Writes a batch of the draft's values. The draft becomes current only when KV has all of them. */
export async function upload({ storage, ledger, values, kv }: StepContext): Promise<void> {
  const uploaded: string[] = [];
  try {
    await forEachKey(values.awaitingUpload(OPERATIONS.uploads), async (key) => {
      await kv.put(key, values.read(key) as string);
      uploaded.push(key);
    });
  } finally {
    // Noted together, since each commit to storage holds back the next request to KV until it is durable.
    storage.transactionSync(() => {
      for (const key of uploaded) values.setInKv(key, true);
    });
  }

  const { draft } = ledger.state;
  if (draft && values.awaitingUpload(1).length === 0)
    storage.transactionSync(() => ledger.makeCurrent(draft));
}

/** Points the head at the current revision, with as long a lease as is safe. */
export async function writeHead({ tenant, storage, ledger, values, kv, now }: StepContext): Promise<void> {
  const before = ledger.state;
  const { current } = before;
  if (!current) return;
  const head: Head = {
    format: current.format,
    revision: current.revision,
    leaseExpiresAt: leaseExpiry(current, now(), ledger.staleSince()),
    manifest: current.manifest,
  };
  const stored: StoredHead = { ...head, copies: copiesFor(tenant, head.manifest, (key) => values.read(key)) };

  await ledger.writeHead(() => kv.put(headKey(tenant), JSON.stringify(stored)), now);
  storage.transactionSync(() => {
    ledger.update({ written: head });
    // Whatever must follow a new revision starts here, in the transaction that notes it.
    if (!isWritten(before)) values.retireUnnamed(now());
  });
}

/** Lets go of a batch of the values that no head has named for a day. Steps never overlap, so none is being reused. */
export async function collect({ storage, values, unconfirmed, kv, now }: StepContext): Promise<void> {
  await forEachKey(values.idleSince(now() - IDLE_LIFETIME_MS, OPERATIONS.expiries), async (key) => {
    const wasUnconfirmed = unconfirmed.has(key);
    // A write that seems to fail may have worked. A revision that reuses the value must then write it again.
    values.setInKv(key, false);
    unconfirmed.add(key, now());
    await kv.put(key, values.read(key) as string, { expirationTtl: EXPIRY_SECONDS });
    storage.transactionSync(() => {
      values.remove(key);
      if (!wasUnconfirmed) unconfirmed.clear(key);
    });
  });
}

/** Writes again, without an expiry, the values that were reused while an order to expire them was in doubt. */
export async function repair({ values, unconfirmed, kv, now }: StepContext): Promise<void> {
  await forEachKey(unconfirmed.dueBy(now(), OPERATIONS.repairs), async (key) => {
    if (values.isInKv(key)) await kv.put(key, values.read(key) as string);
    unconfirmed.postpone(key, now());
  });
}
