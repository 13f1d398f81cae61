import * as z from "zod";
import { versionProblem } from "../compile/sources.ts";
import { upstreamSchema } from "../config/schema.ts";
import type { UpstreamKey } from "./catalogs.ts";
import type { Database } from "./database.ts";
import type { Health } from "./scheduler-link.ts";

/** How the error begins of a poll that failed for want of an account. */
export const NEEDS_ACCOUNT = "The upstream needs an account";

export const statusSchema = z
  .object({
    state: z.enum(["up", "down", "unknown"]),
    protocol: z
      .string()
      .nullable()
      .describe("The MCP version in use, or the like of `OpenAPI 3.1`, once a poll has succeeded."),
    version: z.string().nullable().describe("The version that the upstream reports."),
    checkedAt: z.iso.datetime().nullable(),
    nextPollAt: z.iso.datetime(),
    error: z.string().nullable().describe("Why it is down or withheld."),
    failedCall: z
      .object({ at: z.iso.datetime(), error: z.string() })
      .optional()
      .describe(
        "The last call to fail through the upstream's fault, for five minutes or until one succeeds.",
      ),
    needsAccount: z
      .boolean()
      .describe("Whether it is down until an account is connected, through POST /connect."),
    impliedAuth: z
      .boolean()
      .describe("Whether it has no auth but asks for OAuth, and so is treated as type: oauth."),
    withheld: z.boolean().describe("Whether it fails its version pin, so that nothing of it is served."),
    objects: z.object({ active: z.int(), pending: z.int(), invalid: z.int() }),
  })
  .meta({ id: "UpstreamStatus" });

export type UpstreamStatus = z.output<typeof statusSchema>;

/** Select these from `upstreams`, under that name, to get a row for `withHealth`. */
export const STATUS_COLUMNS = `
  name, settings, poll_ticket, state, checked_at, next_poll_at, error, profile, reported_version,
  (select json_build_object(
     'listed', count(*),
     'invalid', count(reason),
     'unapproved', count(*) filter (where reason is null and approved_hash is distinct from hash))
   from catalog_objects
   where tenant = upstreams.tenant and upstream = upstreams.name and position is not null) as counts`;

export interface StatusRow {
  name: string;
  settings: unknown;
  poll_ticket: string;
  state: UpstreamStatus["state"];
  checked_at: Date | null;
  next_poll_at: Date;
  error: string | null;
  failedCall?: Health["failedCall"];
  profile: { protocol: string; openapi?: string; auth?: object } | null;
  reported_version: string | null;
  counts: { listed: number; invalid: number; unapproved: number };
}

/** Puts in the Scheduler's health, since a poll that changes no catalog is not written to Postgres. */
export async function withHealth<Row extends StatusRow>(
  db: Database,
  tenant: string,
  rows: Row[],
): Promise<Row[]> {
  const healths = await db.scheduler.healthOf(
    tenant,
    rows.map(({ name }) => name),
  );
  return rows.map((row, index) => {
    const health = healths[index];
    if (health?.rowTicket !== row.poll_ticket) return row;
    const { state, error, failedCall, checkedAt, nextPollAt } = health;
    const times = {
      checked_at: checkedAt === null ? null : new Date(checkedAt),
      next_poll_at: new Date(nextPollAt),
    };
    return { ...row, state, error, failedCall, ...times };
  });
}

export function statusOf(row: StatusRow): UpstreamStatus {
  const { version, changes, auth } = upstreamSchema.parse(row.settings);
  const mismatch = row.profile ? versionProblem(version, row.reported_version ?? undefined) : undefined;
  const { listed, invalid, unapproved } = row.counts;
  const pending = changes === "review" ? unapproved : 0;
  return {
    state: row.state,
    protocol: row.profile?.openapi ? `OpenAPI ${row.profile.openapi}` : (row.profile?.protocol ?? null),
    version: row.reported_version,
    checkedAt: row.checked_at?.toISOString() ?? null,
    nextPollAt: row.next_poll_at.toISOString(),
    error: row.error ?? (mismatch ? `Withheld: ${mismatch}.` : null),
    failedCall: row.failedCall && { ...row.failedCall, at: new Date(row.failedCall.at).toISOString() },
    needsAccount: row.error?.startsWith(NEEDS_ACCOUNT) ?? false,
    impliedAuth: auth === undefined && row.profile?.auth !== undefined,
    withheld: mismatch !== undefined,
    objects: { active: listed - invalid - pending, pending, invalid },
  };
}

export async function readStatusRow(
  db: Database,
  { tenant, name }: UpstreamKey,
): Promise<StatusRow | undefined> {
  const rows = await db`
    select ${db.unsafe(STATUS_COLUMNS)} from upstreams where tenant = ${tenant} and name = ${name}`;
  return (await withHealth(db, tenant, rows as StatusRow[]))[0];
}
