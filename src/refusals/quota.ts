import type { RefusalRecord } from "../contracts/refusal-record.ts";
import { networkOf } from "../platform/address.ts";

/** How many refusals are recorded in one period. Strangers have their own share, so they crowd out nobody else. */
export interface Quota {
  strangers: { each: number; all: number };
  verified: { each: number; all: number };
}

/** Where a period's counts are kept. */
export interface Counts {
  get(key: string): number | undefined;
  set(key: string, count: number): void;
}

/**
 * Counts a refusal against its source (a stranger's network, or a verified subject) if the quota has room for it.
 * One that does not fit adds no count, so the quota bounds the counts too.
 */
export function admit(
  quota: Quota,
  counts: Counts,
  { verified, subject, status, ip }: RefusalRecord,
): boolean {
  const group = verified ? "verified" : "strangers";
  // By status, so that a revoked token in a loop does not hide what its subject tries with a good one.
  const source = JSON.stringify(verified ? [subject, status] : networkOf(ip ?? ""));
  const ofGroup = counts.get(group) ?? 0;
  const ofSource = counts.get(source) ?? 0;
  if (ofGroup >= quota[group].all || ofSource >= quota[group].each) return false;
  counts.set(group, ofGroup + 1);
  counts.set(source, ofSource + 1);
  return true;
}

/** Names the tally that a refusal joins if it is left out. There are twelve at most. */
export function tallyKey({ endpoint, status, verified }: RefusalRecord): string {
  return `${endpoint} ${status} ${verified}`;
}

/** A tally with one more refusal in it, or with all those of another tally. Its time is that of the first. */
export function addToTally(tally: RefusalRecord | undefined, record: RefusalRecord): RefusalRecord {
  const { id, at, endpoint, status, verified } = tally ?? record;
  const omitted = (tally?.omitted ?? 0) + (record.omitted ?? 1);
  const reason = `Past the limit for ${verified ? "verified callers" : "strangers"}, and left out`;
  return { kind: "refusal", id, at, endpoint, status, verified, reason, omitted };
}
