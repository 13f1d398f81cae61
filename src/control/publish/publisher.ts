import { DurableObject } from "cloudflare:workers";
import type { Head } from "../../contracts/snapshot.ts";
import { Erasures } from "../accounts/erasures.ts";
import { Deletion } from "../deletion/deletion.ts";
import type { Env } from "../env.ts";
import { Followers } from "../notify/followers.ts";
import { type PendingCall, PendingCalls } from "../notify/pending-calls.ts";
import type { DeletionProgress, PublisherObject } from "../objects.ts";
import { connect } from "../store/database.ts";
import { publicationSource } from "../store/publication.ts";
import { WatchAssignments } from "../watch/assignments.ts";
import { watchOrders } from "../watch/orders.ts";
import { type Progress, PublicationEngine } from "./engine.ts";
import type { PublicationSource } from "./source.ts";

/** The only writer of a tenant's keys in KV. There is one per tenant: `PUBLISHER.getByName(tenant)`. */
export class Publisher extends DurableObject<Env> implements PublisherObject {
  readonly #engine = new PublicationEngine({
    storage: this.ctx.storage,
    kv: this.env.SNAPSHOTS,
    now: Date.now,
    sourceFor: (tenant) => this.#sourceFor(tenant),
  });
  readonly #waiters = new Set<() => void>();
  readonly #followers = new Followers(this.ctx.storage.kv, this.env.HUBS);
  readonly #assignments = new WatchAssignments(this.ctx.storage.kv, this.env.WATCHERS);
  readonly #erasures = new Erasures(this.ctx.storage.kv, this.env);
  readonly #pendingCalls = new PendingCalls(() => this.#owed());
  readonly #deletion = new Deletion(this.ctx.storage, this.env, (tenant, keys) => {
    this.#assignments.replace(new Map());
    this.#erasures.follow({ config: { upstreams: {} }, keys });
    return [...this.#assignments.pendingCalls(tenant), ...this.#erasures.pendingCalls(tenant)];
  });

  /** Says that a change has committed. Once this returns, it is either served or the tenant's lease runs out. */
  announce(tenant: string, sequence: number): Promise<void> {
    return this.#engine.announce(tenant, sequence);
  }

  /** Waits for the revision that serves an announced sequence. It gives no revision if the time runs out first. */
  async waitFor(sequence: number, timeoutMs: number): Promise<Progress> {
    await this.#until(() => this.#engine.progress(sequence).revision !== undefined, timeoutMs);
    return this.#engine.progress(sequence);
  }

  /** Begins to delete the tenant, which then needs no other call to finish, and waits for that. */
  async deleteTenant(tenant: string, timeoutMs: number): Promise<DeletionProgress> {
    await this.#deletion.begin(tenant);
    await this.#until(() => !this.#deletion.isUnderWay, timeoutMs);
    return this.#deletion.progress;
  }

  /** Whether a tenant of this name has been deleted, or is being. */
  hasDeleted(): boolean {
    return this.#deletion.isUnderWay || this.#deletion.lastRevision > 0;
  }

  /** Gives a hub the current head, and calls its `refresh` once there is another. */
  follow(shard: number): Head {
    const { written } = this.#engine.state;
    if (this.#deletion.isUnderWay) throw new Error("The tenant is being deleted.");
    if (!written) throw new Error("The tenant's first head is still being written.");
    this.#followers.add(shard, written);
    return written;
  }

  /** Called on each cron tick, which is therefore also when failed calls are tried again. */
  restoreAlarm(): Promise<void> {
    if (this.#deletion.isUnderWay) return this.#deletion.resume();
    this.ctx.waitUntil(this.#pendingCalls.round());
    return this.#engine.restoreAlarm();
  }

  hasChangeAfter(revision: number): boolean {
    return this.#engine.hasChangeAfter(revision);
  }

  head(): Head | undefined {
    return this.#engine.state.written;
  }

  read(keys: string[]): string[] {
    return this.#engine.read(keys);
  }

  override async alarm(): Promise<void> {
    if (!(await this.#deletion.run())) {
      await this.#engine.run();
      await this.#deletion.resume();
    }
    for (const check of this.#waiters) check();
    this.ctx.waitUntil(this.#pendingCalls.round());
  }

  /** Looks again after each alarm, until the time runs out. */
  #until(isDone: () => boolean, timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        this.#waiters.delete(check);
        resolve();
      };
      const check = (): void => {
        if (isDone()) finish();
      };
      const timer = setTimeout(finish, timeoutMs);
      this.#waiters.add(check);
      check();
    });
  }

  /** Every change to a tenant is loaded here, even one that makes no revision, so watchers and erasures follow from that. */
  #sourceFor(tenant: string): PublicationSource {
    const source = publicationSource(connect(this.env), tenant);
    return {
      ...source,
      load: async () => {
        const loaded = await source.load();
        if (loaded) {
          this.#assignments.replace(watchOrders(tenant, loaded.input));
          this.#erasures.follow(loaded.input);
        }
        return loaded && { ...loaded, revision: Math.max(loaded.revision, this.#deletion.lastRevision) };
      },
    };
  }

  #owed(): PendingCall[] {
    if (this.#deletion.isUnderWay) return [];
    const { tenant, written } = this.#engine.state;
    return [
      ...(written ? this.#followers.pendingCalls(tenant, written) : []),
      ...this.#assignments.pendingCalls(tenant),
      ...this.#erasures.pendingCalls(tenant),
    ];
  }
}
