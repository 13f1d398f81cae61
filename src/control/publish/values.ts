import { utf8Length } from "../../platform/byte-string.ts";
import { Texts } from "./storage.ts";

const KV_VALUE_BYTES = 25 * 1024 * 1024;

/** A value that KV will never take must not enter a draft, or no later change could be published. */
function refuseOversize(key: string, text: string): void {
  if (text.length * 3 <= KV_VALUE_BYTES) return;
  const bytes = utf8Length(text);
  if (bytes > KV_VALUE_BYTES) {
    throw new Error(
      `The value ${key} has ${bytes} bytes, past KV's limit of 25 MiB. Expose less in one server.`,
    );
  }
}

/**
 * The Publisher's own copy of every immutable value, and where each stands:
 * `named` by the newest revision, known to be `in_kv`, and `idle_since` the last head that named it was replaced.
 */
export class Values {
  readonly #sql: SqlStorage;
  readonly #texts: Texts;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
    this.#texts = new Texts(sql);
    sql.exec(`create table if not exists entries (
      key text primary key, named integer not null, in_kv integer not null, idle_since integer) without rowid`);
    sql.exec("create index if not exists entries_by_use on entries (named, in_kv)");
    sql.exec(
      "create index if not exists entries_by_age on entries (idle_since) where idle_since is not null",
    );
  }

  has(key: string): boolean {
    return this.#keys("select key from entries where key = ?", key).length > 0;
  }

  read(key: string): string | undefined {
    return this.has(key) ? this.#texts.get(key) : undefined;
  }

  /** The value starts idle, so that it is collected if no revision ever names it. */
  add(key: string, text: string, now: number): void {
    if (this.has(key)) return;
    refuseOversize(key, text);
    this.#sql.exec("insert into entries values (?, 0, 0, ?)", key, now);
    this.#texts.add(key, text);
  }

  /** Makes `keys` the values of the newest revision, touching only the rows that differ. */
  name(keys: Set<string>): void {
    const before = new Set(this.#keys("select key from entries where named = 1"));
    for (const key of keys) {
      if (!before.has(key))
        this.#sql.exec("update entries set named = 1, idle_since = null where key = ?", key);
    }
    for (const key of before) {
      if (!keys.has(key)) this.#sql.exec("update entries set named = 0 where key = ?", key);
    }
  }

  /** Call it once KV has a head for the newest revision: only then has the one before stopped being used. */
  retireUnnamed(now: number): void {
    this.#sql.exec("update entries set idle_since = ? where named = 0 and idle_since is null", now);
  }

  awaitingUpload(limit: number): string[] {
    return this.#keys("select key from entries where named = 1 and in_kv = 0 limit ?", limit);
  }

  /** Any of the keys, wherever they stand. */
  some(limit: number): string[] {
    return this.#keys("select key from entries limit ?", limit);
  }

  isInKv(key: string): boolean {
    return this.#keys("select key from entries where key = ? and in_kv = 1", key).length > 0;
  }

  setInKv(key: string, inKv: boolean): void {
    this.#sql.exec("update entries set in_kv = ? where key = ?", Number(inKv), key);
  }

  idleSince(time: number, limit: number): string[] {
    return this.#keys("select key from entries where idle_since <= ? limit ?", time, limit);
  }

  longestIdleSince(): number | undefined {
    const query = "select min(idle_since) as time from entries where idle_since is not null";
    return this.#sql.exec<{ time: number | null }>(query).one().time ?? undefined;
  }

  remove(key: string): void {
    this.#sql.exec("delete from entries where key = ?", key);
    this.#texts.delete(key);
  }

  #keys(query: string, ...bindings: (string | number)[]): string[] {
    return Array.from(this.#sql.exec<{ key: string }>(query, ...bindings), (row) => row.key);
  }
}
