import type { CallRecord } from "../../contracts/call-record.ts";
import type { SignInRecord } from "../../contracts/sign-in-record.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import type { Env } from "../env.ts";
import { connect, type Database, isOutage } from "../store/database.ts";
import { storeSignIns } from "./sign-ins.ts";

type AuditRecord = CallRecord | SignInRecord;

/** A queue's name starts with that of its gateway, which the operator chooses. */
export function isAuditQueue(name: string): boolean {
  return name.endsWith("-audit");
}

/** With the 100 retries that a queue allows, this outlasts about three days without Postgres. */
const LONGEST_RETRY_SECONDS = 3600;

/** Safe to repeat. The calls of a tenant that has since been deleted are dropped. */
async function storeCalls(db: Database, records: CallRecord[]): Promise<void> {
  const rows = records.map((record) => ({
    id: record.id,
    tenant: record.tenant,
    at: new Date(record.at),
    duration_ms: Math.round(record.durationMs),
    request_id: record.requestId,
    server: record.server,
    revision: record.revision,
    subject_json: JSON.stringify(record.subject),
    method: record.method,
    upstream: record.upstream || null,
    name_json: JSON.stringify(record.name),
    outcome: record.outcome,
    policies_json: JSON.stringify(record.policies),
    arguments_json: record.arguments,
    truncated: record.truncated,
  }));
  await db`
    insert into audited_calls
    select calls.* from json_populate_recordset(null::audited_calls, ${JSON.stringify(rows)}) as calls
    join tenants on tenants.name = calls.tenant
    on conflict (id) do nothing`;
}

function isSignIn(record: AuditRecord): record is SignInRecord {
  return "kind" in record && record.kind === "sign-in";
}

async function store(db: Database, messages: readonly Message<AuditRecord>[]): Promise<void> {
  try {
    const records = messages.map(({ body }) => body);
    const calls = records.filter((record) => !isSignIn(record)) as CallRecord[];
    const signIns = records.filter(isSignIn);
    if (calls.length > 0) await storeCalls(db, calls);
    if (signIns.length > 0) await storeSignIns(db, signIns);
    for (const message of messages) message.ack();
  } catch (error) {
    if (messages.length > 1 && !isOutage(error)) {
      // One record that Postgres refuses must not hold back the rest.
      for (const message of messages) await store(db, [message]);
      return;
    }
    logFailure("audit.store_failed", { records: messages.length, error: messageOf(error) });
    for (const message of messages) {
      message.retry({ delaySeconds: Math.min(2 ** message.attempts, LONGEST_RETRY_SECONDS) });
    }
  }
}

export function consumeAuditBatch(batch: MessageBatch<AuditRecord>, env: Env): Promise<void> {
  return store(connect(env), batch.messages);
}
