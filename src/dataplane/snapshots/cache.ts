import { Cache, parsedBytes } from "../../platform/memory.ts";

export interface Sized<T> {
  value: T;
  /** Roughly the memory that `value` keeps alive. */
  bytes: number;
}

/** A value may have many MiB, so of the requests that miss it together only this many read it. */
const MOST_READERS = 2;
/** The rest poll, since one request's promise cannot wake another. A reader may be dropped, so they take over after this. */
const READ_MS = 1000;
const POLL_MS = 10;

const dependents: Pick<Cache<object>, "clear">[] = [];
let evictions = 0;

/** Moves whenever a snapshot value is dropped. What was put together across a move may hold one, and is not kept. */
export function evictionCount(): number {
  return evictions;
}

/**
 * A cache whose entries refer to snapshot values; declare it at module level. It is emptied whenever one of those
 * is dropped, so it keeps none in memory. A `WeakRef` to each entry would not outlast a garbage collection.
 */
export function dependentCache<Value extends object>(mostBytes: number): Cache<Value> {
  const cache = new Cache<Value>(mostBytes);
  dependents.push(cache);
  return cache;
}

function clearDependents(): void {
  evictions++;
  for (const cache of dependents) cache.clear();
}

/** The snapshot values that an isolate has read, and what it has derived from them. */
export class SnapshotCache {
  readonly #entries: Cache<object>;
  /** By key, when each read that is under way began. */
  readonly #reads = new Map<string, number[]>();

  constructor(mostBytes?: number) {
    this.#entries = new Cache(mostBytes, clearDependents);
  }

  /** Of the requests that miss together, only the first to get its text parses it. */
  async parsed<T, Decoded extends object>(
    key: string,
    read: () => Promise<string>,
    decode: (value: T) => Decoded,
  ): Promise<Decoded> {
    for (;;) {
      const cached = this.get<Decoded>(key);
      if (cached) return cached;
      const others = this.#reads.get(key)?.filter((startedAt) => Date.now() - startedAt < READ_MS) ?? [];
      if (others.length < MOST_READERS) {
        this.#reads.set(key, [...others, Date.now()]);
        return this.#parse(key, await read().finally(() => this.#reads.delete(key)), decode);
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  /** As `parsed`, but all the misses are read together. `read` gives their texts in the same order. */
  async parsedAll<Item, T, Decoded extends object>(
    items: Item[],
    keyOf: (item: Item) => string,
    read: (missing: Item[]) => Promise<string[]>,
    decode: (value: T) => Decoded,
  ): Promise<Decoded[]> {
    const cached = items.map((item) => this.get<Decoded>(keyOf(item)));
    if (!cached.includes(undefined)) return cached as Decoded[];

    const texts = (await read(items.filter((_, index) => !cached[index]))).values();
    return items.map(
      (item, index) => cached[index] ?? this.#parse(keyOf(item), texts.next().value as string, decode),
    );
  }

  built<T extends object>(key: string, build: () => Promise<Sized<T>>): T | Promise<T> {
    return this.get<T>(key) ?? build().then((built) => this.#add(key, built));
  }

  #parse<T, Decoded extends object>(key: string, text: string, decode: (value: T) => Decoded): Decoded {
    return this.get(key) ?? this.#add(key, { value: decode(JSON.parse(text)), bytes: parsedBytes(text) });
  }

  get<T>(key: string): T | undefined {
    return this.#entries.get(key) as T | undefined;
  }

  #add<T extends object>(key: string, { value, bytes }: Sized<T>): T {
    this.#entries.set(key, value, bytes);
    return value;
  }
}
