import type { Destination } from "../../../contracts/snapshot.ts";
import { compileDestination } from "../../compile/destination.ts";
import type { DestinationConfig } from "../../config/export.ts";
import { type Database, readTogether } from "../../store/database.ts";
import { type SealedSecret, secretsQuery } from "../../store/secrets.ts";
import { type Entry, type EntryRow, entriesAmong, entryOf } from "../entries.ts";

/* The records that a tenant's collector has yet to take. Triggers in Postgres add them. */

/** A batch ends with the record that takes it past `bytes`. */
export const BATCH = { records: 500, bytes: 512 * 1024 };

export interface Batch {
  /** Undefined if the tenant has no export, or is gone. */
  destination: Destination | undefined;
  /** With those whose record has been deleted by hand, which would otherwise stay in the outbox for ever. */
  ids: string[];
  entries: Entry[];
}

export async function readBatch(db: Database, tenant: string): Promise<Batch> {
  const next = db`
    select id from (
      select id, bytes, sum(bytes) over (order by position) as total
      from (select * from audit_outbox where tenant = ${tenant} order by position limit ${BATCH.records}) as oldest
    ) as sized where total - bytes < ${BATCH.bytes}`;
  const [[exporting], secrets, ids, ...rows] = await readTogether<
    [{ settings: DestinationConfig }[], SealedSecret[], { id: string }[], ...EntryRow[][]]
  >(db, [
    db`select settings from audit_exports where tenant = ${tenant}`,
    db`${secretsQuery(db, tenant)} and name in (select secret from secret_uses where tenant = ${tenant})`,
    next,
    ...entriesAmong(db, tenant, next),
  ]);

  const sealed = new Map(secrets.map(({ name, sealed }) => [name, sealed]));
  const destination = exporting && compileDestination(exporting.settings, sealed);
  if (exporting && !destination) throw new Error("A secret that its headers name is not set");
  const oldestFirst = rows.flat().sort((a, b) => (a.cursor < b.cursor ? -1 : 1));
  return { destination, ids: ids.map(({ id }) => id), entries: oldestFirst.map(entryOf) };
}

export async function markExported(db: Database, tenant: string, ids: string[]): Promise<void> {
  await db`delete from audit_outbox where tenant = ${tenant} and id = any (${ids}::uuid[])`;
}

export interface Backlog {
  waiting: number;
  /** How long the oldest has waited. */
  lagSeconds: number;
}

/** Undefined if the tenant has no export. */
export async function readBacklog(db: Database, tenant: string): Promise<Backlog | undefined> {
  const [backlog] = await db`
    select count(id)::integer as waiting,
      greatest(0, extract(epoch from now() - min(queued_at)))::integer as "lagSeconds"
    from audit_exports left join audit_outbox using (tenant) where tenant = ${tenant} group by tenant`;
  return backlog as Backlog | undefined;
}
