import { schedulerOf } from "../../contracts/scheduler.ts";
import { PosternError } from "../../platform/errors.ts";
import type { Namespace } from "../../platform/objects.ts";

/** An upstream's health, which the Scheduler keeps so that polls need not wake Postgres. Times are in milliseconds. */
export interface Health {
  /** The `poll_ticket` of the row that this goes with. A row that has another is newer. */
  rowTicket: string;
  state: "up" | "down" | "unknown";
  error: string | null;
  /** How many polls have failed since the last good one. */
  failures: number;
  checkedAt: number | null;
  nextPollAt: number;
  /** The latest call that failed, unless one has succeeded since. */
  failedCall?: { at: number; error: string };
}

/** What the store asks of the Scheduler. */
export interface SchedulerLink {
  /** Call it before a write that raises a tenant's sequence or deletes the tenant, and do not write if it throws. */
  expectWrite(tenant: string): Promise<void>;
  healthOf(tenant: string, names: string[]): Promise<(Health | undefined)[]>;
}

export class SchedulerUnavailable extends PosternError {
  readonly code = "scheduler";
}

/** Catches the failure of a call to the Scheduler. An error's class does not survive the call, not even Postgres's. */
export function unavailable(cause: unknown): never {
  throw new SchedulerUnavailable(`The Scheduler is unavailable (${cause})`);
}

export function linkToScheduler(env: { SCHEDULER: Namespace<SchedulerLink> }): SchedulerLink {
  return {
    expectWrite: (tenant) => schedulerOf(env).expectWrite(tenant).catch(unavailable),
    healthOf: (tenant, names) => schedulerOf(env).healthOf(tenant, names).catch(unavailable),
  };
}
