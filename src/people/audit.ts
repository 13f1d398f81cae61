import type { SignInRecord } from "../contracts/sign-in-record.ts";
import { addressIn } from "../platform/address.ts";
import { logFailure, messageOf } from "../platform/log.ts";
import type { Attempt, PeopleContext } from "./context.ts";
import type { Failure } from "./errors.ts";

/** Anyone can fail to sign in, so only this many failures are stored for each person, and for all strangers together. */
const FAILURES_PER_MINUTE = 60;
const LONGEST_REASON = 500;

/** Adds to what the audit log will say of this request. Only a request that has a `step` is audited. */
export function describeAttempt(c: PeopleContext, facts: Partial<Attempt>): void {
  c.set("attempt", { step: "authorize", ...c.var.attempt, ...facts });
}

/** Audits the request's attempt, as a success unless there is a failure. Gives the record's id, without delay. */
export function auditAttempt(c: PeopleContext, failure?: Failure): string | undefined {
  const { tenant, attempt } = c.var;
  if (attempt === undefined) return undefined;
  const record: SignInRecord = {
    kind: "sign-in",
    id: crypto.randomUUID(),
    at: Date.now(),
    tenant: tenant.name,
    ...attempt,
    outcome: failure ? "failed" : "ok",
    ip: addressIn(c.req.raw.headers),
    reason: (failure?.details.reason ?? failure?.message)?.slice(0, LONGEST_REASON),
  };
  c.executionCtx.waitUntil(enqueue(c, record));
  return record.id;
}

async function enqueue({ env }: PeopleContext, record: SignInRecord): Promise<void> {
  const { id, tenant, step, subject, reason } = record;
  if (reason !== undefined) logFailure("sign-in.failed", { id, tenant, step, subject, reason });
  try {
    const bucket = JSON.stringify(["people", tenant, "audit", subject]);
    if (record.outcome === "failed" && (await env.admit(bucket, FAILURES_PER_MINUTE, 60)) > 0) return;
    await env.auditQueue.send(record, { contentType: "json" });
  } catch (error) {
    logFailure("audit.lost", { id, tenant, subject, reason: messageOf(error) });
  }
}
