import { FAILED_CALL_MS, schedulerOf } from "../../../contracts/scheduler.ts";
import type { UpstreamSettings } from "../../../contracts/snapshot.ts";
import { MiB } from "../../../platform/limits.ts";
import { logFailure, messageOf } from "../../../platform/log.ts";
import { Cache } from "../../../platform/memory.ts";
import { isPersonal } from "../../../upstream/credentials/account-auth.ts";
import { AccountNeeded, CredentialError } from "../../../upstream/credentials/index.ts";
import { UpstreamError } from "../../../upstream/errors.ts";
import type { TargetedCall } from "../policies/targeted-call.ts";

/* Tells the Scheduler when calls to an upstream fail, and when they work again, so that it polls early. */

/** The time between one isolate's reports that an upstream fails. It doubles until a call succeeds. */
const PAUSE_MS = { first: 5000, longest: 60_000 };
/** Of all upstreams together. Admins' writes need the one Scheduler too, so a wide outage must not swamp it. */
const MOST_REPORTS = { count: 20, withinMs: 10_000 };

/** The last failure that this isolate reported of each upstream, and whether it has reported a success since. */
const reports = new Cache<{ at: number; pauseMs: number; hasRecovered: boolean }>(MiB / 2);
let allowance = { left: 0, until: 0 };
/** After this time no report is recent, so a call that succeeds looks nothing up. */
let reportsMatterUntil = 0;

/** Whether what the upstream is sent as a credential depends on who calls. */
function hasCallersCredential({ auth, forwardHeaders }: UpstreamSettings): boolean {
  return (
    isPersonal(auth) ||
    auth?.type === "token-exchange" ||
    auth?.type === "identity" ||
    forwardHeaders.length > 0
  );
}

/** Whether this error says something of the upstream, and not just of one caller or one request. */
export function isUpstreamFault(error: unknown, upstream: UpstreamSettings): error is Error {
  if (error instanceof AccountNeeded) return !error.personal;
  if (error instanceof CredentialError) return upstream.auth?.type !== "token-exchange";
  if (!(error instanceof UpstreamError)) return false;
  const { code, status = 0 } = error;
  if (code === "unauthorized") return status === 401 && !hasCallersCredential(upstream);
  if (code === "status" || code === "limited") return status >= 500 || status === 404 || status === 405;
  return code === "unreachable" || code === "connector" || code === "timeout" || code === "malformed";
}

function send({ env: { SCHEDULER }, context, tenant, upstream }: TargetedCall, error?: string): void {
  if (!SCHEDULER) return;
  const sending = async (): Promise<void> => schedulerOf({ SCHEDULER }).reportCall(tenant, upstream, error);
  context.waitUntil(
    sending().catch((cause) =>
      logFailure("health.unreported", { tenant, upstream, error: messageOf(cause) }),
    ),
  );
}

/** For a call that succeeded, or that ended with this error. It does not delay the answer. */
export function reportHealth(call: TargetedCall, now: number, error?: unknown): void {
  if (error === undefined && now >= reportsMatterUntil) return;
  const key = `${call.tenant}/${call.upstream}`;
  const last = reports.get(key);
  if (error === undefined) {
    if (!last || last.hasRecovered) return;
    last.hasRecovered = true;
    last.pauseMs = PAUSE_MS.first;
    send(call);
  } else if (!last || now - last.at >= last.pauseMs) {
    const upstream = call.server.upstreams.find(({ name }) => name === call.upstream);
    if (!upstream || !isUpstreamFault(error, upstream)) return;
    if (now >= allowance.until) allowance = { left: MOST_REPORTS.count, until: now + MOST_REPORTS.withinMs };
    if (allowance.left-- <= 0) return;
    const pauseMs =
      !last || last.hasRecovered ? PAUSE_MS.first : Math.min(2 * last.pauseMs, PAUSE_MS.longest);
    reports.set(key, { at: now, pauseMs, hasRecovered: false }, 0);
    reportsMatterUntil = now + FAILED_CALL_MS;
    send(call, error.message);
  }
}
