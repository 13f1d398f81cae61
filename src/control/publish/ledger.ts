import type { Hash, Head } from "../../contracts/snapshot.ts";
import type { Publication } from "./source.ts";
import { Texts } from "./storage.ts";

/** A revision, and how much of Postgres it reflects. */
export interface PreparedRevision extends Omit<Head, "leaseExpiresAt"> {
  digest: Hash;
  leaseSeconds: number;
  sequence: number;
  /** It was loaded after every announcement up to this one. */
  announcement: number;
}

export interface State {
  tenant: string;
  /** A revision whose values are still on their way to KV. It is always finished, never replaced. */
  draft?: PreparedRevision;
  /** The revision that the head should name. All its values are in KV. */
  current?: PreparedRevision;
  /** The last head that KV acknowledged. */
  written?: Head;
  /** When the last head write ended or, if it never did, began. */
  headWriteAt: number;
  /** The time of the last head write that KV did not acknowledge. It may yet land on top of a newer one. */
  doubtedAt?: number;
  /** Postgres is not loaded again before this time. */
  restUntil?: number;
  /** What `waitFor` reports. */
  served?: { sequence: number; revision: number };
  /** Runs in a row in which a step failed, and the last reason. */
  failures: number;
  problem?: string;
}

const INITIAL: State = { tenant: "", headWriteAt: 0, failures: 0 };

type PublicationId = Pick<Publication, "revision" | "sequence">;

function textKey({ revision, sequence }: PublicationId): string {
  return `publication:${revision}:${sequence}`;
}

/** What the Publisher must remember across a restart: its state, what it was told, and what it owes Postgres. */
export class Ledger {
  readonly #sql: SqlStorage;
  readonly #texts: Texts;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
    this.#texts = new Texts(sql);
    sql.exec("create table if not exists state (id integer primary key, json text not null)");
    sql.exec(
      "create table if not exists announcements (id integer primary key autoincrement, at integer not null)",
    );
    sql.exec(`create table if not exists unrecorded (
      id integer primary key, revision integer not null, sequence integer not null, unique (revision, sequence))`);
  }

  /** Read afresh each time, since an announcement can arrive during any await. */
  get state(): State {
    const [row] = this.#sql.exec<{ json: string }>("select json from state").toArray();
    return row ? JSON.parse(row.json) : INITIAL;
  }

  /** Makes any write to the head's key. It is in doubt until KV answers, and stays so if the Publisher is reset first. */
  async writeHead(write: () => Promise<void>, now: () => number): Promise<void> {
    const { doubtedAt } = this.state;
    this.update({ headWriteAt: now(), doubtedAt: now() });
    try {
      await write();
      this.update({ doubtedAt });
    } finally {
      this.update({ headWriteAt: now() });
    }
  }

  update(changes: Partial<State>): void {
    this.#sql.exec(
      "insert or replace into state values (1, ?)",
      JSON.stringify({ ...this.state, ...changes }),
    );
  }

  announce(at: number): void {
    this.#sql.exec("insert into announcements (at) values (?)", at);
  }

  latestAnnouncement(): number {
    return this.#sql.exec<{ id: number }>("select coalesce(max(id), 0) as id from announcements").one().id;
  }

  /** When the first change that `current` may not reflect was announced. */
  staleSince(): number | undefined {
    const query = "select min(at) as at from announcements";
    return this.#sql.exec<{ at: number | null }>(query).one().at ?? undefined;
  }

  makeCurrent(prepared: PreparedRevision): void {
    this.update({ current: prepared, draft: undefined });
    this.#sql.exec("delete from announcements where id <= ?", prepared.announcement);
  }

  addUnrecorded(publication: Publication): void {
    const { revision, sequence } = publication;
    this.#sql.exec("insert or ignore into unrecorded (revision, sequence) values (?, ?)", revision, sequence);
    this.#texts.delete(textKey(publication));
    this.#texts.add(textKey(publication), JSON.stringify(publication));
  }

  /** Oldest first. */
  unrecorded(): PublicationId[] {
    return this.#sql.exec<PublicationId>("select revision, sequence from unrecorded order by id").toArray();
  }

  publication(id: PublicationId): Publication {
    return JSON.parse(this.#texts.get(textKey(id)) as string);
  }

  markRecorded(id: PublicationId): void {
    this.#sql.exec("delete from unrecorded where revision = ? and sequence = ?", id.revision, id.sequence);
    this.#texts.delete(textKey(id));
  }
}
