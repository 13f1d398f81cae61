import { nextHour } from "../../contracts/scheduler.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import type { Namespace } from "../../platform/objects.ts";

/** How long after it was expected a write may still commit: it is sent at most twice, for 30 s each. */
const COMMITS_WITHIN_MS = 120_000;

/** Leaves most of an invocation's 1,000 operations to the rest of the cron tick. */
const PUBLISHERS_A_TICK = 200;

/** A tenant's row in the outbox. */
export interface OutboxRow {
  name: string;
  sequence: number;
  unpublished: boolean;
}

export interface SweepOptions {
  sql: SqlStorage;
  now(): number;
  /** Reads these tenants from Postgres or, without a list, all. */
  readOutbox(tenants?: string[]): Promise<OutboxRow[]>;
  /** Reads whatever else is copied from the same tenants. Gives false if it needs another tick to finish. */
  readCopies(tenants?: string[]): Promise<boolean>;
  publishers: Namespace<{
    announce(tenant: string, sequence: number): Promise<void>;
    restoreAlarm(): Promise<void>;
  }>;
}

/** The tenant is read at every tick, up to and including one that begins after `commits_by`. */
type ExpectedWrite = { tenant: string; commits_by: number };

/** The chores that need Postgres, and that all fall due at the top of the hour so that it wakes once for them. */
export type HourlyChore = "sweep" | "retention";

/** `changing`: it may have been written to in the last minutes. `unknown`: there is no such tenant. */
export type TenantActivity = "changing" | "unchanged" | "unknown";

/**
 * Announces the changes whose writer died after the commit. A writer says beforehand that it is about to write,
 * so a tick reads only those tenants, and an idle gateway leaves Postgres asleep. Every tenant is read once an
 * hour, which finds what was written without notice, as by a restore or an earlier release.
 */
export class Sweep {
  readonly #options: SweepOptions;
  readonly #sql: SqlStorage;

  constructor(options: SweepOptions) {
    this.#options = options;
    this.#sql = options.sql;
    this.#sql.exec("create table if not exists tenants (name text primary key, written_at integer not null)");
    this.#sql.exec(
      "create table if not exists expected_writes (tenant text primary key, commits_by integer not null)",
    );
    this.#sql.exec(
      "create table if not exists chores (name text primary key, done_in_hour integer not null)",
    );
  }

  expectWrite(tenant: string): void {
    const now = this.#options.now();
    this.#sql.exec("insert or replace into expected_writes values (?, ?)", tenant, now + COMMITS_WITHIN_MS);
    this.#sql.exec("insert or replace into tenants values (?, ?)", tenant, now);
  }

  /** Whether Postgres may hold a write to the tenant that no tick has read yet. */
  isExpectingWrite(tenant: string): boolean {
    return this.#sql.exec("select 1 from expected_writes where tenant = ?", tenant).toArray().length > 0;
  }

  /** When the tenant was last written to. Undefined while a write may be under way, or if there is no such tenant. */
  unchangedSince(tenant: string): number | undefined {
    if (this.isExpectingWrite(tenant)) return undefined;
    const query = "select written_at from tenants where name = ?";
    return this.#sql.exec<{ written_at: number }>(query, tenant).toArray()[0]?.written_at;
  }

  activityOf(tenant: string): TenantActivity {
    if (this.isExpectingWrite(tenant)) return "changing";
    return this.unchangedSince(tenant) === undefined ? "unknown" : "unchanged";
  }

  isDue(chore: HourlyChore, at: number): boolean {
    const query = "select 1 from chores where name = ? and done_in_hour = ?";
    return this.#sql.exec(query, chore, nextHour(at)).toArray().length === 0;
  }

  markDone(chore: HourlyChore, at: number): void {
    this.#sql.exec("insert or replace into chores values (?, ?)", chore, nextHour(at));
  }

  /** The sweep of the cron tick at this time. What it does not finish stays due, and runs may overlap. */
  async run(at: number): Promise<void> {
    const { readOutbox, readCopies } = this.#options;
    const expected = this.#sql.exec<ExpectedWrite>("select * from expected_writes").toArray();
    const readsAll = this.isDue("sweep", at);
    if (!readsAll && expected.length === 0) return;

    const tenants = readsAll ? undefined : expected.map(({ tenant }) => tenant);
    const outbox = await readOutbox(tenants);
    const [unannounced, isComplete] = await Promise.all([this.#announce(outbox), readCopies(tenants)]);

    if (isComplete) {
      for (const { tenant, commits_by } of expected.filter(({ commits_by }) => commits_by <= at))
        this.#sql.exec("delete from expected_writes where tenant = ? and commits_by = ?", tenant, commits_by);
      if (readsAll) this.markDone("sweep", at);
    }
    for (const tenant of unannounced)
      this.#sql.exec("insert or ignore into expected_writes values (?, ?)", tenant, at);
    this.#noteTenants(outbox, tenants);
  }

  /** Checks that some tenants' Publishers have an alarm, without Postgres. */
  async restoreAlarms(): Promise<void> {
    const query = "select name from tenants order by random() limit ?";
    const tenants = this.#sql.exec<{ name: string }>(query, PUBLISHERS_A_TICK).toArray();
    const { publishers } = this.#options;
    await Promise.all(
      tenants.map(({ name }) => attempt(name, () => publishers.getByName(name).restoreAlarm())),
    );
  }

  /** Gives the tenants whose change is still to be announced. */
  async #announce(outbox: OutboxRow[]): Promise<Set<string>> {
    const waiting = outbox.filter(({ unpublished }) => unpublished);
    const unannounced = new Set(waiting.map(({ name }) => name));
    // From a random place, so that every tenant gets its turn even if some can never be reached.
    const start = waiting.length > PUBLISHERS_A_TICK ? Math.floor(Math.random() * waiting.length) : 0;
    const chosen = [...waiting.slice(start), ...waiting.slice(0, start)].slice(0, PUBLISHERS_A_TICK);
    await Promise.all(
      chosen.map(({ name, sequence }) =>
        attempt(name, async () => {
          await this.#options.publishers.getByName(name).announce(name, sequence);
          unannounced.delete(name);
        }),
      ),
    );
    return unannounced;
  }

  /** Keeps the list of tenants. One that Postgres lacks may be about to be created, so it stays while that is expected. */
  #noteTenants(outbox: OutboxRow[], asked?: string[]): void {
    const found = new Set(outbox.map(({ name }) => name));
    const listed = this.#sql.exec<{ name: string }>("select name from tenants").toArray();
    const known = new Set(listed.map(({ name }) => name));
    for (const name of found.difference(known))
      this.#sql.exec("insert into tenants values (?, ?)", name, this.#options.now());
    for (const name of asked ?? known) {
      if (!found.has(name) && !this.isExpectingWrite(name))
        this.#sql.exec("delete from tenants where name = ?", name);
    }
  }
}

async function attempt(tenant: string, call: () => Promise<void>): Promise<void> {
  try {
    await call();
  } catch (error) {
    logFailure("sweep.failed", { tenant, error: messageOf(error) });
  }
}
