import { NeonDbError } from "@neondatabase/serverless";
import { nextHour } from "../../contracts/scheduler.ts";
import type { Hash, UpstreamProfile } from "../../contracts/snapshot.ts";
import { LIMITS } from "../../platform/limits.ts";
import { jsonBytes } from "../compile/limits.ts";
import type { UpstreamConfig } from "../config/schema.ts";
import { type PolledObject, replaceCatalog, type UpstreamKey } from "./catalogs.ts";
import { commitChange } from "./changes.ts";
import type { Database, Statement } from "./database.ts";
import type { PollInput } from "./poll-inputs.ts";
import { readPosition } from "./tenants.ts";

const DIVISION_BY_ZERO = "22012";
const NOT_NULL_VIOLATION = "23502";

const TENANT_FULL = `The tenant's catalogs would be over their limit of ${LIMITS.tenantCatalogObjects.toLocaleString("en")} objects, or ${LIMITS.tenantCatalogTextBytes / 2 ** 20} MiB of names and instructions, in all.`;

/** The right to poll one upstream once. It is also the queue's message. */
export interface Claim extends UpstreamKey {
  claim: string;
}

/** A poll that an admin asks for needs no claim: it takes over any that there is. */
export interface PollOrder extends UpstreamKey {
  claim?: string;
  /** Do not begin while another poll of the upstream is running. */
  unlessPolling?: boolean;
}

/** A poll that has begun, as the Scheduler gives it out. */
export interface BegunPoll extends Claim, PollInput {
  failures: number;
  /** Whether nothing has been learned under these settings yet. */
  first: boolean;
  /** Whether no poll of it has ever ended. */
  awaited: boolean;
  /** Whether an earlier poll may still be running. */
  overlaps: boolean;
}

/** The same, with its settings' defaults filled in. */
export interface Poll extends BegunPoll {
  settings: UpstreamConfig & { url: string };
}

/** How a poll ended. */
export interface PollOutcome {
  error?: string;
  /** Until the next poll is due. */
  waitSeconds: number;
  /** How long the upstream asked to be left alone. */
  retryAfterSeconds?: number;
  /** Whether the outcome went to Postgres. */
  written: boolean;
}

export interface PolledCatalog {
  profile: UpstreamProfile;
  version?: string;
  objects: PolledObject[];
  /** Equal for two polls exactly when they found the same. */
  digest: Hash;
}

/**
 * Stores a poll's outcome, unless the settings have changed or a later poll has ended. A ticket that the sequence
 * has yet to give was taken before a restore from a backup, and would void the polls after it.
 */
function settle(db: Database, poll: Poll, waitSeconds: number, error?: string): Statement {
  const failed = error !== undefined;
  return db`
    update upstreams
    set poll_ticket = ${poll.ticket}, checked_at = now(), state = ${failed ? "down" : "up"},
        error = ${JSON.stringify(error)}, failures = ${failed ? poll.failures + 1 : 0},
        next_poll_at = now() + make_interval(secs => ${waitSeconds})
    where tenant = ${poll.tenant} and name = ${poll.name}
      and version = ${poll.version} and poll_ticket < ${poll.ticket}
      and ${poll.ticket} <= (select last_value from poll_tickets)`;
}

/** Gives a sequence that needs publishing if the poll was the very first, since names were waiting on it. */
export async function recordFailure(
  db: Database,
  poll: Poll,
  error: string,
  waitSeconds: number,
): Promise<number | undefined> {
  const settled = settle(db, poll, waitSeconds, error);
  if (!poll.awaited) return void (await settled);
  await db.scheduler.expectWrite(poll.tenant);
  const [raised] = await db.transaction([
    db`update tenants set sequence = sequence + 1 where name = ${poll.tenant} returning sequence`,
    settled,
  ]);
  return raised?.[0]?.sequence;
}

/** Stores what a poll found. If that changes the catalog, gives the sequence that now needs publishing. */
export async function recordCatalog(
  db: Database,
  poll: Poll,
  catalog: PolledCatalog,
  waitSeconds: number,
): Promise<number | undefined> {
  const { tenant, name, ticket } = poll;
  const unchanged =
    await db`${settle(db, poll, waitSeconds)} and catalog_digest = ${catalog.digest} returning name`;
  if (unchanged.length > 0) return undefined;

  const actor = { source: "upstream", name: `upstream:${name}` } as const;
  const textBytes = jsonBytes([
    catalog.profile,
    catalog.version,
    catalog.objects.map((object) => object.name),
  ]);
  const statements = [
    settle(db, poll, waitSeconds),
    // A batch has no branches, so a poll that is outdated or does not fit rolls itself back by dividing by zero.
    db`select 1 / count(*) from upstreams where tenant = ${tenant} and name = ${name} and poll_ticket = ${ticket}`,
    db`
      update upstreams
      set profile = ${JSON.stringify(catalog.profile)}, reported_version = ${JSON.stringify(catalog.version)},
          catalog_digest = ${catalog.digest}, catalog_size = ${catalog.objects.length}, catalog_text_bytes = ${textBytes}
      where tenant = ${tenant} and name = ${name}`,
    db`
      select 1 / (sum(catalog_size) <= ${LIMITS.tenantCatalogObjects}
                  and sum(catalog_text_bytes) <= ${LIMITS.tenantCatalogTextBytes})::integer
      from upstreams where tenant = ${tenant}`,
    ...replaceCatalog(db, poll, catalog.objects, poll.settings.changes === "review"),
  ];
  try {
    const change = { tenant, actor, action: "catalog.change", target: name, publishes: true };
    return (await commitChange(db, change, statements)).sequence;
  } catch (error) {
    const code = error instanceof NeonDbError && error.code;
    // A change has no sequence if its tenant was deleted during the poll.
    if (code === NOT_NULL_VIOLATION && !(await readPosition(db, tenant))) return undefined;
    if (code !== DIVISION_BY_ZERO) throw error;
    // For an outdated poll this stores nothing. Only Postgres can tell when there is room, so the retry waits for it to wake.
    return recordFailure(db, poll, TENANT_FULL, (nextHour(Date.now()) - Date.now()) / 1000);
  }
}
