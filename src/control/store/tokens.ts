import type { Caller } from "../../contracts/snapshot.ts";
import { claimedTenant, type TokenUse, verifyTenantToken } from "../../keys/token.ts";
import { nameSchema } from "../config/names.ts";
import type { Database, Statement } from "./database.ts";
import { readKeys } from "./tenants.ts";

export interface TokenRecord {
  id: string;
  claims: Caller & { servers?: string[]; connector?: boolean };
  admin: "read" | "write" | null;
  label: string | null;
  createdBy: string;
  createdAt: Date;
  expiresAt: Date;
  revokedAt: Date | null;
}

function tokenColumns(db: Database): Statement {
  return db`
    id, claims, admin, label, created_by as "createdBy", created_at as "createdAt", expires_at as "expiresAt",
    revoked_at as "revokedAt"`;
}

export function insertToken(
  db: Database,
  tenant: string,
  token: Omit<TokenRecord, "createdAt" | "revokedAt">,
): Statement {
  const { id, claims, admin, label, createdBy, expiresAt } = token;
  const connector = claims.connector ? claims.subject : null;
  return db`
    insert into tokens (id, tenant, claims, admin, connector, label, created_by, expires_at)
    values (${id}, ${tenant}, ${JSON.stringify(claims)}, ${admin}, ${connector}, ${label}, ${createdBy}, ${expiresAt.toISOString()})`;
}

export async function readToken(db: Database, tenant: string, id: string): Promise<TokenRecord | undefined> {
  const [token] = await db`select ${tokenColumns(db)} from tokens where tenant = ${tenant} and id = ${id}`;
  return token as TokenRecord | undefined;
}

/** The record of a token that holds for this use. It reads the token's row, so a revocation counts at once. */
export async function issuedToken(
  db: Database,
  token: string,
  use: TokenUse,
): Promise<(TokenRecord & { tenant: string }) | undefined> {
  const record = await signedToken(db, token, use);
  return record?.revokedAt ? undefined : record;
}

/** The record of an unexpired token that its tenant signed for this use, revoked or not. */
export async function signedToken(
  db: Database,
  token: string,
  use: TokenUse,
): Promise<(TokenRecord & { tenant: string }) | undefined> {
  const tenant = nameSchema.safeParse(claimedTenant(token)).data;
  if (tenant === undefined) return undefined;
  const keySet = await readKeys(db, tenant);
  const claims = keySet && (await verifyTenantToken(token, tenant, keySet.keys, use));
  const record = claims && (await readToken(db, tenant, claims.id));
  return record && { ...record, tenant };
}

/** Newest first, starting after the token `afterId`. */
export async function listTokens(
  db: Database,
  tenant: string,
  count: number,
  afterId?: string,
): Promise<TokenRecord[]> {
  const older = db`
    and (created_at, id) < (select created_at, id from tokens where tenant = ${tenant} and id = ${afterId})`;
  const rows = await db`
    select ${tokenColumns(db)} from tokens where tenant = ${tenant} ${afterId ? older : db``}
    order by created_at desc, id desc limit ${count}`;
  return rows as TokenRecord[];
}

/** The ids of the oldest tokens that were issued before this time, and are neither expired nor revoked. */
export async function liveTokensBefore(
  db: Database,
  tenant: string,
  time: Date,
  count: number,
): Promise<string[]> {
  const rows = await db`
    select id from tokens
    where tenant = ${tenant} and created_at < ${time.toISOString()} and expires_at > now() and revoked_at is null
    order by created_at limit ${count}`;
  return rows.map(({ id }) => id);
}

export function revokeToken(db: Database, tenant: string, id: string): Statement {
  return db`update tokens set revoked_at = now() where tenant = ${tenant} and id = ${id} and revoked_at is null`;
}

/** For when the keys that signed them are revoked. One that had expired is not shown as revoked. */
export function revokeAllTokens(db: Database, tenant: string): Statement {
  return db`
    update tokens set key_revoked = true, revoked_at = coalesce(revoked_at, now())
    where tenant = ${tenant} and not key_revoked and expires_at > now()`;
}

/** A token stays on the list for an hour past its expiry, in case the edge's clock is behind Postgres's. */
export function revokedTokensQuery(db: Database, tenant: string): Statement {
  return db`
    select id from tokens
    where tenant = ${tenant} and revoked_at is not null and not key_revoked and expires_at > now() - interval '1 hour'`;
}
