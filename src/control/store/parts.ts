import type { JsonObject } from "../../protocol/json.ts";
import { type Database, readTogether, type Statement } from "./database.ts";
import { type GrantRow, type PartRow, withGrants } from "./documents.ts";
import { STATUS_COLUMNS, type StatusRow, statusOf, type UpstreamStatus, withHealth } from "./status.ts";

/** One part by name, or a run of them in order. */
export type Selection = { name: string } | { count: number; after?: string };

/** Some of a document's upstreams or servers, with the version that they were read at. */
export interface Parts<Part> {
  version: number;
  parts: Part[];
}

function selected(db: Database, tenant: string, selection: Selection): Statement {
  if ("name" in selection) return db`where tenant = ${tenant} and name = ${selection.name}`;
  return db`where tenant = ${tenant} and name > ${selection.after ?? ""} order by name limit ${selection.count}`;
}

export async function readUpstreams(
  db: Database,
  tenant: string,
  selection: Selection,
): Promise<Parts<PartRow & { status: UpstreamStatus }>> {
  const [[{ version }], rows] = await readTogether<[[{ version: number }], (PartRow & StatusRow)[]]>(db, [
    db`select version from tenants where name = ${tenant}`,
    db`select ${db.unsafe(STATUS_COLUMNS)} from upstreams ${selected(db, tenant, selection)}`,
  ]);
  const parts = (await withHealth(db, tenant, rows)).map((row) => ({
    name: row.name,
    settings: row.settings,
    status: statusOf(row),
  }));
  return { version, parts };
}

export async function readServers(
  db: Database,
  tenant: string,
  selection: Selection,
): Promise<Parts<{ name: string; settings: JsonObject }> & { warnings: string[] }> {
  const [[{ version, warnings }], servers, grants] = await readTogether<
    [[{ version: number; warnings: string[] }], PartRow[], GrantRow[]]
  >(db, [
    db`select version, warnings from tenants where name = ${tenant}`,
    db`select name, settings from servers ${selected(db, tenant, selection)}`,
    db`
      select server, principals, scopes, access from grants
      where tenant = ${tenant} and server in (select name from servers ${selected(db, tenant, selection)})
      order by position`,
  ]);
  return { version, warnings, parts: withGrants(servers, grants) };
}

/** The upstreams that have not been polled since their settings or their secret last changed. */
export async function unpolledUpstreams(db: Database, tenant: string): Promise<string[]> {
  const rows = await db`select name from upstreams where tenant = ${tenant} and state = 'unknown'`;
  return rows.map(({ name }) => name);
}

/** Those of `names` that are no server of the tenant. */
export async function absentServers(db: Database, tenant: string, names: string[]): Promise<string[]> {
  const rows = await db`select name from servers where tenant = ${tenant} and name = any(${names}::text[])`;
  return [...new Set(names).difference(new Set(rows.map(({ name }) => name)))];
}
