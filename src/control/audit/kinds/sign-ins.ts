import * as z from "zod";
import { SIGN_IN_STEPS, type SignInRecord } from "../../../contracts/sign-in-record.ts";
import type { Database, Statement } from "../../store/database.ts";
import { type EntrySource, equals, equalsJson } from "../filters.ts";

export const signInSchema = z.object({
  kind: z.literal("sign-in"),
  id: z.uuid().describe("The page of a failure shows it to the person."),
  at: z.iso.datetime(),
  step: z.enum(SIGN_IN_STEPS),
  outcome: z.enum(["ok", "failed"]),
  subject: z.string().optional().describe("Left out if it failed before the person was known."),
  client: z.string().optional().describe("The name that the client gives itself."),
  server: z.string().optional(),
  ip: z.string().optional(),
  reason: z.string().optional().describe("The cause of a failure."),
});

export const signIns: EntrySource = {
  table: "audited_sign_ins",
  columns: `
    step, outcome, server, subject_json::json as subject, client_json::json as client, ip_json::json as ip,
    reason_json::json as reason`,
  filters: {
    server: equals("server"),
    subject: equalsJson("subject_json"),
    outcome: equals("outcome"),
    client: equalsJson("client_json"),
    ip: equalsJson("ip_json"),
    requestId: equals("id::text"),
  },
};

/** Safe to repeat. The records of a tenant that has since been deleted are dropped. */
export function insertSignIns(db: Database, records: SignInRecord[]): Statement {
  const rows = records.map(({ id, tenant, at, step, outcome, server, subject, client, ip, reason }) => ({
    id,
    tenant,
    at: new Date(at),
    step,
    outcome,
    server,
    subject_json: JSON.stringify(subject),
    client_json: JSON.stringify(client),
    ip_json: JSON.stringify(ip),
    reason_json: JSON.stringify(reason),
  }));
  return db`
    insert into audited_sign_ins
    select records.* from json_populate_recordset(null::audited_sign_ins, ${JSON.stringify(rows)}) as records
    join tenants on tenants.name = records.tenant and tenants.created_at <= records.at
    on conflict (id) do nothing`;
}
