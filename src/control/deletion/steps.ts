import { hubName, SHARDS } from "../../contracts/hubs.ts";
import { headKey } from "../../contracts/kv-keys.ts";
import { schedulerOf } from "../../contracts/scheduler.ts";
import type { Head } from "../../contracts/snapshot.ts";
import { SealError } from "../../keys/seal.ts";
import type { Signer } from "../../keys/signed.ts";
import { upstreamObjectOf } from "../../people/accounts/address.ts";
import { Approvals } from "../../people/approvals/approvals.ts";
import { personOf } from "../../people/person/address.ts";
import { CONNECTIONS, forEachConcurrently } from "../../platform/concurrency.ts";
import { logFailure } from "../../platform/log.ts";
import { objectName } from "../../upstream/connector/object.ts";
import type { Env } from "../env.ts";
import type { PendingCall } from "../notify/pending-calls.ts";
import { Ledger } from "../publish/ledger.ts";
import { Values } from "../publish/values.ts";
import type { Database } from "../store/database.ts";
import {
  connectorIndex,
  deleteAuditExport,
  deleteHistory,
  type ObjectIndex,
  peopleIndex,
  upstreamIndex,
} from "../store/deletion.ts";

/*
 * All that a tenant has outside its Publisher's storage and its row in Postgres, in the order in which it is erased.
 * Whatever else comes to keep state for a tenant needs a step here.
 *
 * The edge Worker's objects have none, since the control Worker cannot reach them. They are named for the
 * tenant's epoch, so no later tenant finds them, and each erases itself.
 */

/** These keep a run, which may end one batch of each step, below an invocation's 1,000 operations. */
const OBJECTS_AT_A_TIME = 100;
const VALUES_AT_A_TIME = 400;

/** Far longer than any lease, so an isolate that knew the tenant still finds the tombstone. */
export const TOMBSTONE_SECONDS = 7 * 86_400;

export interface StepContext {
  env: Env;
  db: Database;
  sql: SqlStorage;
  tenant: string;
  signer: Signer;
  tombstone: Head;
  /** What the Publisher owes other objects once the tenant has no upstreams. */
  releaseUpstreams(): PendingCall[];
}

/** Gives false if there is more to do. A step may be cut off at any await, and is then taken again. */
type Step = (context: StepContext) => Promise<boolean | undefined>;

/** Like any head, one that KV does not acknowledge may land later, even on a new tenant's. So the ledger notes it. */
export function writeTombstone(env: Env, ledger: Ledger, tenant: string, tombstone: Head): Promise<void> {
  const options = { expirationTtl: TOMBSTONE_SECONDS };
  return ledger.writeHead(
    () => env.SNAPSHOTS.put(headKey(tenant), JSON.stringify(tombstone), options),
    Date.now,
  );
}

export const STEPS: Record<string, Step> = {
  async head({ env, sql, tenant, tombstone }) {
    await writeTombstone(env, new Ledger(sql), tenant, tombstone);
  },

  async streams({ env, tenant, tombstone }) {
    const hubs = Array.from({ length: SHARDS }, (_, shard) => env.HUBS.getByName(hubName(tenant, shard)));
    await forEachConcurrently(hubs, CONNECTIONS, (hub) => hub.close(tombstone));
  },

  connectors: ({ env, db, tenant }) =>
    eraseSome(connectorIndex(db, tenant), (name) =>
      env.CONNECTORS.getByName(objectName(tenant, name)).erase(),
    ),

  /** Stops the watchers, and has the accounts revoked, as when an admin removes every upstream. */
  async release({ tenant, releaseUpstreams }) {
    let isDone = true;
    await forEachConcurrently(releaseUpstreams().slice(0, OBJECTS_AT_A_TIME), CONNECTIONS, (call) =>
      unlessUnreadable(tenant, async () => {
        await call.run();
        isDone = false;
      }),
    );
    return isDone;
  },

  upstreams: ({ env, db, tenant, signer }) =>
    eraseSome(upstreamIndex(db, tenant), (name) =>
      unlessUnreadable(tenant, async () => {
        const { object, key } = await upstreamObjectOf(env.UPSTREAM_ACCOUNTS, signer, name);
        await object.eraseAll(key);
      }),
    ),

  /** The Scheduler reads the tenant again, and drops its copies of the upstreams that are gone. */
  async polls({ env, tenant }) {
    await schedulerOf(env).queuePolls(tenant, []);
  },

  people: ({ env, db, tenant, signer }) =>
    eraseSome(peopleIndex(db, tenant), (subject) =>
      unlessUnreadable(tenant, async () => {
        const { object, owner } = await personOf(env.PEOPLE, signer, JSON.parse(subject));
        await object.eraseAll(owner);
      }),
    ),

  async approvals({ env, tenant, signer }) {
    await unlessUnreadable(tenant, async () => (await Approvals.of(env.APPROVALS, signer)).erase());
  },

  /** The Publisher's own list is used, since KV's lags. */
  async values({ env, sql }) {
    const values = new Values(sql);
    const keys = values.some(VALUES_AT_A_TIME);
    await forEachConcurrently(keys, CONNECTIONS, (key) => env.SNAPSHOTS.delete(key));
    for (const key of keys) values.remove(key);
    return keys.length < VALUES_AT_A_TIME;
  },

  history: ({ db, tenant }) => deleteHistory(db, tenant),

  async audit({ env, db, tenant }) {
    await deleteAuditExport(db, tenant);
    await env.AUDIT_RELAYS.getByName(tenant).erase();
  },
};

async function eraseSome(index: ObjectIndex, erase: (name: string) => Promise<void>): Promise<boolean> {
  const names = await index.some(OBJECTS_AT_A_TIME);
  await forEachConcurrently(names, CONNECTIONS, erase);
  if (names.length > 0) await index.remove(names);
  return names.length < OBJECTS_AT_A_TIME;
}

/** Without the keyring's key such an object can be neither named nor read, which must not hold up the deletion. */
async function unlessUnreadable(tenant: string, erase: () => Promise<void>): Promise<void> {
  try {
    await erase();
  } catch (error) {
    if (!(error instanceof SealError)) throw error;
    logFailure("deletion.skipped", { tenant, error: error.message });
  }
}
