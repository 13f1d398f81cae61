import { Texts } from "../publish/storage.ts";
import type { UpstreamKey } from "../store/catalogs.ts";
import type { PollInput } from "../store/poll-inputs.ts";
import type { Health } from "../store/scheduler-link.ts";

/** What the Scheduler knows of one upstream. Times are in milliseconds. */
export interface Entry extends UpstreamKey {
  /** Of the row that it was copied from. */
  fingerprint: string;
  /** Orders reads of Postgres by when they began, so that a slow one cannot overwrite a later one. */
  readNumber: number;
  connector?: string;
  health: Health;
  /** The right to poll it, while a poll is queued or running. */
  claim?: { id: string; until: number };
  /** When the latest poll began, until it has ended. */
  pollingSince?: number;
  /** Who wants a poll before the next one is due. */
  wantedBy?: "calls" | "connector";
  /** Calls cause no poll before this time. */
  restUntil: number;
}

function inputKey({ tenant, name }: UpstreamKey): string {
  return `${tenant}/${name}`;
}

/** The Scheduler's entries in SQLite, indexed by when each needs a poll. */
export class Entries {
  readonly #sql: SqlStorage;
  readonly #inputs: Texts;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
    this.#inputs = new Texts(sql);
    sql.exec(`create table if not exists upstreams (
      tenant text not null, name text not null, json text not null,
      due_at integer not null, claimed_until integer not null, wanted_at integer,
      primary key (tenant, name)) without rowid`);
    sql.exec("create index if not exists upstreams_due on upstreams (due_at)");
    sql.exec(
      "create index if not exists upstreams_wanted on upstreams (wanted_at) where wanted_at is not null",
    );
  }

  get({ tenant, name }: UpstreamKey): Entry | undefined {
    return this.#select("where tenant = ? and name = ?", tenant, name)[0];
  }

  /** Of these tenants or, without a list, of all. */
  list(tenants?: string[]): Entry[] {
    return tenants?.flatMap((tenant) => this.#select("where tenant = ?", tenant)) ?? this.#select("");
  }

  /** Those that are due by `at` and have no claim `now`, longest due first. */
  due(at: number, now: number, limit: number, tenant?: string): Entry[] {
    const clause = "where due_at <= ? and claimed_until <= ? and tenant = coalesce(?, tenant)";
    return this.#select(`${clause} order by due_at limit ?`, at, now, tenant ?? null, limit);
  }

  wanted(now: number, limit: number): Entry[] {
    return this.#select("where wanted_at <= ? order by wanted_at limit ?", now, limit);
  }

  nextWantedAt(): number | undefined {
    const query = "select min(wanted_at) as at from upstreams where wanted_at is not null";
    return this.#sql.exec<{ at: number | null }>(query).one().at ?? undefined;
  }

  input(key: UpstreamKey): PollInput {
    return JSON.parse(this.#inputs.get(inputKey(key)) as string);
  }

  put(entry: Entry, input?: PollInput): void {
    const { tenant, name, health, claim, wantedBy, restUntil } = entry;
    const claimedUntil = claim?.until ?? 0;
    const wantedAt = wantedBy ? Math.max(claimedUntil, wantedBy === "calls" ? restUntil : 0) : null;
    const row = [tenant, name, JSON.stringify(entry), health.nextPollAt, claimedUntil, wantedAt];
    this.#sql.exec("insert or replace into upstreams values (?, ?, ?, ?, ?, ?)", ...row);
    if (!input) return;
    this.#inputs.delete(inputKey(entry));
    this.#inputs.add(inputKey(entry), JSON.stringify(input));
  }

  delete(key: UpstreamKey): void {
    this.#sql.exec("delete from upstreams where tenant = ? and name = ?", key.tenant, key.name);
    this.#inputs.delete(inputKey(key));
  }

  #select(clause: string, ...values: SqlStorageValue[]): Entry[] {
    const rows = this.#sql.exec<{ json: string }>(`select json from upstreams ${clause}`, ...values);
    return rows.toArray().map(({ json }) => JSON.parse(json));
  }
}
