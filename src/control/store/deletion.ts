import type { TenantKeys } from "../../contracts/snapshot.ts";
import type { Database, Statement } from "./database.ts";

/* The rows of a tenant that is being deleted. No statement touches a later tenant of the same name. */

/** The tables that grow without a limit. The others go with the tenant's row, in one statement. */
const HISTORY = [
  "audited_calls",
  "audited_sign_ins",
  "audited_refusals",
  "audit_outbox",
  "changes",
  "revisions",
  "documents",
];
const ROWS_AT_A_TIME = 10_000;

function owned(db: Database, tenant: string): Statement {
  return db`tenant = (select name from tenants where name = ${tenant} and deleting)`;
}

/** From here on the API refuses the tenant and its tokens. Undefined if there is no such tenant. */
export async function markDeleting(
  db: Database,
  tenant: string,
): Promise<{ keys: TenantKeys; revision: number } | undefined> {
  await db.scheduler.expectWrite(tenant);
  const [row] = await db`update tenants set deleting = true where name = ${tenant} returning keys, revision`;
  return row as { keys: TenantKeys; revision: number } | undefined;
}

/** A kind of Durable Object, of which the tenant has one for each name in a table. */
export interface ObjectIndex {
  some(count: number): Promise<string[]>;
  /** Call it once their objects are erased. */
  remove(names: string[]): Promise<unknown>;
}

function indexOf(db: Database, tenant: string, table: string, column: string): ObjectIndex {
  const name = db.unsafe(column);
  const rows = db`${db.unsafe(table)} where ${owned(db, tenant)} and ${name} is not null`;
  return {
    some: async (count) =>
      (await db`select distinct ${name} as name from ${rows} limit ${count}`).map((row) => row.name),
    remove: (names) => db`delete from ${rows} and ${name} = any(${names}::text[])`,
  };
}

export function connectorIndex(db: Database, tenant: string): ObjectIndex {
  return indexOf(db, tenant, "tokens", "connector");
}

export function upstreamIndex(db: Database, tenant: string): ObjectIndex {
  return indexOf(db, tenant, "upstreams", "name");
}

/** Its names are subjects as JSON text. */
export function peopleIndex(db: Database, tenant: string): ObjectIndex {
  return indexOf(db, tenant, "people", "subject_json");
}

/** Deletes as many rows as fit well within a query's time. True once none is left. */
export async function deleteHistory(db: Database, tenant: string): Promise<boolean> {
  const results = await db.transaction(
    HISTORY.map((name) => db.unsafe(name)).map(
      (table) => db`
        with deleted as (
          delete from ${table}
          where ctid = any(array(select ctid from ${table} where ${owned(db, tenant)} limit ${ROWS_AT_A_TIME}))
          returning 1
        )
        select count(*)::integer as count from deleted`,
    ),
  );
  return results.every(([row]) => row?.count < ROWS_AT_A_TIME);
}

/** From here on nothing is exported, even if the tenant's `AuditRelay` is woken. */
export async function deleteAuditExport(db: Database, tenant: string): Promise<void> {
  await db`delete from audit_exports where ${owned(db, tenant)}`;
}

/** Deletes all that is left, and so frees the name. */
export async function deleteTenant(db: Database, tenant: string): Promise<void> {
  await db.scheduler.expectWrite(tenant);
  await db.transaction([
    // These keep secrets from being deleted, and the cascade may reach the secrets first.
    db`delete from secret_uses where ${owned(db, tenant)}`,
    db`delete from upstreams where ${owned(db, tenant)}`,
    db`delete from tenants where name = ${tenant} and deleting`,
  ]);
}
