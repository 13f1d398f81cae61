import type { CallRecord } from "../../contracts/call-record.ts";
import type { SignInRecord } from "../../contracts/sign-in-record.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import type { Env } from "../env.ts";
import { connect, isOutage } from "../store/database.ts";
import { exportingAmong, wakeExports } from "./export/wake.ts";
import { insertCalls } from "./kinds/calls.ts";
import { insertSignIns } from "./kinds/sign-ins.ts";

type AuditRecord = CallRecord | SignInRecord;

/** A queue's name starts with that of its gateway, which the operator chooses. */
export function isAuditQueue(name: string): boolean {
  return name.endsWith("-audit");
}

/** With the 100 retries that a queue allows, this outlasts about three days without Postgres. */
const LONGEST_RETRY_SECONDS = 3600;

function isSignIn(record: AuditRecord): record is SignInRecord {
  return "kind" in record && record.kind === "sign-in";
}

async function store(env: Env, messages: readonly Message<AuditRecord>[]): Promise<void> {
  const db = connect(env);
  try {
    const records = messages.map(({ body }) => body);
    const calls = records.filter((record) => !isSignIn(record)) as CallRecord[];
    const signIns = records.filter(isSignIn);
    const tenants = records.map(({ tenant }) => tenant);
    const results = await db.transaction([
      insertCalls(db, calls),
      insertSignIns(db, signIns),
      exportingAmong(db, tenants),
    ]);
    await wakeExports(env, results.at(-1) ?? []);
    for (const message of messages) message.ack();
  } catch (error) {
    if (messages.length > 1 && !isOutage(error)) {
      // One record that Postgres refuses must not hold back the rest.
      for (const message of messages) await store(env, [message]);
      return;
    }
    logFailure("audit.store_failed", { records: messages.length, error: messageOf(error) });
    for (const message of messages) {
      message.retry({ delaySeconds: Math.min(2 ** message.attempts, LONGEST_RETRY_SECONDS) });
    }
  }
}

export function consumeAuditBatch(batch: MessageBatch<AuditRecord>, env: Env): Promise<void> {
  return store(env, batch.messages);
}
