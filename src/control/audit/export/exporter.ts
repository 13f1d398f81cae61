import type { Destination } from "../../../contracts/snapshot.ts";
import { logFailure, messageOf } from "../../../platform/log.ts";
import type { ExportProgress } from "../../objects.ts";
import { connect, type Database, type DatabaseBindings, isOutage } from "../../store/database.ts";
import type { KeptRefusals } from "../kept-refusals.ts";
import { type CollectorBindings, postLines } from "./collector.ts";
import { readExportEnd } from "./ending.ts";
import { markExported, readBatch } from "./outbox.ts";

const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 5 * 60_000;
/** Bounds one alarm's time and subrequests. What is left gets the next alarm at once. */
const BATCHES_PER_RUN = 10;
/** As many as stay within a batch's bytes when each is as long as it can be. */
const REFUSALS_PER_BATCH = 100;

const STATE = "export/state";
const UNDELIVERED = "export/undelivered";

interface State extends Omit<ExportProgress, "unsent"> {
  /** The outbox needs reading while `wakes` is ahead of `emptyAt`, its value when that was last found empty. */
  wakes: number;
  emptyAt: number;
  /** As Postgres last gave it. Unset if it may have changed since. */
  destination?: Destination;
  /** What last took a batch. Its secrets are sealed here, so it can still be reached once they are deleted. */
  deliveredTo?: Destination;
  failures: number;
}

/** A batch of the outbox, kept so that trying a collector again does not wake Postgres. */
interface Undelivered {
  ids: string[];
  lines: string[];
}

/** Sends a tenant's records to its collector, at least once. It has state only while the tenant has an export. */
export class Exporter {
  readonly #kv: SyncKvStorage;
  readonly #env: CollectorBindings & DatabaseBindings;
  readonly #refusals: KeptRefusals;
  /** Counts calls of `forgetDestination`, so that a run can tell that what it read has gone stale. */
  #generation = 0;

  constructor(kv: SyncKvStorage, env: CollectorBindings & DatabaseBindings, refusals: KeptRefusals) {
    this.#kv = kv;
    this.#env = env;
    this.#refusals = refusals;
  }

  get isOn(): boolean {
    return this.#state !== undefined;
  }

  get progress(): ExportProgress {
    const { deliveredAt, error, retryAt } = this.#state ?? {};
    const unsent = this.#refusals.unsent();
    return { unsent: { count: unsent.length, since: unsent[0]?.at }, deliveredAt, error, retryAt };
  }

  get isFailing(): boolean {
    return this.#state?.error !== undefined;
  }

  /** When `run` next has something to do, if it has. */
  get dueAt(): number | undefined {
    const state = this.#state;
    if (!state) return undefined;
    const hasWork = state.wakes > state.emptyAt || this.#refusals.unsent(1).length > 0;
    return hasWork ? (state.retryAt ?? 0) : undefined;
  }

  /** The outbox has new records. This does not cut short the wait after a failure. */
  wake(): void {
    const state = this.#state ?? { wakes: 0, emptyAt: 0, failures: 0 };
    this.#kv.put<State>(STATE, { ...state, wakes: state.wakes + 1 });
  }

  /** The collector's URL or secrets may have changed, so they are read and tried at once. */
  forgetDestination(): void {
    this.#generation++;
    this.wake();
    this.#kv.delete(UNDELIVERED);
    this.#update({ destination: undefined, retryAt: undefined });
  }

  /** Never throws. Runs must not overlap. */
  async run(tenant: string): Promise<void> {
    const generation = this.#generation;
    const isCurrent = (): boolean => generation === this.#generation && this.isOn;
    try {
      for (let round = 0; round < BATCHES_PER_RUN && this.dueAt !== undefined && isCurrent(); round++) {
        await this.#sendOutbox(tenant, isCurrent);
        await this.#sendRefusals(tenant);
        this.#update({ failures: 0, error: undefined, retryAt: undefined });
      }
    } catch (cause) {
      logFailure("audit.export_failed", { tenant, error: messageOf(cause) });
      if (!isCurrent()) return;
      const failures = this.#state?.failures ?? 0;
      const retryAt = Date.now() + Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS);
      const error = isOutage(cause) ? "The database is unavailable" : messageOf(cause);
      this.#update({ failures: failures + 1, error, retryAt });
    }
  }

  async #sendOutbox(tenant: string, isCurrent: () => boolean): Promise<void> {
    const state = this.#state;
    if (!state || state.wakes === state.emptyAt) return;
    const db = connect(this.#env);
    let { destination } = state;
    let batch = this.#kv.get<Undelivered>(UNDELIVERED);
    if (!batch || !destination) {
      // Refusals from before a destination go by way of Postgres, which drops those of an earlier tenant of this name.
      if (!destination) await this.#refusals.store(db, tenant);
      const read = await readBatch(db, tenant);
      await this.#announceEnd(db, tenant, read.destination);
      if (!isCurrent()) return;
      destination = read.destination;
      if (!destination) return void this.#kv.delete(STATE);
      this.#update({ destination });
      if (read.ids.length === 0) return this.#update({ emptyAt: state.wakes });
      batch = { ids: read.ids, lines: read.entries.map((entry) => JSON.stringify({ tenant, ...entry })) };
      this.#kv.put(UNDELIVERED, batch);
    }

    if (batch.lines.length > 0) {
      await this.#post(tenant, destination, batch.lines);
      // If Postgres fails next, only that is tried again.
      if (isCurrent()) this.#kv.put<Undelivered>(UNDELIVERED, { ids: batch.ids, lines: [] });
    }
    await markExported(db, tenant, batch.ids);
    this.#kv.delete(UNDELIVERED);
  }

  /** Tells a collector that has been replaced or removed. It is tried once, since it may be gone for good. */
  async #announceEnd(db: Database, tenant: string, successor: Destination | undefined): Promise<void> {
    const former = this.#state?.deliveredTo;
    if (!former || former.url === successor?.url) return;
    const entry = await readExportEnd(db, tenant);
    try {
      if (entry) await postLines(this.#env, tenant, former, [JSON.stringify({ tenant, ...entry })]);
    } catch (cause) {
      logFailure("audit.export_end_unsent", { tenant, error: messageOf(cause) });
    }
    this.#update({ deliveredTo: undefined });
  }

  /** Refusals reach Postgres late, so they go to the collector from where they are kept. */
  async #sendRefusals(tenant: string): Promise<void> {
    const destination = this.#state?.destination;
    const records = this.#refusals.unsent(REFUSALS_PER_BATCH);
    if (!destination || records.length === 0) return;
    const lines = records.map((record) => JSON.stringify({ tenant, ...record, at: new Date(record.at) }));
    await this.#post(tenant, destination, lines);
    this.#refusals.markSent(records);
  }

  async #post(tenant: string, destination: Destination, lines: string[]): Promise<void> {
    await postLines(this.#env, tenant, destination, lines);
    this.#update({ deliveredAt: Date.now(), deliveredTo: destination });
  }

  get #state(): State | undefined {
    return this.#kv.get<State>(STATE);
  }

  /** Does nothing once the export has ended. */
  #update(changes: Partial<State>): void {
    const state = this.#state;
    if (state) this.#kv.put<State>(STATE, { ...state, ...changes });
  }
}
