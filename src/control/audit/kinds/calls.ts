import * as z from "zod";
import { type CallRecord, OUTCOMES } from "../../../contracts/call-record.ts";
import type { Database, Statement } from "../../store/database.ts";
import { type EntrySource, equals, equalsJson } from "../filters.ts";

export const callSchema = z.object({
  kind: z.literal("call"),
  id: z.uuid(),
  at: z.iso.datetime(),
  requestId: z.string(),
  server: z.string(),
  revision: z.int(),
  subject: z.string(),
  tokenId: z.string().optional().describe("The id of Postern's token or sign-in, or an issuer's `jti`."),
  teams: z.array(z.string()).optional(),
  client: z.string().optional().describe("The name that the client gives itself, or else its User-Agent."),
  ip: z.string().optional(),
  traceId: z.string().optional(),
  method: z.string(),
  upstream: z.string().optional(),
  name: z.string(),
  outcome: z.enum(OUTCOMES),
  durationMs: z.int(),
  policies: z.array(
    z.object({
      index: z.int(),
      use: z.string(),
      effect: z.enum(["denied", "modified", "failed", "held", "approved"]),
      enforced: z.boolean(),
      reason: z.string().optional(),
    }),
  ),
  arguments: z.any().optional(),
  truncated: z.boolean(),
});

export const calls: EntrySource = {
  table: "audited_calls",
  columns: `
    request_id as "requestId", server, revision, subject_json::json as subject, token_id_json::json as "tokenId",
    ('[' || array_to_string(teams_json, ',') || ']')::json as teams, client_json::json as client,
    ip_json::json as ip, trace_id as "traceId", method, upstream, name_json::json as name, outcome,
    duration_ms as "durationMs", policies_json::json as policies, arguments_json as arguments, truncated`,
  filters: {
    server: equals("server"),
    subject: equalsJson("subject_json"),
    method: equals("method"),
    upstream: equals("upstream"),
    name: equalsJson("name_json"),
    outcome: equals("outcome"),
    requestId: equals("request_id"),
    tokenId: equalsJson("token_id_json"),
    team: (db, team) => db`${JSON.stringify(team)} = any (teams_json)`,
    client: equalsJson("client_json"),
    ip: equalsJson("ip_json"),
    traceId: equals("trace_id"),
  },
};

/**
 * Safe to repeat. The calls of a tenant that has since been deleted are dropped. A later one of its name starts
 * at a higher revision, which tells their calls apart as soon as that is recorded.
 */
export function insertCalls(db: Database, records: CallRecord[]): Statement {
  const rows = records.map((record) => ({
    id: record.id,
    tenant: record.tenant,
    at: new Date(record.at),
    duration_ms: Math.round(record.durationMs),
    request_id: record.requestId,
    server: record.server,
    revision: record.revision,
    subject_json: JSON.stringify(record.subject),
    token_id_json: JSON.stringify(record.tokenId),
    teams_json: record.teams?.map((team) => JSON.stringify(team)),
    client_json: JSON.stringify(record.client),
    ip_json: JSON.stringify(record.ip),
    trace_id: record.traceId,
    method: record.method,
    upstream: record.upstream || null,
    name_json: JSON.stringify(record.name),
    outcome: record.outcome,
    policies_json: JSON.stringify(record.policies),
    arguments_json: record.arguments,
    truncated: record.truncated,
  }));
  return db`
    insert into audited_calls
    select calls.* from json_populate_recordset(null::audited_calls, ${JSON.stringify(rows)}) as calls
    join tenants on tenants.name = calls.tenant
    where coalesce(
      calls.revision >= (select min(number) from revisions where tenant = tenants.name), calls.at >= tenants.created_at)
    on conflict (id) do nothing`;
}
