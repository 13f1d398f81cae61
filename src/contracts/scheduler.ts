import type { Namespace } from "../platform/objects.ts";

/* The Scheduler is a Durable Object in the control Worker, which decides when each upstream is polled. */

/** What the edge Worker may tell the Scheduler. */
export interface CallReports {
  /** A call failed through a fault of its upstream or, without an `error`, one has since succeeded. */
  reportCall(tenant: string, upstream: string, error?: string): Promise<void>;
}

/** A gateway has one Scheduler. */
export function schedulerOf<Stub>(env: { SCHEDULER: Namespace<Stub> }): Stub {
  return env.SCHEDULER.getByName("gateway");
}

/** How long a failed call counts against its upstream, unless a call succeeds sooner. */
export const FAILED_CALL_MS = 300_000;

const HOUR_MS = 3_600_000;

/** The next top of the hour, when the cron wakes Postgres. Work that needs Postgres and can wait is put off until then. */
export function nextHour(time: number): number {
  return (Math.floor(time / HOUR_MS) + 1) * HOUR_MS;
}
