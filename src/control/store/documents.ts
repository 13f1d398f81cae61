import type { JsonObject } from "../../protocol/json.ts";
import { headerSecretsOf, secretOf } from "../../upstream/credentials/index.ts";
import { secretReferences } from "../config/check.ts";
import { changedParts, partsOf, type TenantDocument } from "../config/document.ts";
import type { TenantConfig } from "../config/schema.ts";
import type { Position } from "./changes.ts";
import { type Database, readTogether, type Statement } from "./database.ts";

/*
 * The document is spread over four tables. Where a row's settings once held a collection that now lives in
 * another table, they keep it empty, so the document reads back as it was written.
 */

export interface StoredDocument extends Position {
  document: TenantDocument;
  /** The names of the tenant's secrets. */
  secrets: Set<string>;
}

export type PartRow = { name: string; settings: JsonObject };
export type GrantRow = {
  server: string;
  principals: string[];
  scopes: string[] | null;
  access: JsonObject | "all";
};
export type DocumentRows = [(Position & { settings: TenantDocument })[], PartRow[], PartRow[], GrantRow[]];

export function documentQueries(db: Database, tenant: string): Statement[] {
  return [
    db`select version, sequence, settings from tenants where name = ${tenant}`,
    db`select name, settings from upstreams where tenant = ${tenant} order by name`,
    db`select name, settings from servers where tenant = ${tenant} order by name`,
    db`select server, principals, scopes, access from grants where tenant = ${tenant} order by position`,
  ];
}

export function withGrants(servers: PartRow[], grantRows: GrantRow[]): PartRow[] {
  const rowsOf = Map.groupBy(grantRows, ({ server }) => server);
  return servers.map(({ name, settings }) => {
    const grants = rowsOf.get(name)?.map(toGrant);
    return { name, settings: grants ? { ...settings, grants } : settings };
  });
}

function toGrant({ principals: to, scopes, access }: GrantRow): JsonObject {
  return scopes ? { to, scopes, access } : { to, access };
}

function toSection(rows: PartRow[]): Record<string, JsonObject> {
  return Object.fromEntries(rows.map(({ name, settings }) => [name, settings]));
}

export function toDocument([[tenant], upstreams, servers, grants]: DocumentRows): TenantDocument {
  const document = { ...tenant?.settings };
  document.upstreams &&= toSection(upstreams);
  document.servers &&= toSection(withGrants(servers, grants));
  return document;
}

export async function readDocument(db: Database, tenant: string): Promise<StoredDocument | undefined> {
  const [secrets, ...rows] = await readTogether<[{ name: string }[], ...DocumentRows]>(db, [
    db`select name from secrets where tenant = ${tenant}`,
    ...documentQueries(db, tenant),
  ]);
  const [[position]] = rows;
  if (position === undefined) return undefined;
  const { version, sequence } = position;
  return { version, sequence, document: toDocument(rows), secrets: new Set(secrets.map(({ name }) => name)) };
}

export interface Replacement {
  tenant: string;
  /** One more than the version of `before`. */
  version: number;
  before: TenantDocument;
  after: TenantDocument;
  /** `after`, checked. */
  config: TenantConfig;
}

/**
 * The same few statements for a document of any size. They break a unique key if another writer has taken
 * the version, and a foreign key if a secret has been deleted meanwhile.
 */
export function replaceDocument(db: Database, replacement: Replacement): Statement[] {
  const { tenant, version, after, config } = replacement;
  const settings = { ...after, upstreams: after.upstreams && {}, servers: after.servers && {} };
  const secrets = [...new Set(secretReferences(config).map(([, name]) => name))];
  return [
    db`insert into documents (tenant, version, body) values (${tenant}, ${version}, ${JSON.stringify(after)})`,
    db`update tenants set version = ${version}, settings = ${JSON.stringify(settings)} where name = ${tenant}`,
    db`delete from secret_uses where tenant = ${tenant}`,
    db`insert into secret_uses (tenant, secret) select ${tenant}::text, unnest(${secrets}::text[])`,
    replaceAuditExport(db, replacement),
    ...replaceUpstreams(db, replacement),
    ...replaceServers(db, replacement),
  ];
}

/** The records that wait for a collector go to its successor, and are dropped from the outbox if there is none. */
function replaceAuditExport(db: Database, { tenant, config }: Replacement): Statement {
  const settings = config.export?.audit;
  if (!settings) return db`delete from audit_exports where tenant = ${tenant}`;
  return db`
    insert into audit_exports (tenant, settings) values (${tenant}, ${JSON.stringify(settings)})
    on conflict (tenant) do update set settings = excluded.settings`;
}

function replaceUpstreams(
  db: Database,
  { tenant, version, before, after, config }: Replacement,
): Statement[] {
  const changed = changedParts(before, after, "upstreams");
  const names = [...changed.keys()];
  const settings = [...changed.values()].map((upstream) => JSON.stringify(upstream));
  const secrets = names.map((name) => secretOf(config.upstreams[name]?.auth));
  // Joined with spaces, which no secret's name has, since `unnest` cannot take a list of lists.
  const headerSecrets = names.map((name) =>
    headerSecretsOf(config.upstreams[name] ?? {})
      .map(([, secret]) => secret)
      .join(" "),
  );
  const kept = [...partsOf(after, "upstreams").keys()];
  return [
    db`delete from upstreams where tenant = ${tenant} and name <> all (${kept}::text[])`,
    db`
      insert into upstreams (tenant, version, name, settings, secret, header_secrets)
      select ${tenant}::text, ${version}::integer, name, settings::json, secret, string_to_array(header_secrets, ' ')
      from unnest(${names}::text[], ${settings}::text[], ${secrets}::text[], ${headerSecrets}::text[])
        as changed (name, settings, secret, header_secrets)
      on conflict (tenant, name) do update set
        version = excluded.version, settings = excluded.settings, secret = excluded.secret,
        header_secrets = excluded.header_secrets, ${pollAfresh(db)}`,
  ];
}

/** The assignments for an upstream whose settings or secret changed, so that its status no longer holds. */
export function pollAfresh(db: Database): Statement {
  return db`
    state = 'unknown', error = null, failures = 0, next_poll_at = now(), poll_ticket = nextval('poll_tickets')`;
}

function replaceServers(db: Database, { tenant, before, after }: Replacement): Statement[] {
  const changed = changedParts(before, after, "servers");
  const names = [...changed.keys()];
  const settings = [...changed.values()].map((server) =>
    JSON.stringify({ ...server, grants: server.grants && [] }),
  );
  const grants = [...changed].flatMap(([server, { grants = [] }]) =>
    (grants as JsonObject[]).map((grant, position) => ({ server, position, grant })),
  );
  const column = (field: string): (string | undefined)[] =>
    grants.map(({ grant }) => JSON.stringify(grant[field]));
  const kept = [...partsOf(after, "servers").keys()];
  return [
    db`delete from servers where tenant = ${tenant} and name <> all (${kept}::text[])`,
    db`
      insert into servers (tenant, name, settings)
      select ${tenant}::text, name, settings::json
      from unnest(${names}::text[], ${settings}::text[]) as changed (name, settings)
      on conflict (tenant, name) do update set settings = excluded.settings`,
    db`delete from grants where tenant = ${tenant} and server = any (${names}::text[])`,
    db`
      insert into grants (tenant, server, position, principals, scopes, access)
      select ${tenant}::text, server, position, principals::json, scopes::json, access::json
      from unnest(
        ${grants.map(({ server }) => server)}::text[], ${grants.map(({ position }) => position)}::integer[],
        ${column("to")}::text[], ${column("scopes")}::text[], ${column("access")}::text[]
      ) as changed (server, position, principals, scopes, access)`,
  ];
}
