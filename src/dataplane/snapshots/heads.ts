import { LRUCache } from "lru-cache";
import { HEAD_CACHE_SECONDS, headKey } from "../../contracts/kv-keys.ts";
import type { Head, StoredHead } from "../../contracts/snapshot.ts";
import { newer } from "../../contracts/snapshot.ts";
import { logFailure, messageOf } from "../../platform/log.ts";

const REREAD_MS = 1000;

const REMEMBERED_UNKNOWN_TENANTS = 1000;

interface KnownHead {
  head: Head;
  askedAt: number;
  answeredAt: number;
}

/** While one request rereads a recent head the others go on with it; after a quiet spell each waits for its own. */
function isFresh({ askedAt, answeredAt }: KnownHead, now: number): boolean {
  return now - askedAt < REREAD_MS && now - answeredAt < 2 * REREAD_MS;
}

/** The newest head of each tenant that this isolate has seen. */
export class Heads {
  /** Never evicted, or the isolate could go back. Only the operator can add a tenant, and an entry is tiny. */
  readonly #known = new Map<string, KnownHead>();
  /** When each name was found to have no head. Anyone can add to it, so it is kept apart and bounded. */
  readonly #unknownTenants = new LRUCache<string, number>({ max: REMEMBERED_UNKNOWN_TENANTS });
  readonly #kv: Pick<KVNamespace, "get">;
  readonly #now: () => number;

  constructor(kv: Pick<KVNamespace, "get">, now: () => number) {
    this.#kv = kv;
    this.#now = now;
  }

  /** The head, if it can be used without asking KV. */
  fresh(tenant: string, now = this.#now()): Head | undefined {
    const entry = this.#known.get(tenant);
    return entry && isFresh(entry, now) ? entry.head : undefined;
  }

  /** Takes a head that came from the Publisher. An old one must not put off the next look at KV. */
  learn(tenant: string, head: Head): void {
    // Of two equal heads, `newer` gives the second.
    if (newer(head, this.known(tenant) ?? null) !== head) return;
    this.#known.set(tenant, { head, askedAt: this.#now(), answeredAt: this.#now() });
  }

  known(tenant: string): Head | undefined {
    return this.#known.get(tenant)?.head;
  }

  /** Throws only if KV fails and no head is known. A known one stands in for as long as its lease allows. */
  async reread(tenant: string): Promise<StoredHead | undefined> {
    const askedAt = this.#now();
    const missedAt = this.#unknownTenants.get(tenant);
    if (missedAt !== undefined && askedAt - missedAt < REREAD_MS) return undefined;

    const entry = this.#known.get(tenant);
    if (entry) entry.askedAt = askedAt;
    const read = await this.#read(tenant);

    // Looked up again, since another request may have seen a newer head meanwhile.
    const head: StoredHead | undefined = newer(this.#known.get(tenant)?.head, read);
    if (head) {
      const { copies: _copies, ...kept } = head;
      this.#known.set(tenant, { head: kept, askedAt, answeredAt: this.#now() });
      this.#unknownTenants.delete(tenant);
    } else {
      this.#unknownTenants.set(tenant, askedAt);
    }
    return head;
  }

  async #read(tenant: string): Promise<StoredHead | null> {
    try {
      const text = await this.#kv.get(headKey(tenant), { cacheTtl: HEAD_CACHE_SECONDS });
      return text === null ? null : JSON.parse(text);
    } catch (error) {
      if (!this.#known.has(tenant)) throw error;
      logFailure("head.unreadable", { tenant, error: messageOf(error) });
      return null;
    }
  }
}
