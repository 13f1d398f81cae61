import {
  NeonDbError,
  type NeonQueryFunction,
  type NeonQueryPromise,
  neon,
  neonConfig,
} from "@neondatabase/serverless";
import type { Namespace } from "../../platform/objects.ts";
import { linkToScheduler, type SchedulerLink } from "./scheduler-link.ts";

export interface DatabaseBindings {
  DATABASE_URL: string;
  /** Where the local launcher serves Neon's SQL-over-HTTP protocol. */
  NEON_FETCH_ENDPOINT?: string;
  SCHEDULER: Namespace<SchedulerLink>;
}

/**
 * Neon over HTTP. A transaction is one batch of statements, with no code between them. Beside it is the Scheduler,
 * which must hear of a write beforehand, and holds the health that is not written here.
 */
export type Database = NeonQueryFunction<false, false> & { scheduler: SchedulerLink };

/** A query that has not been sent. Awaiting it sends it alone; `db.transaction` sends several as one. */
export type Statement = NeonQueryPromise<false, false>;

const QUERY_TIMEOUT_MS = 30_000;

/** SQLSTATEs that blame the server, not the statement: no connection, no login, no resources, shutting down. */
const OUTAGE_STATE = /^(?:08|28|3D|53|57)/;

// The body is read here because the driver reports only this function's failures as a lost connection.
neonConfig.fetchFunction = async (url: string, init: RequestInit): Promise<Response> => {
  const response = await fetch(url, { ...init, signal: AbortSignal.timeout(QUERY_TIMEOUT_MS) });
  return new Response(await response.arrayBuffer(), { status: response.status });
};

export function connect(env: DatabaseBindings): Database {
  // The driver's own error would put the password in the log.
  if (!URL.canParse(env.DATABASE_URL)) throw new Error("DATABASE_URL is not set to a URL");
  if (env.NEON_FETCH_ENDPOINT) neonConfig.fetchEndpoint = env.NEON_FETCH_ENDPOINT;
  return Object.assign(neon(env.DATABASE_URL), { scheduler: linkToScheduler(env) });
}

/** Runs queries against one consistent view of the database, in one round trip. */
export async function readTogether<Results extends unknown[][]>(
  db: Database,
  queries: Statement[],
): Promise<Results> {
  return (await db.transaction(queries, { isolationLevel: "RepeatableRead", readOnly: true })) as Results;
}

/** Whether the database failed to answer. A transaction that ended this way may have committed. */
export function isOutage(error: unknown): boolean {
  return error instanceof NeonDbError && (!error.code || OUTAGE_STATE.test(error.code));
}

export function isUniqueViolation(error: unknown): boolean {
  return error instanceof NeonDbError && error.code === "23505";
}

export function isForeignKeyViolation(error: unknown): boolean {
  return error instanceof NeonDbError && error.code === "23503";
}
