import { DEFAULT_AUDIT_DAYS } from "../../platform/limits.ts";
import type { Env } from "../env.ts";
import type { Database } from "../store/database.ts";

/** Together these bound one cron tick, and exceed what a queue can deliver in a minute. */
const ROWS_PER_DELETE = 20_000;
const DELETES_PER_TICK = 20;

/** A mistyped period throws: falling back to the default would delete what the operator meant to keep. */
function retentionDays(setting: string | number = DEFAULT_AUDIT_DAYS): number {
  const days = Number(setting);
  if (!Number.isInteger(days) || days < 1) {
    throw new Error("POSTERN_AUDIT_DAYS must be a whole number of days, at least 1");
  }
  return days;
}

/**
 * Deletes the records past the retention period that no collector is waiting for, and tells whether that was all of
 * them. Admins' changes stay, since revisions refer to them.
 */
export async function pruneAudit(db: Database, env: Pick<Env, "POSTERN_AUDIT_DAYS">): Promise<boolean> {
  const days = retentionDays(env.POSTERN_AUDIT_DAYS);
  let isComplete = true;
  for (const table of ["audited_calls", "audited_sign_ins", "audited_refusals"])
    if (!(await prune(db, table, days))) isComplete = false;
  return isComplete;
}

async function prune(db: Database, table: string, days: number): Promise<boolean> {
  for (let round = 0; round < DELETES_PER_TICK; round++) {
    const [deleted] = await db`
      with deleted as (
        delete from ${db.unsafe(table)} where id in (
          select id from ${db.unsafe(table)} as records where at < now() - make_interval(days => ${days})
            and not exists (select from audit_outbox where id = records.id)
          limit ${ROWS_PER_DELETE} for update skip locked
        ) returning 1
      ) select count(*)::integer as count from deleted`;
    if (deleted?.count < ROWS_PER_DELETE) return true;
  }
  return false;
}
