import type { PreparedRevision, State } from "./ledger.ts";

/** In the order in which one run takes them. */
export const STEPS = ["prepare", "upload", "head", "record", "repair", "collect"] as const;
export type Step = (typeof STEPS)[number];

/** Twice the longest lease, so no head that names a collected value can still be used. */
export const IDLE_LIFETIME_MS = 24 * 60 * 60 * 1000;

/** A collected value is told to expire, not deleted, so that an order which lands late leaves time to undo it. */
export const EXPIRY_SECONDS = 60 * 60;

/** KV refuses a second write to a key within this time. */
const HEAD_INTERVAL_MS = 1000;
const FIRST_REWRITE_MS = 30_000;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 30_000;

const REST_PER_WORK = 4;
const LONGEST_REST_MS = 3000;

const NOW = 0;
const NEVER = Number.POSITIVE_INFINITY;

export interface Situation extends State {
  staleSince?: number;
  /** The revision of the oldest publication that Postgres has not recorded. */
  unrecordedRevision?: number;
  longestIdleSince?: number;
  repairAt?: number;
}

/**
 * A lease runs from the last moment at which its revision was known to be the newest. So whatever fails
 * after a change is announced, no head without that change outlives the announcement by more than a lease.
 */
export function leaseExpiry(prepared: PreparedRevision, now: number, staleSince = now): number {
  return Math.min(now, staleSince) + prepared.leaseSeconds * 1000;
}

export function isWritten({ current, written }: State): boolean {
  return current?.revision === written?.revision;
}

export function retryDelay(failures: number): number {
  return Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), LONGEST_RETRY_MS);
}

/**
 * Loading and recording cost as much as the tenant is large, even when no revision comes of it. Resting in
 * proportion keeps a burst of a thousand polls from paying that a thousand times.
 */
export function restAfter(workMs: number): number {
  return Math.min(workMs * REST_PER_WORK, LONGEST_REST_MS);
}

/** With three quarters of the lease left, unless a waiting change means that it cannot be extended. */
function renewalAt({ current, written, staleSince }: Situation): number {
  if (!current || !written) return NEVER;
  const extendable = leaseExpiry(current, NEVER, staleSince) > written.leaseExpiresAt;
  return extendable ? written.leaseExpiresAt - current.leaseSeconds * 750 : NEVER;
}

/** An unacknowledged write may land at any time, so the head is written over it at doubling intervals. */
export function rewriteAt({ doubtedAt, headWriteAt }: State): number {
  if (doubtedAt === undefined) return NEVER;
  return headWriteAt + Math.max(FIRST_REWRITE_MS, headWriteAt - doubtedAt);
}

/** When a step next has work to do. */
export function dueAt(step: Step, situation: Situation): number {
  const { draft, written, staleSince, unrecordedRevision, longestIdleSince, restUntil = NOW } = situation;
  const headWritableAt = situation.headWriteAt + HEAD_INTERVAL_MS;
  switch (step) {
    case "prepare":
      // Loading no sooner than the head can be written is what gathers a burst into one revision.
      return staleSince !== undefined && !draft && isWritten(situation)
        ? Math.max(headWritableAt, restUntil)
        : NEVER;
    case "upload":
      return draft ? NOW : NEVER;
    case "head":
      if (!isWritten(situation)) return headWritableAt;
      return Math.max(headWritableAt, Math.min(renewalAt(situation), rewriteAt(situation)));
    case "record":
      return (unrecordedRevision ?? NEVER) <= (written?.revision ?? 0) ? NOW : NEVER;
    case "repair":
      return situation.repairAt ?? NEVER;
    case "collect":
      return (longestIdleSince ?? NEVER) + IDLE_LIFETIME_MS;
  }
}
