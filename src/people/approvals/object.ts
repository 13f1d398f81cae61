import { DurableObject } from "cloudflare:workers";
import type { Principal, Sealed } from "../../contracts/snapshot.ts";
import { CONNECTIONS, forEachConcurrently } from "../../platform/concurrency.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import { type Claim, Ledger, type Listing, type NewRequest, type StoredRequest } from "./ledger.ts";
import { postNotice } from "./notice.ts";

const RETRY_MS = { least: 1000, most: 600_000 };
const TASKS_AN_ALARM = 30;

/** A decision as the audit log has it. */
export interface DecisionRecord {
  /** Makes a repeated write one row. */
  id: string;
  approval: string;
  approve: boolean;
  /** `operator` or `sub:SUBJECT`. */
  actor: string;
  tokenId?: string;
  at: number;
}

/** What is still to be sent. It is stored in one transaction with its cause, so a restart loses neither. */
type Task = { tenant: string; approval: string; dueAt: number; failures: number } & (
  | { notice: Sealed }
  | { record: DecisionRecord }
);

/** One tenant's held calls. Being in one place, an approval can be used exactly once. */
export abstract class ApprovalsObject<
  Env extends { POSTERN_KEYRING: string } = { POSTERN_KEYRING: string },
> extends DurableObject<Env> {
  #tables: Ledger | undefined;

  /** Made at first use, so that an erased object stays empty. */
  get #ledger(): Ledger {
    this.#tables ??= new Ledger(this.ctx.storage.sql);
    return this.#tables;
  }

  /** Writes a decision to the audit log. It must be safe to repeat. */
  protected abstract audit(tenant: string, record: DecisionRecord): Promise<void>;

  /** A request's `notice` is posted only if the request is new. */
  async claim(tenant: string, wanted: (NewRequest & { notice?: Sealed })[], round?: string): Promise<Claim> {
    const claim = this.#ledger.claim(
      wanted.map(({ notice: _, ...request }) => request),
      round,
    );
    const added = wanted.filter(({ id }) => this.#ledger.get(id));
    for (const { id, notice } of added) {
      if (notice) this.#queue(`notice:${id}`, { tenant, approval: id, dueAt: 0, failures: 0, notice });
    }
    if (added.length > 0) await this.#wake();
    return claim;
  }

  restore(ids: string[], round?: string): void {
    this.#ledger.restore(ids, round);
  }

  /** Tells whether the request was pending. */
  async decide(tenant: string, record: DecisionRecord, decision: Sealed): Promise<boolean> {
    const { approval, approve } = record;
    if (!this.#ledger.decide(approval, approve ? "approved" : "denied", decision)) return false;
    this.#queue(`record:${approval}`, { tenant, approval, dueAt: 0, failures: 0, record });
    await this.#wake();
    return true;
  }

  find(id: string): StoredRequest | undefined {
    return this.#ledger.get(id);
  }

  list(listing: Listing): StoredRequest[] {
    return this.#ledger.list(listing);
  }

  pendingFor(caller: string, principals: Principal[], limit: number): StoredRequest[] {
    return this.#ledger.pendingFor(caller, principals, limit);
  }

  async erase(): Promise<void> {
    this.#tables = undefined;
    await this.ctx.storage.deleteAll();
  }

  override async alarm(): Promise<void> {
    const { storage } = this.ctx;
    const tasks = (): [string, Task][] => [...storage.kv.list<Task>()];
    const due = tasks().filter(([, { dueAt }]) => dueAt <= Date.now());
    due.sort(([, a], [, b]) => a.dueAt - b.dueAt);
    await forEachConcurrently(due.slice(0, TASKS_AN_ALARM), CONNECTIONS, (entry) => this.#attempt(...entry));

    const next = tasks().reduce((first, [, { dueAt }]) => Math.min(first, dueAt), this.#ledger.sweep());
    if (next < Infinity) await storage.setAlarm(Math.max(next, Date.now()));
  }

  async #attempt(key: string, task: Task): Promise<void> {
    const { tenant, approval, failures } = task;
    try {
      if ("record" in task) await this.audit(tenant, task.record);
      else if (this.#ledger.get(approval)?.state === "pending")
        await postNotice(this.env.POSTERN_KEYRING, tenant, approval, task.notice);
      this.ctx.storage.kv.delete(key);
    } catch (error) {
      const fields = { tenant, approval, error: messageOf(error) };
      if ("record" in task) logFailure("approval.audit_failed", fields);
      else logFailure("approval.notify_failed", fields);
      const dueAt = Date.now() + Math.min(RETRY_MS.least * 2 ** failures, RETRY_MS.most);
      this.#queue(key, { ...task, dueAt, failures: failures + 1 });
    }
  }

  #queue(key: string, task: Task): void {
    this.ctx.storage.kv.put(key, task);
  }

  #wake(): Promise<void> {
    return this.ctx.storage.setAlarm(Date.now());
  }
}
