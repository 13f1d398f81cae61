import { schedulerOf } from "../../contracts/scheduler.ts";
import type { AuthSettings } from "../../contracts/snapshot.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import { urlProblem } from "../../platform/url-guard.ts";
import { upstreamUrl, upstreamUrlProblem } from "../../upstream/connector/address.ts";
import { IMPLIED_AUTH } from "../../upstream/credentials/account-auth.ts";
import { credentialsFor } from "../../upstream/credentials/index.ts";
import { unmasked } from "../../upstream/credentials/mask.ts";
import { CatalogError, retryAfterMs } from "../../upstream/errors.ts";
import type { UpstreamEndpoint } from "../../upstream/http.ts";
import type { CatalogQuery } from "../../upstream/transport.ts";
import { upstreamSchema } from "../config/schema.ts";
import type { Env } from "../env.ts";
import { connect } from "../store/database.ts";
import {
  type Poll,
  type PolledCatalog,
  type PollOrder,
  type PollOutcome,
  recordCatalog,
  recordFailure,
} from "../store/polls.ts";
import { unavailable } from "../store/scheduler-link.ts";
import { asksForOAuth, explainNeed } from "./accounts.ts";
import { Collector } from "./collector.ts";
import { explainFailure } from "./errors.ts";
import { PollMeter } from "./large-polls.ts";
import { readCatalog } from "./read-catalog.ts";
import { secondsUntilDue } from "./schedule.ts";

/** How long a new upstream's catalog waits for those whose names come before its own. */
const TURN_MS = 5000;

/** The catalog, or why there is none. */
type Finding = PolledCatalog | { error: string; retryAfterSeconds: number };

/** An upstream without `auth` that asks for OAuth is looked at again, as if it had `auth: { type: oauth }`. */
async function look(env: Env, poll: Poll, meter: PollMeter, impliedAuth?: AuthSettings): Promise<Finding> {
  const { tenant, name, keys, secrets, settings } = poll;
  const auth = settings.auth ?? impliedAuth;
  const collector = new Collector((bytes) => meter.count(bytes));
  const local = env.POSTERN_LOCAL === "true";
  let endpoint: UpstreamEndpoint | undefined;
  try {
    const problem = upstreamUrlProblem(settings.url, local);
    if (problem) throw new CatalogError(problem);
    const origin = env.POSTERN_ORIGIN;
    const upstream = { ...settings, name, auth };
    endpoint = await credentialsFor({ env, tenant, keys, secrets, origin, upstream });
    const network = {
      endpoint: { ...endpoint, fetch: meter.watch(endpoint.fetch) },
      fetchPublic: meter.watch(guardedFetch(local)),
    };
    return await readCatalog({ ...poll, impliedAuth }, network, collector);
  } catch (error) {
    if (!auth && endpoint && (await asksForOAuth(error, endpoint, settings, local)))
      return look(env, poll, meter, IMPLIED_AUTH);
    const mask = endpoint?.mask ?? unmasked;
    const hasCredentials = (auth ?? settings.headers ?? settings.clientCertificate) !== undefined;
    return {
      error:
        explainNeed(error, name, auth) ??
        explainFailure(error, { step: collector.step, hasCredentials, mask }),
      retryAfterSeconds: retryAfterMs(error) / 1000,
    };
  }
}

function guardedFetch(local: boolean): CatalogQuery["fetchPublic"] {
  return async (url, init) => {
    const problem = urlProblem(url, local);
    if (problem) throw new CatalogError(`the poll was led to a URL that is refused. ${problem}.`);
    return fetch(url, init);
  };
}

/**
 * Polls one upstream, unless its claim has lapsed, and stores the outcome. Gives false if it had to give way to a
 * running poll. Only the database and the Scheduler make it throw.
 */
async function pollOne(env: Env, order: PollOrder, earlier: Promise<unknown>[]): Promise<boolean> {
  const begun = await schedulerOf(env).beginPoll(order).catch(unavailable);
  if (begun === undefined || begun === "busy") return begun !== "busy";
  const settings = upstreamSchema.parse(begun.settings);
  const poll = { ...begun, settings: { ...settings, url: upstreamUrl(begun.name, settings) } };

  using meter = new PollMeter();
  const impliedAuth = poll.first ? undefined : poll.profile?.auth;
  let found = await look(env, poll, meter, impliedAuth);
  while (meter.wasCutShort) {
    await meter.waitForTurn();
    found = await look(env, poll, meter, impliedAuth);
  }

  if (!("error" in found) && poll.profile === null) await waitAtMost(TURN_MS, Promise.allSettled(earlier));
  const outcome = outcomeOf(poll, found);
  if (outcome.written) await write(env, poll, found, outcome.waitSeconds);
  const { tenant, name, claim } = poll;
  await schedulerOf(env).endPoll({ tenant, name, claim }, outcome).catch(unavailable);
  return true;
}

/**
 * Health alone is not written to Postgres, which can then sleep. What is written is a changed catalog, the first
 * outcome under new settings, and one that must void an earlier poll's.
 */
function outcomeOf(poll: Poll, found: Finding): PollOutcome {
  const { tenant, name, settings, failures } = poll;
  const written = poll.first || poll.overlaps;
  if (!("error" in found)) {
    const waitSeconds = secondsUntilDue(settings.pollSeconds, 0);
    return { waitSeconds, written: written || found.digest !== poll.digest };
  }
  logFailure("poll.failed", { tenant, upstream: name, error: found.error });
  const waitSeconds = Math.max(secondsUntilDue(settings.pollSeconds, failures + 1), found.retryAfterSeconds);
  return { ...found, waitSeconds, written };
}

async function write(env: Env, poll: Poll, found: Finding, waitSeconds: number): Promise<void> {
  const db = connect(env);
  const sequence = await ("error" in found
    ? recordFailure(db, poll, found.error, waitSeconds)
    : recordCatalog(db, poll, found, waitSeconds));
  if (sequence !== undefined) await announce(env, poll, sequence);
}

async function announce(env: Env, { tenant, name }: Poll, sequence: number): Promise<void> {
  try {
    await env.PUBLISHER.getByName(tenant).announce(tenant, sequence);
  } catch (error) {
    // The change is in the outbox, so the next tick announces it.
    logFailure("poll.unannounced", { tenant, upstream: name, error: messageOf(error) });
  }
}

/**
 * Gives a function that starts polls side by side. A tenant's first catalogs are stored in the order in which
 * their polls were started, so that a contested name is seldom served from the upstream that will lose it.
 */
export function pollerFor(env: Env): (order: PollOrder) => Promise<boolean> {
  const started = new Map<string, Promise<unknown>[]>();
  return (order) => {
    const earlier = started.get(order.tenant) ?? [];
    const poll = pollOne(env, order, earlier);
    started.set(order.tenant, [...earlier, poll]);
    return poll;
  };
}

function waitAtMost(ms: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, ms);
    work.then(end, end);
    function end(): void {
      clearTimeout(timer);
      resolve();
    }
  });
}
