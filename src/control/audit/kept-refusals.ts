import type { RefusalRecord } from "../../contracts/refusal-record.ts";
import { addToTally, admit, type Counts, type Quota, tallyKey } from "../../refusals/quota.ts";
import type { Database } from "../store/database.ts";
import { insertRefusals, type KeptRefusal } from "./kinds/refusals.ts";

/** What is recorded for a tenant in an hour. */
const QUOTA: Quota = { strangers: { each: 50, all: 200 }, verified: { each: 100, all: 2000 } };
const RECORDS_PER_INSERT = 500;

/* Prefixes of keys. A record is under `UNSENT` until a collector has taken it, and then under `SENT`. */
const RECORDS = "refusals/records/";
const UNSENT = `${RECORDS}unsent/`;
const SENT = `${RECORDS}sent/`;
const TALLIES = "refusals/tallies/";
const COUNTS = "refusals/counts/";

/** A tenant's refusals that Postgres does not have yet, in a Durable Object's storage. */
export class KeptRefusals {
  readonly #kv: SyncKvStorage;
  readonly #counts: Counts = {
    get: (key) => this.#kv.get<number>(COUNTS + key),
    set: (key, count) => this.#kv.put(COUNTS + key, count),
  };

  constructor(kv: SyncKvStorage) {
    this.#kv = kv;
  }

  get isEmpty(): boolean {
    return this.#records("refusals/", 1).length === 0;
  }

  /** Keeps a record if the quota has room, and otherwise only counts it. */
  keep(record: RefusalRecord): void {
    if (record.omitted === undefined && admit(QUOTA, this.#counts, record)) {
      this.#kv.put(UNSENT + keyOf(record), record);
    } else {
      const key = TALLIES + tallyKey(record);
      this.#kv.put(key, addToTally(this.#kv.get<RefusalRecord>(key), record));
    }
  }

  renewQuota(): void {
    for (const [key] of [...this.#kv.list({ prefix: COUNTS })]) this.#kv.delete(key);
  }

  /** The oldest records that no collector has taken. */
  unsent(limit?: number): RefusalRecord[] {
    return this.#records(UNSENT, limit);
  }

  markSent(records: RefusalRecord[]): void {
    for (const record of records) {
      // It may have been stored while it was being sent.
      if (this.#kv.delete(UNSENT + keyOf(record)))
        this.#kv.put(SENT + keyOf(record), { ...record, exported: true });
    }
  }

  /** Moves everything to Postgres, and gives whether there was anything. Calls may overlap. */
  async store(db: Database, tenant: string): Promise<boolean> {
    // A tally stops growing here, so that an insert which is repeated says the same.
    for (const tally of this.#records(TALLIES)) {
      this.#kv.delete(TALLIES + tallyKey(tally));
      this.#kv.put(UNSENT + keyOf(tally), tally);
    }
    const records = this.#records(RECORDS);
    for (let start = 0; start < records.length; start += RECORDS_PER_INSERT) {
      const some = records.slice(start, start + RECORDS_PER_INSERT);
      await insertRefusals(db, tenant, some);
      for (const key of some.map(keyOf)) for (const prefix of [UNSENT, SENT]) this.#kv.delete(prefix + key);
    }
    return records.length > 0;
  }

  #records(prefix: string, limit?: number): KeptRefusal[] {
    return Array.from(this.#kv.list<KeptRefusal>({ prefix, limit }), ([, record]) => record);
  }
}

function keyOf({ at, id }: RefusalRecord): string {
  return `${at}/${id}`;
}
