import { schedulerOf } from "../contracts/scheduler.ts";
import { resumeExports } from "./audit/export/wake.ts";
import { pruneAudit } from "./audit/retention.ts";
import type { Env } from "./env.ts";
import { connect } from "./store/database.ts";

/**
 * The cron tick for this time. A query at every tick would keep Neon awake, so whatever needs Postgres is an
 * hourly chore, or follows from a write that the Scheduler was told to expect.
 */
export async function tick(env: Env, at: number): Promise<void> {
  const outcomes = await Promise.allSettled([schedulerOf(env).tick(at), tendAudit(env, at)]);
  const failure = outcomes.find((outcome) => outcome.status === "rejected");
  if (failure) throw failure.reason;
}

async function tendAudit(env: Env, at: number): Promise<void> {
  if (!(await schedulerOf(env).isDue("retention", at))) return;
  const db = connect(env);
  if (!(await pruneAudit(db, env))) return;
  await resumeExports(db, env);
  await schedulerOf(env).markDone("retention", at);
}
