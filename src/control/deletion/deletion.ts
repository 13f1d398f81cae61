import type { Head, TenantKeys } from "../../contracts/snapshot.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import type { Env } from "../env.ts";
import type { PendingCall } from "../notify/pending-calls.ts";
import type { DeletionProgress } from "../objects.ts";
import { Ledger } from "../publish/ledger.ts";
import { retryDelay, rewriteAt } from "../publish/schedule.ts";
import { connect } from "../store/database.ts";
import { deleteTenant, markDeleting } from "../store/deletion.ts";
import { readPosition } from "../store/tenants.ts";
import { STEPS, TOMBSTONE_SECONDS, writeTombstone } from "./steps.ts";

const JOB = "deletion/job";
const REMAINS = "deletion/remains";

/** When to run again if a run never ends. */
const WATCHDOG_MS = 30_000;
/** KV refuses a second write to a key within this time, and an isolate rereads a head after it. */
const SETTLE_MS = 1000;

interface Job {
  tenant: string;
  /** Set once Postgres has the tenant marked. */
  marked?: { keys: TenantKeys; tombstone: Head };
  /** The names of the `STEPS` that have ended. */
  done: string[];
  /** Runs in a row that failed, and the last reason. */
  failures: number;
  problem?: string;
}

/** All that is kept of a deleted tenant. */
interface Remains {
  /** The tombstone's. No isolate goes back to a lower one, so a later tenant of the name starts above it. */
  revision: number;
  /** Whether no later tenant has been seen yet. */
  isVacant: boolean;
  /** Set if a head write that KV did not acknowledge may yet land on top of the tombstone. */
  rewrite?: { tenant: string; tombstone: Head; until: number };
}

/**
 * Deletes a tenant, in its Publisher's alarm and in place of publication, so that no write to KV overlaps it.
 * Once begun it needs nobody else to finish: all that it knows is in storage, and every step is safe to repeat.
 */
export class Deletion {
  readonly #storage: DurableObjectStorage;
  readonly #env: Env;
  readonly #releaseUpstreams: (tenant: string, keys: TenantKeys) => PendingCall[];

  constructor(
    storage: DurableObjectStorage,
    env: Env,
    releaseUpstreams: (tenant: string, keys: TenantKeys) => PendingCall[],
  ) {
    this.#storage = storage;
    this.#env = env;
    this.#releaseUpstreams = releaseUpstreams;
  }

  get isUnderWay(): boolean {
    return this.#job() !== undefined;
  }

  /** The last revision of an earlier tenant of this name; 0 if there was none. */
  get lastRevision(): number {
    return this.#remains()?.revision ?? 0;
  }

  get progress(): DeletionProgress {
    const job = this.#job();
    if (!job) return { state: "finished" };
    return { state: job.done.includes("head") ? "erasing" : "begun", problem: job.problem };
  }

  async begin(tenant: string): Promise<void> {
    if (!this.isUnderWay) this.#storage.kv.put<Job>(JOB, { tenant, done: [], failures: 0 });
    await this.resume();
  }

  /** Sets the alarm again, which the platform may have dropped, or a running publication put off. */
  async resume(): Promise<void> {
    if (this.isUnderWay) await this.#storage.setAlarm(Date.now());
  }

  /** Does what is due, and sets the alarm. Gives false if the alarm is for publication instead. */
  async run(): Promise<boolean> {
    const job = this.#job();
    if (!job) {
      await this.#rewriteTombstone();
      return this.#isStillVacant();
    }

    await this.#storage.setAlarm(Date.now() + WATCHDOG_MS);
    try {
      await this.#advance(job);
      Object.assign(job, { failures: 0, problem: undefined });
    } catch (error) {
      logFailure("deletion.failed", { tenant: job.tenant, error: messageOf(error) });
      Object.assign(job, { failures: job.failures + 1, problem: messageOf(error) });
    }
    if (this.isUnderWay) this.#storage.kv.put(JOB, job);
    // After the end too, since a new tenant may have been announced by now.
    await this.#storage.setAlarm(Date.now() + (job.failures > 0 ? retryDelay(job.failures) : 0));
    return true;
  }

  async #advance(job: Job): Promise<void> {
    const { kv, sql } = this.#storage;
    const { tenant } = job;
    const env = this.#env;
    const db = connect(env);
    job.marked ??= await this.#mark(tenant);
    if (!job.marked) return void kv.delete(JOB);
    kv.put(JOB, job);

    const { keys, tombstone } = job.marked;
    const signer = { keyring: env.POSTERN_KEYRING, tenant, keys };
    const releaseUpstreams = (): PendingCall[] => this.#releaseUpstreams(tenant, keys);
    for (const [name, step] of Object.entries(STEPS)) {
      if (job.done.includes(name)) continue;
      if ((await step({ env, db, sql, tenant, signer, tombstone, releaseUpstreams })) === false) return;
      job.done.push(name);
      kv.put(JOB, job);
    }

    if (!job.done.includes("storage")) {
      await scheduler.wait(SETTLE_MS);
      job.done.push("storage");
      // Before the name is free, or this would lose the first announcement of a new tenant.
      this.#emptyStorage(job, tombstone);
    }
    await deleteTenant(db, tenant);
    kv.delete(JOB);
  }

  async #mark(tenant: string): Promise<Job["marked"]> {
    const row = await markDeleting(connect(this.#env), tenant);
    if (!row) return undefined;
    const { current, headWriteAt } = new Ledger(this.#storage.sql).state;
    await scheduler.wait(Math.max(0, headWriteAt + SETTLE_MS - Date.now()));
    const revision = Math.max(row.revision, current?.revision ?? 0, this.lastRevision) + 1;
    const tombstone = { format: 1, revision, leaseExpiresAt: 0, manifest: "", deletedAt: Date.now() };
    return { keys: row.keys, tombstone };
  }

  /** Empties every table and key, whoever made it. `deleteAll` could not keep the rest in the same transaction. */
  #emptyStorage(job: Job, tombstone: Head): void {
    const { kv, sql } = this.#storage;
    const ledger = new Ledger(sql);
    const { doubtedAt, headWriteAt } = ledger.state;
    const remains: Remains = { revision: tombstone.revision, isVacant: true };
    const query = "select name from sqlite_master where type = 'table'";
    const tables = Array.from(sql.exec<{ name: string }>(query), ({ name }) => name);
    this.#storage.transactionSync(() => {
      for (const name of tables) if (!/^(?:_|sqlite_)/.test(name)) sql.exec(`delete from "${name}"`);
      for (const [key] of [...kv.list()]) kv.delete(key);
      if (doubtedAt !== undefined) {
        // In the ledger, so that a later tenant's head is written again too.
        ledger.update({ doubtedAt, headWriteAt });
        remains.rewrite = { tenant: job.tenant, tombstone, until: Date.now() + TOMBSTONE_SECONDS * 1000 };
      }
      kv.put(JOB, job);
      kv.put(REMAINS, remains);
    });
  }

  /** Writes the tombstone again when a head would be, if an earlier write is in doubt and the name is still free. */
  async #rewriteTombstone(): Promise<void> {
    const remains = this.#remains();
    if (!remains?.isVacant || !remains.rewrite) return;
    const { tenant, tombstone, until } = remains.rewrite;
    const ledger = new Ledger(this.#storage.sql);
    if (rewriteAt(ledger.state) <= Date.now()) {
      await this.#storage.setAlarm(Date.now() + WATCHDOG_MS);
      await writeTombstone(this.#env, ledger, tenant, tombstone).catch((error) =>
        logFailure("deletion.failed", { tenant, error: messageOf(error) }),
      );
    }
    // This may replace the alarm of an announcement, which `#isStillVacant` then finds, or that of a new deletion.
    const next = this.isUnderWay ? Date.now() : rewriteAt(ledger.state);
    if (this.isUnderWay || next < until) await this.#storage.setAlarm(next);
  }

  /** A poll that ends late still announces its change. Publishing that would fail, and be retried, for ever. */
  async #isStillVacant(): Promise<boolean> {
    const remains = this.#remains();
    if (!remains?.isVacant) return false;
    const { tenant } = new Ledger(this.#storage.sql).state;
    if (!tenant) return true;
    try {
      if (!(await readPosition(connect(this.#env), tenant))) return true;
    } catch (error) {
      logFailure("publish.failed", { tenant, step: "prepare", error: messageOf(error) });
      await this.#storage.setAlarm(Date.now() + WATCHDOG_MS);
      return true;
    }
    this.#storage.kv.put<Remains>(REMAINS, { revision: remains.revision, isVacant: false });
    return false;
  }

  #job(): Job | undefined {
    return this.#storage.kv.get(JOB);
  }

  #remains(): Remains | undefined {
    return this.#storage.kv.get(REMAINS);
  }
}
