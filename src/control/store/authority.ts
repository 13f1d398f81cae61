import { NeonDbError } from "@neondatabase/serverless";
import { PosternError } from "../../platform/errors.ts";
import type { Database, Statement } from "./database.ts";

/** An admin token, and whose it is. */
export interface TokenHolder {
  tokenId: string;
  subject: string;
}

/** An admin was let in, but lost their authority before their change committed. Nothing was saved. */
export class AuthorityLost extends PosternError {
  readonly code = "authority-lost";
}

/**
 * Rolls its batch back unless the token still holds, its subject is not blocked and its tenant is not being deleted.
 * Each of those is written under the tenant's lock, so put it after the statement that takes that. A batch has no
 * branches, so it fails by taking the logarithm of zero, which no other statement does.
 */
export function requireAuthority(db: Database, tenant: string, { tokenId, subject }: TokenHolder): Statement {
  return db`
    select ln(count(*)) from tokens join tenants on tenants.name = tokens.tenant
    where tenant = ${tenant} and id = ${tokenId} and revoked_at is null and expires_at > now() and not deleting
      and not exists (select from blocks where tenant = ${tenant} and subject_json = ${JSON.stringify(subject)})`;
}

/** Catches the failure of a transaction that holds `requireAuthority`. */
export function refuseIfAuthorityLost(error: unknown): never {
  if (!(error instanceof NeonDbError && error.code === "2201E")) throw error;
  throw new AuthorityLost("This admin token no longer holds. Nothing was saved.");
}
