import { valueKey } from "../../contracts/kv-keys.ts";
import type { StoredHead } from "../../contracts/snapshot.ts";
import {
  type Fallback,
  FORMAT,
  type Head,
  type Manifest,
  type TenantValue,
} from "../../contracts/snapshot.ts";
import { SnapshotCache } from "./cache.ts";
import { CatchUp } from "./catch-up.ts";
import { Heads } from "./heads.ts";
import { Revision } from "./revision.ts";
import { TextSource } from "./text-source.ts";
import { SnapshotUnavailable, unreadable } from "./unavailable.ts";

export type { Revision };
export { SnapshotUnavailable };

/** No other name is ever published, and a longer one would not fit in a KV key. */
const TENANT_NAME = /^[a-z0-9][a-z0-9-]{0,62}$/;

export interface ReaderOptions {
  kv: Pick<KVNamespace, "get">;
  fallback: Fallback;
  now?: () => number;
  cacheBytes?: number;
}

/** Reads what the Publisher wrote. Make one per isolate: it holds the cache, and never goes back a revision. */
export class SnapshotReader {
  readonly #texts: TextSource;
  readonly #now: () => number;
  readonly #heads: Heads;
  readonly #catchUp: CatchUp;
  readonly #cache: SnapshotCache;
  #headReads = 0;

  constructor({ kv, fallback, now = Date.now, cacheBytes }: ReaderOptions) {
    this.#texts = new TextSource(kv, fallback);
    this.#now = now;
    this.#heads = new Heads(kv, now);
    this.#catchUp = new CatchUp(this.#heads, fallback, now);
    this.#cache = new SnapshotCache(cacheBytes);
  }

  /** Counts the calls to KV and the Publisher, for requests that last long enough to near their limit. */
  get operations(): number {
    return this.#headReads + this.#texts.operations;
  }

  /** Counts the calls to the Publisher alone, which go through a service binding and have a limit of their own. */
  get fallbacks(): number {
    return this.#texts.fallbacks;
  }

  /** Call it once per request and read everything through the result. Undefined for an unknown tenant. */
  async current(tenant: string): Promise<Revision | undefined> {
    const head: StoredHead | undefined = this.#heads.fresh(tenant) ?? (await this.#rereadHead(tenant));
    if (!head || head.deletedAt) return undefined;

    if (head.format > FORMAT) {
      const message = `The snapshot has format ${head.format}, but this edge Worker reads only up to ${FORMAT}. Deploy the newer edge Worker.`;
      throw new SnapshotUnavailable("newer-format", message);
    }
    const leased = this.#now() < head.leaseExpiresAt;
    if (!leased) throw new SnapshotUnavailable("lease-expired", "The snapshot's lease has expired.");

    const key = `${tenant}/revision/${head.revision}`;
    return this.#cache.get<Revision>(key) ?? this.#load(key, tenant, head);
  }

  async #load(key: string, tenant: string, head: StoredHead): Promise<Revision> {
    const copies = new Map(head.copies);
    const revision = await this.#cache.parsed(
      key,
      async () => copies.get(head.manifest) ?? this.#texts.read(tenant, valueKey(tenant, head.manifest)),
      (manifest: Manifest) => new Revision(tenant, head.revision, manifest, this.#cache, this.#texts),
    );
    const tenantText = copies.get(revision.manifest.tenant);
    if (tenantText !== undefined) await revision.adopt(revision.manifest.tenant, tenantText);
    return revision;
  }

  /** Whether `current` would give this revision again, as far as can be told without I/O. */
  isCurrent({ tenant, number }: Revision, now: number): boolean {
    const head = this.#heads.fresh(tenant, now);
    return head?.revision === number && now < head.leaseExpiresAt;
  }

  /** Serves a head that a hub has passed on, without waiting for KV to bring it here. */
  learn(tenant: string, head: Head): void {
    this.#heads.learn(tenant, head);
  }

  /** As `current`, but at most a second behind the Publisher while that answers. */
  async latest(tenant: string): Promise<Revision | undefined> {
    await this.current(tenant);
    await this.#catchUp.ifDue(tenant);
    return this.current(tenant);
  }

  /**
   * For a request that names keys newer than those of `used`, which `current` gave it. They may be from a
   * rotation, or a new tenant of the name, that KV has yet to bring here. Gives a later revision if there is one.
   */
  async withKeys(tenant: string, used: Revision | undefined, keyId?: number): Promise<Revision | undefined> {
    if (keyId === undefined) return undefined;
    const head = this.#heads.known(tenant);
    const known = used ? (await used.value<TenantValue>(used.manifest.tenant)).keys.id : head?.deletedAt;
    if (keyId <= (known ?? 0)) return undefined;
    const revision = used?.number ?? (head?.deletedAt ? head.revision : 0);
    return (await this.#catchUp.past(tenant, revision)) ? this.current(tenant) : undefined;
  }

  /** Of the newest head that this isolate has seen; 0 if it has seen none. */
  leaseExpiresAt(tenant: string): number {
    return this.#heads.known(tenant)?.leaseExpiresAt ?? 0;
  }

  /** When the tenant was deleted, if the newest head that this isolate has seen is a tombstone. */
  deletedAt(tenant: string): number | undefined {
    return this.#heads.known(tenant)?.deletedAt;
  }

  /** KV alone says whether a tenant exists: asking the Publisher would make a Durable Object for any name. */
  async #rereadHead(tenant: string): Promise<StoredHead | undefined> {
    if (!TENANT_NAME.test(tenant)) return undefined;
    try {
      this.#headReads++;
      return await this.#heads.reread(tenant);
    } catch (error) {
      throw unreadable(error);
    }
  }
}
