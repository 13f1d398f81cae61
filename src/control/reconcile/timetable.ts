import { FAILED_CALL_MS } from "../../contracts/scheduler.ts";
import type { UpstreamKey } from "../store/catalogs.ts";
import type { BegunPoll, Claim, PollOrder, PollOutcome } from "../store/polls.ts";
import type { Health } from "../store/scheduler-link.ts";
import type { Entries, Entry } from "./entries.ts";

/** How long a claim keeps other ticks away: while it is queued, and again once its poll has begun. */
const CLAIM_MS = 300_000;
/** The rest stay due for the next tick. */
const MOST_CLAIMS = 10_000;

/** The least time between two polls of one upstream that calls cause. */
const REST_MS = 10_000;
/** After a slow poll the rest is longer, so that such polls take at most a fifth of the time. */
const REST_PER_WORK = 4;

/** Decides when each upstream is polled and by whom, and keeps its health. It does no I/O. */
export class Timetable {
  readonly #entries: Entries;
  readonly #now: () => number;

  constructor(entries: Entries, now: () => number) {
    this.#entries = entries;
    this.#now = now;
  }

  /** Claims the upstreams that are due by this time, of one tenant or of all. */
  claimDue(at: number, tenant?: string): Claim[] {
    return this.#claim(this.#entries.due(at, this.#now(), MOST_CLAIMS, tenant));
  }

  /** Claims the upstreams that calls or a connector want polled early. */
  claimWanted(): Claim[] {
    return this.#claim(this.#entries.wanted(this.#now(), MOST_CLAIMS));
  }

  /** Claims these upstreams whether or not they are due. An earlier claim that is still queued lapses. */
  claimNow(tenant: string, names: string[]): Claim[] {
    return this.#claim(names.flatMap((name) => this.#entries.get({ tenant, name }) ?? []));
  }

  /** Gives up claims that could not be queued, so that the next tick need not wait for them to lapse. */
  release(claims: Claim[]): void {
    for (const claim of claims) {
      const entry = this.#entries.get(claim);
      if (entry?.claim?.id === claim.claim) this.#entries.put({ ...entry, claim: undefined });
    }
  }

  releaseAll(): void {
    for (const entry of this.#entries.list())
      if (entry.claim) this.#entries.put({ ...entry, claim: undefined, pollingSince: undefined });
  }

  isClaimed(upstream: UpstreamKey): boolean {
    return (this.#entries.get(upstream)?.claim?.until ?? 0) > this.#now();
  }

  isPolling(upstream: UpstreamKey): boolean {
    const since = this.#entries.get(upstream)?.pollingSince;
    return since !== undefined && since + CLAIM_MS > this.#now();
  }

  /** Trades a claim for a new one, so that a message delivered twice begins one poll. */
  begin(order: PollOrder): BegunPoll | undefined {
    const entry = this.#entries.get(order);
    if (!entry || (order.claim !== undefined && order.claim !== entry.claim?.id)) return undefined;
    const now = this.#now();
    const overlaps = this.isPolling(order);
    const claim = this.#newClaim();
    const restUntil = entry.wantedBy === "calls" ? Math.max(entry.restUntil, now + REST_MS) : entry.restUntil;
    this.#entries.put({ ...entry, claim, pollingSince: now, wantedBy: undefined, restUntil });

    const { state, failures, checkedAt } = entry.health;
    const history = { failures, first: state === "unknown", awaited: checkedAt === null };
    return { ...this.#entries.input(entry), ...history, claim: claim.id, overlaps };
  }

  /** Ends a poll, unless a later one has taken over. One that wrote to Postgres has been read back from there. */
  end(poll: Claim, { error, waitSeconds, retryAfterSeconds = 0, written }: PollOutcome): void {
    const entry = this.#entries.get(poll);
    if (entry?.claim?.id !== poll.claim) return;
    const now = this.#now();
    const { pollingSince = now, health: before } = entry;
    const found: Partial<Health> = {
      state: error === undefined ? "up" : "down",
      error: error ?? null,
      failures: error === undefined ? 0 : before.failures + 1,
      checkedAt: now,
      nextPollAt: now + waitSeconds * 1000,
    };
    const afterWork = entry.restUntil > pollingSince ? now + REST_PER_WORK * (now - pollingSince) : 0;
    // Postgres refused its catalog, and calls must not have it asked again and again.
    const afterRefusal = written && error === undefined && before.state === "down" ? before.nextPollAt : 0;
    // A good poll ends a long rest, which an earlier Retry-After or refusal had begun.
    const stillOwed = error === undefined ? Math.min(entry.restUntil, now + REST_MS) : entry.restUntil;
    this.#entries.put({
      ...entry,
      health: written ? before : { ...before, ...found },
      claim: undefined,
      pollingSince: undefined,
      restUntil: Math.max(stillOwed, afterWork, afterRefusal, now + retryAfterSeconds * 1000),
    });
  }

  /** Notes a call's failure or, without one, its success, and wants a poll if the last one found otherwise. */
  reportCall(upstream: UpstreamKey, error?: string): void {
    const entry = this.#entries.get(upstream);
    if (!entry) return;
    const failedCall = error === undefined ? undefined : { at: this.#now(), error };
    const disagrees = entry.health.state === (failedCall ? "up" : "down");
    // A poll that is under way may be about to find what was true before this call.
    const wantedBy = entry.wantedBy ?? (disagrees || this.isPolling(upstream) ? "calls" : undefined);
    this.#entries.put({ ...entry, health: { ...entry.health, failedCall }, wantedBy });
  }

  /** Wants a poll of each upstream that is reached through this connector. */
  reportConnector(tenant: string, connector: string): void {
    for (const entry of this.#entries.list([tenant]))
      if (entry.connector === connector) this.#entries.put({ ...entry, wantedBy: "connector" });
  }

  healthOf(upstream: UpstreamKey): Health | undefined {
    const health = this.#entries.get(upstream)?.health;
    const isRecent = (health?.failedCall?.at ?? 0) + FAILED_CALL_MS > this.#now();
    return health && { ...health, failedCall: isRecent ? health.failedCall : undefined };
  }

  /** Failing upstreams, which may hang, come last. */
  #claim(entries: Entry[]): Claim[] {
    const order = (a: Entry, b: Entry): number =>
      a.health.failures - b.health.failures || (`${a.tenant} ${a.name}` < `${b.tenant} ${b.name}` ? -1 : 1);
    return entries.toSorted(order).map((entry) => {
      const claim = this.#newClaim();
      this.#entries.put({ ...entry, claim });
      return { tenant: entry.tenant, name: entry.name, claim: claim.id };
    });
  }

  #newClaim(): { id: string; until: number } {
    return { id: crypto.randomUUID(), until: this.#now() + CLAIM_MS };
  }
}
