import { schedulerOf } from "../contracts/scheduler.ts";
import { allEnded } from "../platform/concurrency.ts";
import { resumeExports } from "./audit/export/wake.ts";
import { pruneAudit } from "./audit/retention.ts";
import type { Env } from "./env.ts";
import { connect } from "./store/database.ts";

/**
 * The cron tick for this time. A query at every tick would keep Neon awake, so whatever needs Postgres is an
 * hourly chore, or follows from a write that the Scheduler was told to expect.
 */
export function tick(env: Env, at: number): Promise<void> {
  return allEnded([schedulerOf(env).tick(at), tendAudit(env, at)]);
}

async function tendAudit(env: Env, at: number): Promise<void> {
  if (!(await schedulerOf(env).isDue("retention", at))) return;
  const db = connect(env);
  if (!(await pruneAudit(db, env))) return;
  await resumeExports(db, env);
  await schedulerOf(env).markDone("retention", at);
}
