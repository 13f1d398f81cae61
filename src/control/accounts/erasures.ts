import type { TenantKeys } from "../../contracts/snapshot.ts";
import { type UpstreamObjects, upstreamObjectOf } from "../../people/accounts/address.ts";
import type { PendingCall } from "../notify/pending-calls.ts";

const KNOWN = "accounts/upstreams";
/** Followed by an upstream's name. */
const REMOVED = "accounts/removed/";

interface Erasure {
  keys: TenantKeys;
  /** When the upstream was seen to be gone. An account at a later one of its name stays. */
  until: number;
  cursor?: string;
}

interface Bindings {
  UPSTREAM_ACCOUNTS: UpstreamObjects;
  POSTERN_KEYRING: string;
}

/** The Publisher's note of the upstreams that have been removed, and whose accounts have yet to be erased. */
export class Erasures {
  readonly #kv: SyncKvStorage;
  readonly #env: Bindings;

  constructor(kv: SyncKvStorage, env: Bindings) {
    this.#kv = kv;
    this.#env = env;
  }

  /** Any upstream may have had accounts under earlier settings, so every removal counts. */
  follow({ config: { upstreams }, keys }: { config: { upstreams: object }; keys: TenantKeys }): void {
    const known = this.#kv.get<string[]>(KNOWN) ?? [];
    const names = Object.keys(upstreams);
    if (names.join() === known.join()) return;
    for (const name of known) {
      if (!Object.hasOwn(upstreams, name)) this.#kv.put<Erasure>(REMOVED + name, { keys, until: Date.now() });
    }
    this.#kv.put(KNOWN, names);
  }

  pendingCalls(tenant: string): PendingCall[] {
    return Array.from(this.#kv.list<Erasure>({ prefix: REMOVED }), ([entry, erasure]) => {
      const upstream = entry.slice(REMOVED.length);
      return {
        name: `${tenant}/accounts/${upstream}`,
        run: () => this.#eraseSome(tenant, upstream, erasure),
      };
    });
  }

  async #eraseSome(tenant: string, upstream: string, erasure: Erasure): Promise<void> {
    const signer = { keyring: this.#env.POSTERN_KEYRING, tenant, keys: erasure.keys };
    const { object, key } = await upstreamObjectOf(this.#env.UPSTREAM_ACCOUNTS, signer, upstream);
    const cursor = await object.erase(key, upstream, erasure.until, erasure.cursor);
    // It may have been added and removed again meanwhile.
    if (this.#kv.get<Erasure>(REMOVED + upstream)?.until !== erasure.until) return;
    if (cursor === undefined) this.#kv.delete(REMOVED + upstream);
    else this.#kv.put<Erasure>(REMOVED + upstream, { ...erasure, cursor });
  }
}
