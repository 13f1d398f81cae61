import type { Endpoint } from "../../admission/identity/endpoint.ts";
import type { StoredUpstreamSession, UpstreamSessionRecord } from "../upstream/record.ts";

/* All that a session keeps across a restart. It holds no token and no upstream credential. */

export interface SessionRecord {
  endpoint: Endpoint;
  /** That of the tenant's keys when the session began. */
  epoch?: number;
  /** Milliseconds since the epoch. It lags, so that not every request costs a write. */
  usedAt: number;
  /** What a 2025 client declared at `initialize`, as JSON text so that no digit is lost. */
  client?: string;
  /** The names of the object that counts this session, and of this one. */
  seat?: { register: string; session: string };
  logLevel?: string;
}

export interface Subscription {
  uri: string;
  upstream: string;
  /** Whether it was made in the client's own session with a 2025 upstream. */
  inSession: boolean;
}

const UPSTREAM_SESSION = "link:";

export class SessionStore {
  readonly #kv: SyncKvStorage;

  constructor(kv: SyncKvStorage) {
    this.#kv = kv;
  }

  record(): SessionRecord | undefined {
    return this.#kv.get("session");
  }

  create(record: SessionRecord): void {
    this.#kv.put("session", record);
  }

  /** Does nothing once the session has ended, so that a late write cannot bring it back. */
  update(changes: Partial<SessionRecord>): void {
    this.#put("session", { ...this.record(), ...changes });
  }

  subscriptions(): Subscription[] {
    return this.#kv.get("subscriptions") ?? [];
  }

  setSubscriptions(subscriptions: Subscription[]): void {
    this.#put("subscriptions", subscriptions);
  }

  /** By key. */
  upstreamSessions(): Map<string, StoredUpstreamSession> {
    const entries = this.#kv.list<StoredUpstreamSession>({ prefix: UPSTREAM_SESSION });
    return new Map(Array.from(entries, ([key, stored]) => [key.slice(UPSTREAM_SESSION.length), stored]));
  }

  upstreamSession(key: string): StoredUpstreamSession | undefined {
    return this.#kv.get(UPSTREAM_SESSION + key);
  }

  setUpstreamSession(key: string, { id: _id, cookies: _cookies, ...stored }: UpstreamSessionRecord): void {
    this.#put(UPSTREAM_SESSION + key, stored);
  }

  deleteUpstreamSession(key: string): void {
    this.#kv.delete(UPSTREAM_SESSION + key);
  }

  #put(key: string, value: unknown): void {
    if (this.record()) this.#kv.put(key, value);
  }
}
