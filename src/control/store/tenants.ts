import { NeonDbError } from "@neondatabase/serverless";
import type { TenantKeys } from "../../contracts/snapshot.ts";
import { generateTenantKeys, type TenantKeySet } from "../../keys/tenant-keys.ts";
import { PosternError } from "../../platform/errors.ts";
import type { Position } from "./changes.ts";
import type { Database, Statement } from "./database.ts";

export interface TenantStatus {
  name: string;
  version: number;
  /** The latest revision; 0 before the first. */
  revision: number;
  /** Whether a change is waiting to be published. */
  publishing: boolean;
  /** Whether it is being deleted. */
  deleting: boolean;
  createdAt: Date;
}

function statusColumns(db: Database): Statement {
  return db`name, version, revision, sequence > published_sequence as publishing, deleting, created_at as "createdAt"`;
}

/** Does nothing, and gives false, if the tenant exists. So concurrent creators agree on its keys. */
export async function createTenant(db: Database, keyring: string, tenant: string): Promise<boolean> {
  const { keys, tokenPrivateKey } = await generateTenantKeys(keyring, tenant);
  const created = await db`
    insert into tenants (name, keys, token_private_key)
    values (${tenant}, ${JSON.stringify(keys)}, ${tokenPrivateKey})
    on conflict do nothing returning name`;
  return created.length > 0;
}

/** Undefined if there is no such tenant. */
export async function isDeleting(db: Database, tenant: string): Promise<boolean | undefined> {
  const [row] = await db`select deleting from tenants where name = ${tenant}`;
  return row?.deleting;
}

export async function readPosition(db: Database, tenant: string): Promise<Position | undefined> {
  const [position] = await db`select sequence, version from tenants where name = ${tenant}`;
  return position as Position | undefined;
}

/** With the warnings of its latest publication. */
export async function readTenant(
  db: Database,
  tenant: string,
): Promise<(TenantStatus & { warnings: string[] }) | undefined> {
  const [status] = await db`select ${statusColumns(db)}, warnings from tenants where name = ${tenant}`;
  return status as (TenantStatus & { warnings: string[] }) | undefined;
}

export async function listTenants(db: Database, count: number, after = ""): Promise<TenantStatus[]> {
  const rows = await db`
    select ${statusColumns(db)} from tenants where name > ${after} order by name limit ${count}`;
  return rows as TenantStatus[];
}

/** A tenant that is being deleted has none, so none of its tokens holds. */
export async function readKeys(db: Database, tenant: string): Promise<TenantKeySet | undefined> {
  const [keys] = await db`
    select keys, token_private_key as "tokenPrivateKey" from tenants where name = ${tenant} and not deleting`;
  return keys as TenantKeySet | undefined;
}

/*
 * A batch has no branches, so these two roll theirs back, by dividing by zero, if the keys have changed since
 * they were read. Otherwise a slow writer could undo a revocation, or list a token that no key verifies.
 */

export function replaceKeys(
  db: Database,
  tenant: string,
  before: TenantKeySet,
  after: TenantKeySet,
): Statement {
  return db`
    with replaced as (
      update tenants set keys = ${JSON.stringify(after.keys)}, token_private_key = ${after.tokenPrivateKey}
      where name = ${tenant} and token_private_key = ${before.tokenPrivateKey} returning 1
    )
    select 1 / count(*) from replaced`;
}

export function requireUnrevoked(db: Database, tenant: string, { epoch = 0 }: TenantKeys): Statement {
  return db`
    select 1 / count(*) from tenants where name = ${tenant} and coalesce((keys->>'epoch')::bigint, 0) = ${epoch}`;
}

export class KeysChanged extends PosternError {
  readonly code = "keys-changed";
}

/** Catches the failure of a transaction that holds one of those. */
export function refuseIfKeysChanged(error: unknown): never {
  if (!(error instanceof NeonDbError && error.code === "22012")) throw error;
  throw new KeysChanged("The tenant's keys were replaced meanwhile. Nothing was saved; send it again.");
}
