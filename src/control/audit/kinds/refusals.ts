import * as z from "zod";
import { REFUSING_ENDPOINTS, type RefusalRecord } from "../../../contracts/refusal-record.ts";
import type { Database, Statement } from "../../store/database.ts";
import { type EntrySource, equals, equalsJson } from "../filters.ts";

export const refusalSchema = z.object({
  kind: z.literal("refusal"),
  id: z.uuid(),
  at: z.iso.datetime(),
  endpoint: z.enum(REFUSING_ENDPOINTS),
  status: z.literal([401, 403]),
  verified: z.boolean().describe("Whether the token's signature was good. Only then is the subject known."),
  reason: z.string(),
  server: z.string().optional().describe("Left out if there is no such server."),
  route: z.string().optional().describe("The API's method and route."),
  subject: z.string().optional(),
  tokenId: z.string().optional(),
  client: z.string().optional().describe("The User-Agent."),
  ip: z.string().optional(),
  omitted: z.int().optional().describe("Set if the entry stands for this many refusals that were left out."),
});

export const refusals: EntrySource = {
  table: "audited_refusals",
  columns: `
    endpoint, status, verified, reason_json::json as reason, server, route, subject_json::json as subject,
    token_id_json::json as "tokenId", client_json::json as client, ip_json::json as ip, to_json(omitted) as omitted`,
  filters: {
    status: equals("status"),
    server: equals("server"),
    subject: equalsJson("subject_json"),
    tokenId: equalsJson("token_id_json"),
    client: equalsJson("client_json"),
    ip: equalsJson("ip_json"),
    requestId: equals("id::text"),
  },
};

/** A refusal on its way to Postgres, and whether the collector has it already. */
export type KeptRefusal = RefusalRecord & { exported?: boolean };

/** Safe to repeat. The refusals of a tenant that has since been deleted are dropped, even if another has its name. */
export function insertRefusals(db: Database, tenant: string, records: KeptRefusal[]): Statement {
  const rows = records.map(({ at, reason, subject, tokenId, client, ip, exported = false, ...plain }) => ({
    ...plain,
    tenant,
    at: new Date(at),
    reason_json: JSON.stringify(reason),
    subject_json: JSON.stringify(subject),
    token_id_json: JSON.stringify(tokenId),
    client_json: JSON.stringify(client),
    ip_json: JSON.stringify(ip),
    exported,
  }));
  return db`
    insert into audited_refusals
    select records.* from json_populate_recordset(null::audited_refusals, ${JSON.stringify(rows)}) as records
    join tenants on tenants.name = records.tenant and tenants.created_at <= records.at
    on conflict (id) do nothing`;
}
