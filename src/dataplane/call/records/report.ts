import type { CallOutcome, CallRecord, PolicyEffect } from "../../../contracts/call-record.ts";
import { logFailure, messageOf } from "../../../platform/log.ts";
import type { Answer, Denial } from "../../../policies/policy.ts";
import type { CallPolicies, TargetedCall } from "../policies/index.ts";
import { callRecord, requestIdOf } from "./call-record.ts";
import { reportHealth } from "./health.ts";

/** Keeps a log line and an Analytics Engine point small, whatever a caller sends. */
const LABEL_LENGTH = 256;
const SEND_RETRY_DELAYS_MS = [250, 2000];

export interface Ending {
  outcome: CallOutcome;
  /** Why the call `failed`, for the operator's log. */
  reason?: string;
  /** What went wrong, in case it bears on the upstream's health. */
  error?: Error;
}

export function outcomeOf(ending: Answer | { deny: Denial }): CallOutcome {
  if ("deny" in ending) return ending.deny.retryAfterSeconds === undefined ? "denied" : "limited";
  if ("error" in ending || ending.result.isError === true) return "error";
  return ending.result.resultType === "input_required" ? "input-required" : "ok";
}

function labels(call: TargetedCall): Record<string, string> {
  return {
    tenant: call.tenant,
    server: call.server.name,
    method: call.method,
    upstream: call.upstream,
    name: call.name.slice(0, LABEL_LENGTH),
    subject: call.caller.subject.slice(0, LABEL_LENGTH),
  };
}

function log(event: string, call: TargetedCall, fields: Record<string, string | number | undefined>): void {
  logFailure(event, { requestId: requestIdOf(call), ...labels(call), ...fields });
}

/** What an observing policy would have done is logged too, or nobody would see it without an audit. */
function logEffect(call: TargetedCall, { index, use, effect, enforced, reason }: PolicyEffect): void {
  if (effect === "failed") log("policy.failed", call, { policy: index, use, reason });
  else if (!enforced) log("policy.observed", call, { policy: index, use, effect });
}

/** A send that throws may still have arrived. The record's id makes a repeat harmless. */
async function enqueue(call: TargetedCall, record: CallRecord, attempt = 0): Promise<void> {
  try {
    await call.env.AUDIT_QUEUE.send(record, { contentType: "json" });
  } catch (error) {
    const delay = SEND_RETRY_DELAYS_MS[attempt];
    if (delay === undefined)
      return log("audit.lost", call, { outcome: record.outcome, reason: messageOf(error) });
    await scheduler.wait(delay);
    await enqueue(call, record, attempt + 1);
  }
}

/** Call once for every targeted call, however it ended. It does not delay the answer. */
export function reportCall(
  call: TargetedCall,
  { outcome, reason, error }: Ending,
  policies?: CallPolicies,
): void {
  const now = Date.now();
  if (policies?.approvalId) call.requestId = policies.approvalId;
  if (error || outcome === "ok") reportHealth(call, now, error);
  if (outcome === "failed") log("call.failed", call, { reason });
  for (const effect of policies?.effects ?? []) logEffect(call, effect);

  const entry = policies?.auditEntry();
  if (entry) call.context.waitUntil(enqueue(call, callRecord(call, outcome, entry, now)));

  call.env.CALL_ANALYTICS?.writeDataPoint({
    indexes: [call.tenant],
    blobs: [...Object.values(labels(call)), outcome],
    doubles: [now - call.startedAt],
  });
}
