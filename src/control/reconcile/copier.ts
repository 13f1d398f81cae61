import { MiB } from "../../platform/limits.ts";
import type { UpstreamKey } from "../store/catalogs.ts";
import type { Fingerprint, PollInputSource, UpstreamRow } from "../store/poll-inputs.ts";
import type { Entries } from "./entries.ts";

/** What one query reads, unless a single upstream is larger. */
const PAGE = { rows: 200, bytes: 2 * MiB };
/** With the sweep's calls, this stays below an invocation's 1,000 operations. */
const PAGES_AT_A_TIME = 100;

function pathOf({ tenant, name }: UpstreamKey): string {
  return `${tenant}/${name}`;
}

function pagesOf(upstreams: Fingerprint[]): Fingerprint[][] {
  const pages: Fingerprint[][] = [];
  let bytes = 0;
  for (const upstream of upstreams) {
    const page = pages.at(-1);
    bytes += upstream.bytes;
    if (page && page.length < PAGE.rows && bytes <= PAGE.bytes) page.push(upstream);
    else {
      pages.push([upstream]);
      bytes = upstream.bytes;
    }
  }
  return pages;
}

/** Brings the Scheduler's entries up to date with Postgres. Calls may overlap. */
export class Copier {
  readonly #entries: Entries;
  readonly #source: PollInputSource;
  readonly #now: () => number;
  #lastRead = 0;

  constructor(entries: Entries, source: PollInputSource, now: () => number) {
    this.#entries = entries;
    this.#source = source;
    this.#now = now;
  }

  /** Copies what has changed in these tenants or, without a list, in all. Gives false if some must wait. */
  async copyTenants(tenants?: string[]): Promise<boolean> {
    const readNumber = this.#nextRead();
    const found = await this.#source.fingerprints(tenants);
    const stale = new Map(found.map((upstream) => [pathOf(upstream), upstream]));
    for (const entry of this.#entries.list(tenants)) {
      const current = stale.get(pathOf(entry));
      if (!current) this.#drop(entry, readNumber);
      else if (current.fingerprint === entry.fingerprint) stale.delete(pathOf(entry));
    }
    const pages = pagesOf([...stale.values()]);
    for (const page of pages.slice(0, PAGES_AT_A_TIME)) await this.copy(page);
    return pages.length <= PAGES_AT_A_TIME;
  }

  /** Copies these upstreams, changed or not, which gives each a new ticket. */
  async copy(upstreams: UpstreamKey[]): Promise<void> {
    const readNumber = this.#nextRead();
    const rows = await this.#source.rows(upstreams);
    const found = new Set(rows.map(({ input }) => pathOf(input)));
    for (const upstream of upstreams) if (!found.has(pathOf(upstream))) this.#drop(upstream, readNumber);
    for (const row of rows) this.#keep(row, readNumber);
  }

  /** Follows the clock, so that it goes on rising after a restart. */
  #nextRead(): number {
    this.#lastRead = Math.max(this.#lastRead + 0.001, this.#now());
    return this.#lastRead;
  }

  #drop(upstream: UpstreamKey, readNumber: number): void {
    const entry = this.#entries.get(upstream);
    if (entry && entry.readNumber < readNumber) this.#entries.delete(entry);
  }

  /** The row's health counts only if a poll or an edit has been written to it since it was last read. */
  #keep({ fingerprint, input, health }: UpstreamRow, readNumber: number): void {
    const { tenant, name, settings } = input;
    const old = this.#entries.get(input);
    if (old && old.readNumber > readNumber) return;
    const copied = { tenant, name, fingerprint, readNumber, connector: settings.connector };
    const isSameRow = old?.health.rowTicket === health.rowTicket;
    if (old && isSameRow && this.#entries.input(old).version === input.version) {
      this.#entries.put({ ...old, ...copied }, input);
    } else if (old && health.state !== "unknown") {
      this.#entries.put(
        { ...old, ...copied, health: { ...health, failedCall: old.health.failedCall } },
        input,
      );
    } else {
      // Its settings or its secret are new. It is due whatever Postgres's clock says, and any poll under way is void.
      const nextPollAt = health.state === "unknown" ? this.#now() : health.nextPollAt;
      this.#entries.put({ ...copied, health: { ...health, nextPollAt }, restUntil: 0 }, input);
    }
  }
}
