import { MiB } from "../platform/limits.ts";
import { Cache } from "../platform/memory.ts";

type HeaderRecord = Record<string, string>;

interface Shared {
  record: HeaderRecord;
  /** How many headers it has. */
  names: number;
  headers: Headers;
  /** Until then another set does not take its place, or sets that differ each time would each be built twice. */
  keptUntil: number;
}

const KEPT_MS = 10_000;
/** The runtime's tables for one `Headers`. */
const HEADERS_OVERHEAD = 1500;

const shared = new Cache<Shared>(2 * MiB);

/**
 * Headers in the form that `fetch` takes quickest. It copies a `Headers` several times faster than it reads an
 * object, so requests of one `kind` share one while their headers are equal. It must not be modified.
 */
export function sharedHeaders(kind: string, record: HeaderRecord): Headers | HeaderRecord {
  const last = shared.get(kind);
  if (last && isSame(last, record)) return last.headers;
  const now = Date.now();
  if (last && now < last.keptUntil) return record;

  const entries = Object.entries(record);
  const made = { record, names: entries.length, headers: new Headers(record), keptUntil: now + KEPT_MS };
  return shared.set(kind, made, 2 * entries.join().length + HEADERS_OVERHEAD).headers;
}

function isSame({ record, names }: Shared, other: HeaderRecord): boolean {
  let count = 0;
  for (const name in other) {
    if (other[name] !== record[name]) return false;
    count++;
  }
  return count === names;
}
