import type { TenantKeys } from "../../contracts/snapshot.ts";
import { diff } from "../compile/diff.ts";
import type { CompileInput, NameOwner } from "../compile/input.ts";
import { shapedDefinitions } from "../compile/shaped-tools.ts";
import { tenantSchema } from "../config/schema.ts";
import type { Publication, PublicationSource, Publishable } from "../publish/source.ts";
import type { OutboxRow } from "../publish/sweep.ts";
import {
  type CatalogObjectRow,
  type CatalogUpstreamRow,
  catalogQueries,
  definitionsByHash,
  toCatalogs,
} from "./catalogs.ts";
import { type Database, readTogether, type Statement } from "./database.ts";
import { type DocumentRows, documentQueries, toDocument } from "./documents.ts";
import { blocksQuery, endedSignInsQuery } from "./people.ts";
import { type SealedSecret, secretsQuery } from "./secrets.ts";
import { revokedTokensQuery } from "./tokens.ts";

type TenantRow = Omit<Publishable, "input"> & { keys: TenantKeys };

export function publicationSource(db: Database, tenant: string): PublicationSource {
  return {
    load: () => readPublishable(db, tenant),
    definitions: (hashes) => definitionsByHash(db, tenant, hashes),
    record: (publication) => record(db, tenant, publication),
  };
}

/** Of these tenants or, without a list, of all. */
export async function readOutbox(db: Database, tenants?: string[]): Promise<OutboxRow[]> {
  const rows = await db`
    select name, sequence, sequence > published_sequence as unpublished from tenants
    where ${tenants}::text[] is null or name = any(${tenants}::text[])`;
  return rows as OutboxRow[];
}

export async function readPublishable(db: Database, tenant: string): Promise<Publishable | undefined> {
  const [[row], owners, secrets, revoked, blocks, awaited, profiles, objects, ...documentRows] =
    await readTogether<
      [
        TenantRow[],
        NameOwner[],
        SealedSecret[],
        { id: string }[],
        { subject: string; liftedAt: Date | null }[],
        { name: string }[],
        CatalogUpstreamRow[],
        CatalogObjectRow[],
        ...DocumentRows,
      ]
    >(db, [
      db`select sequence, version, revision, keys from tenants where name = ${tenant}`,
      db`select server, kind, name, upstream from name_owners where tenant = ${tenant}`,
      secretsQuery(db, tenant),
      db`select id::text from (${revokedTokensQuery(db, tenant)}) as tokens union ${endedSignInsQuery(db, tenant)}`,
      blocksQuery(db, tenant),
      db`select name from upstreams where tenant = ${tenant} and checked_at is null`,
      ...catalogQueries(db, tenant),
      ...documentQueries(db, tenant),
    ]);
  if (row === undefined) return undefined;

  const { keys, ...position } = row;
  const input = await withDefinitions(db, tenant, {
    config: tenantSchema.parse(toDocument(documentRows)),
    catalogs: toCatalogs(profiles, objects),
    awaited: awaited.map(({ name }) => name),
    owners,
    keys,
    secrets: new Map(secrets.map(({ name, sealed }) => [name, sealed])),
    revoked: revoked.map(({ id }) => id),
    blocked: blocks.filter(({ liftedAt }) => !liftedAt).map(({ subject }) => subject),
    unblocked: new Map(
      blocks.flatMap(({ subject, liftedAt }) => (liftedAt ? [[subject, liftedAt.getTime()]] : [])),
    ),
  });
  return { ...position, input };
}

/** Adds the definitions that compiling this configuration reads. Most tenants have none, and make no query. */
export async function withDefinitions(
  db: Database,
  tenant: string,
  input: Omit<CompileInput, "definitions">,
): Promise<CompileInput> {
  const hashes = shapedDefinitions(input);
  return {
    ...input,
    definitions: hashes.length > 0 ? await definitionsByHash(db, tenant, hashes) : new Map(),
  };
}

/**
 * A publication may be recorded twice, after a newer one, or in a database restored to a time before it was
 * compiled. The conditions make that harmless. A change that makes no revision, such as `changes: review`,
 * shows in the next one, since a rollback past that revision undoes it too.
 */
async function record(db: Database, tenant: string, publication: Publication): Promise<void> {
  const { sequence, version, revision, summary, warnings, owners } = publication;
  const superseded = db`tenants where name = ${tenant} and revision < ${revision} and sequence >= ${sequence}`;
  const [previous] = await db`select summary from ${superseded}`;
  const differences = previous ? diff(previous.summary ?? undefined, summary) : [];
  const lastRevised = db`select last_sequence from revisions where tenant = ${tenant} order by number desc limit 1`;

  await db.transaction([
    db`select from tenants where name = ${tenant} for no key update`,
    db`
      insert into revisions (tenant, number, version, first_sequence, last_sequence, diff)
      select name, ${revision}, ${version}, coalesce((${lastRevised}), 0) + 1, ${sequence},
        ${JSON.stringify(differences)}
      from ${superseded}`,
    db`
      update tenants set published_sequence = ${sequence}, revision = ${revision},
        summary = coalesce(${previous && JSON.stringify(summary)}::json, summary), warnings = ${JSON.stringify(warnings)}
      where name = ${tenant} and ${sequence} between published_sequence and sequence and revision <= ${revision}`,
    replaceOwners(db, tenant, sequence, owners),
  ]);
}

/** The joins pass over servers and upstreams that have been deleted since the publication was compiled. */
function replaceOwners(db: Database, tenant: string, sequence: number, owners: NameOwner[]): Statement {
  const isLatest = db`exists (select from tenants where name = ${tenant} and published_sequence = ${sequence})`;
  return db`
    with owned as (
      select server, kind, sha256(convert_to(name, 'UTF8')) as name_hash, name::json, upstream
      from unnest(
        ${owners.map(({ server }) => server)}::text[], ${owners.map(({ kind }) => kind)}::text[],
        ${owners.map(({ name }) => JSON.stringify(name))}::text[], ${owners.map(({ upstream }) => upstream)}::text[]
      ) as given (server, kind, name, upstream)
    ), released as (
      delete from name_owners as stored where tenant = ${tenant} and ${isLatest} and not exists (
        select from owned
        where (server, kind, name_hash) = (stored.server, stored.kind, stored.name_hash)
      )
    )
    insert into name_owners (tenant, server, kind, name_hash, name, upstream)
    select ${tenant}::text, server, kind, name_hash, name, upstream from owned
    where ${isLatest}
      and server in (select name from servers where tenant = ${tenant})
      and upstream in (select name from upstreams where tenant = ${tenant})
    on conflict (tenant, server, kind, name_hash) do update set upstream = excluded.upstream
    where name_owners.upstream <> excluded.upstream`;
}
