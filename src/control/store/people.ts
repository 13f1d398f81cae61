import type { PersonSummary } from "../../people/person/person.ts";
import type { Database, Statement } from "./database.ts";

/* The index of people, and the subjects that are blocked. A subject is kept as JSON text, since it may hold NUL. */

/** Does nothing if the tenant is gone, or is a later one of the same name. */
export function upsertPerson(db: Database, summary: PersonSummary): Statement {
  const { tenant, subject, seenAt } = summary;
  return db`
    insert into people (tenant, subject_json, summary)
    select name, ${JSON.stringify(subject)}, ${JSON.stringify(summary)} from tenants
    where name = ${tenant} and created_at < ${new Date(seenAt).toISOString()}
    on conflict (tenant, subject_json) do update set summary = excluded.summary`;
}

export function deletePerson(db: Database, tenant: string, subject: string): Statement {
  return db`delete from people where tenant = ${tenant} and subject_json = ${JSON.stringify(subject)}`;
}

export interface PersonRow {
  subject: string;
  /** Null for a subject who is blocked and has no sign-in to show. */
  summary: PersonSummary | null;
  blocked: boolean;
}

/** Those who have signed in or are blocked, in the order of their subjects. */
export async function listPeople(
  db: Database,
  tenant: string,
  count: number,
  after?: string,
): Promise<PersonRow[]> {
  const later = db`tenant = ${tenant} and subject_json > ${JSON.stringify(after) ?? ""} order by subject_json limit ${count}`;
  const rows = await db`
    select subject_json::json as subject, summary, blocks.tenant is not null as blocked
    from (select * from people where ${later}) as people
    full join (select * from blocks where ${later}) as blocks using (subject_json)
    order by subject_json limit ${count}`;
  return rows as PersonRow[];
}

export async function isBlocked(db: Database, tenant: string, subject: string): Promise<boolean> {
  const rows =
    await db`select from blocks where tenant = ${tenant} and subject_json = ${JSON.stringify(subject)}`;
  return rows.length > 0;
}

export async function countBlocks(db: Database, tenant: string): Promise<number> {
  const [row] = await db`select count(*)::integer as count from blocks where tenant = ${tenant}`;
  return row?.count;
}

export function insertBlock(db: Database, tenant: string, subject: string): Statement {
  return db`insert into blocks (tenant, subject_json) values (${tenant}, ${JSON.stringify(subject)}) on conflict do nothing`;
}

export function liftBlock(db: Database, tenant: string, subject: string): Statement {
  return db`
    with lifted as (
      delete from blocks where tenant = ${tenant} and subject_json = ${JSON.stringify(subject)}
      returning tenant, subject_json
    )
    insert into lifted_blocks (tenant, subject_json) select * from lifted
    on conflict (tenant, subject_json) do update set at = now()`;
}

/** The longest `accessSeconds`, and an hour in case the edge's clock is behind Postgres's. */
function mayHaveTokens(db: Database): Statement {
  return db`ended_at > now() - interval '25 hours'`;
}

export function endSignIns(db: Database, tenant: string, ids: string[]): Statement[] {
  return [
    db`delete from ended_sign_ins where tenant = ${tenant} and not ${mayHaveTokens(db)}`,
    db`insert into ended_sign_ins (tenant, id) select ${tenant}::text, unnest(${ids}::text[]) on conflict do nothing`,
  ];
}

export function endedSignInsQuery(db: Database, tenant: string): Statement {
  return db`select id from ended_sign_ins where tenant = ${tenant} and ${mayHaveTokens(db)}`;
}

/** `liftedAt` is null while a block stands. A lifted one is left out once the sessions before it have long expired. */
export function blocksQuery(db: Database, tenant: string): Statement {
  return db`
    select subject_json::json as subject, null as "liftedAt" from blocks where tenant = ${tenant}
    union all
    select subject_json::json, at from lifted_blocks where tenant = ${tenant} and at > now() - interval '30 days'`;
}
