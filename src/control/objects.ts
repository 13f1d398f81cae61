import type { RefusalKeeper } from "../contracts/refusal-record.ts";
import type { CallReports } from "../contracts/scheduler.ts";
import type { Head } from "../contracts/snapshot.ts";
import type { Namespace } from "../platform/objects.ts";
import type { Progress } from "./publish/engine.ts";
import type { HourlyChore, TenantActivity } from "./publish/sweep.ts";
import type { BegunPoll, Claim, PollOrder, PollOutcome } from "./store/polls.ts";
import type { SchedulerLink } from "./store/scheduler-link.ts";
import type { WatchOrder } from "./watch/orders.ts";

/* The control Worker's own Durable Objects, as their callers see them. Each class says what its methods do. */

/** `begun`: the deletion will finish, but the tenant is still served. `erasing`: it no longer is. */
export interface DeletionProgress {
  state: "begun" | "erasing" | "finished";
  /** Why the last attempt failed. */
  problem?: string;
}

export interface PublisherObject {
  announce(tenant: string, sequence: number): Promise<void>;
  waitFor(sequence: number, timeoutMs: number): Promise<Progress>;
  follow(shard: number): Head | Promise<Head>;
  deleteTenant(tenant: string, timeoutMs: number): Promise<DeletionProgress>;
  hasDeleted(): boolean | Promise<boolean>;
  restoreAlarm(): Promise<void>;
  hasChangeAfter(revision: number): boolean | Promise<boolean>;
  head(): Head | undefined | Promise<Head | undefined>;
  read(keys: string[]): string[] | Promise<string[]>;
}

export interface HubObject {
  refresh(tenant: string, shard: number): Promise<void>;
  close(tombstone: Head): Promise<void>;
}

export interface WatcherObject {
  assign(order: WatchOrder | undefined): Promise<void>;
}

export interface SchedulerObject extends CallReports, SchedulerLink {
  tick(at: number): Promise<void>;
  isDue(chore: HourlyChore, at: number): Promise<boolean>;
  markDone(chore: HourlyChore, at: number): Promise<void>;
  unchangedSince(tenant: string): Promise<number | undefined>;
  activityOf(tenant: string): Promise<TenantActivity>;
  queuePolls(tenant: string, names?: string[]): Promise<void>;
  isAnyClaimed(tenant: string, names: string[]): Promise<boolean>;
  beginPoll(order: PollOrder): Promise<BegunPoll | "busy" | undefined>;
  endPoll(poll: Claim, outcome: PollOutcome): Promise<void>;
  reportConnector(tenant: string, connector: string): Promise<void>;
}

/** How a tenant's audit export is doing. Times are in milliseconds since the epoch. */
export interface ExportProgress {
  /** The refusals that neither the collector nor Postgres has yet, and the time of the oldest. */
  unsent: { count: number; since?: number };
  deliveredAt?: number;
  /** Why the last attempt failed, if it did. */
  error?: string;
  retryAt?: number;
}

export interface AuditRelayObject extends RefusalKeeper {
  storeRefusals(tenant: string): Promise<void>;
  wakeExport(tenant: string): Promise<void>;
  reloadExport(tenant: string, hasExport: boolean): Promise<void>;
  exportProgress(): ExportProgress | Promise<ExportProgress>;
  erase(): Promise<void>;
}

export interface ObjectBindings {
  AUDIT_RELAYS: Namespace<AuditRelayObject>;
  SCHEDULER: Namespace<SchedulerObject>;
  PUBLISHER: Namespace<PublisherObject>;
  HUBS: Namespace<HubObject>;
  WATCHERS: Namespace<WatcherObject>;
}
