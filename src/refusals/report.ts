import type { RefusalKeeper, RefusalRecord } from "../contracts/refusal-record.ts";
import { addressIn } from "../platform/address.ts";
import { LIMITS, MiB } from "../platform/limits.ts";
import { logFailure, messageOf } from "../platform/log.ts";
import { Cache } from "../platform/memory.ts";
import type { Namespace } from "../platform/objects.ts";
import type { HeaderReader } from "../protocol/era.ts";
import { addToTally, admit, type Quota, tallyKey } from "./quota.ts";

/** What one isolate passes on for a tenant in a minute. The tenant's object bounds the sum of all isolates. */
const QUOTA: Quota = { strangers: { each: 30, all: 60 }, verified: { each: 30, all: 300 } };
const MINUTE_MS = 60_000;
/** Refusals past the quota are counted for this long, and then reported in one call. */
const TALLY_MS = 5000;
const LONGEST_TEXT = 200;
const BYTES_PER_COUNT = 1000;

export interface RefusalBindings {
  AUDIT_RELAYS: Namespace<RefusalKeeper>;
}

export type RefusedRequest = Pick<
  RefusalRecord,
  "endpoint" | "status" | "reason" | "server" | "route" | "subject" | "tokenId"
> & { headers: HeaderReader };

/** One tenant's refusals in this isolate. */
interface Recent {
  counts: Map<string, number>;
  countsEndAt: number;
  tallies: Map<string, RefusalRecord>;
  /** A time and not a flag, since the request that is to report the tallies may be dropped. */
  talliesDueAt: number;
}

const recentByTenant = new Cache<Recent>(2 * MiB);

/**
 * Audits a 401 or a 403 of a tenant that is known to exist. Give `subject` only from a token whose signature is good.
 * It may take seconds, so pass it to `waitUntil`.
 */
export async function reportRefusal(
  env: RefusalBindings,
  tenant: string,
  request: RefusedRequest,
): Promise<void> {
  const record = recordOf(request);
  const recent = recentOf(tenant, record.at);
  if (admit(QUOTA, recent.counts, record)) {
    recentByTenant.set(tenant, recent, recent.counts.size * BYTES_PER_COUNT);
    return send(env, tenant, [record]);
  }

  const key = tallyKey(record);
  recent.tallies.set(key, addToTally(recent.tallies.get(key), record));
  if (record.at < recent.talliesDueAt) return;
  recent.talliesDueAt = record.at + TALLY_MS;
  await scheduler.wait(TALLY_MS);
  const tallies = [...recent.tallies.values()];
  recent.tallies.clear();
  // The next refusal reports for itself, even if this timer was early by its clock.
  recent.talliesDueAt = 0;
  if (tallies.length > 0) await send(env, tenant, tallies);
}

function recentOf(tenant: string, now: number): Recent {
  const recent = recentByTenant.get(tenant) ?? {
    counts: new Map(),
    countsEndAt: 0,
    tallies: new Map(),
    talliesDueAt: 0,
  };
  if (now >= recent.countsEndAt) {
    recent.counts.clear();
    recent.countsEndAt = now + MINUTE_MS;
  }
  return recent;
}

function recordOf({ headers, reason, subject, tokenId, ...place }: RefusedRequest): RefusalRecord {
  return {
    kind: "refusal",
    id: crypto.randomUUID(),
    at: Date.now(),
    ...place,
    verified: subject !== undefined,
    reason: reason.slice(0, LONGEST_TEXT),
    subject: subject?.slice(0, LIMITS.subjectCharacters),
    tokenId: tokenId?.slice(0, LONGEST_TEXT),
    client: headers.get("user-agent")?.slice(0, LONGEST_TEXT),
    ip: addressIn(headers),
  };
}

async function send(env: RefusalBindings, tenant: string, records: RefusalRecord[]): Promise<void> {
  try {
    await env.AUDIT_RELAYS.getByName(tenant).keepRefusals(tenant, records);
  } catch (error) {
    logFailure("audit.lost", { tenant, kind: "refusal", reason: messageOf(error) });
  }
}
