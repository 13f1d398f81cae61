import type { TenantKeys } from "../../contracts/snapshot.ts";
import { LIMITS } from "../../platform/limits.ts";
import { tenantSchema } from "../config/schema.ts";
import type { Database } from "../store/database.ts";
import { readSettings } from "../store/logins.ts";
import { liveTokensBefore } from "../store/tokens.ts";
import { Problem } from "./problem.ts";

const DAY_MS = 86_400_000;
/** A token that was being issued during a rotation has the old keys, and is stored within this time. */
const ISSUING_MS = 120_000;
const TOKENS_NAMED = 5;

/**
 * Keeps a rotation within the limit of earlier keys, by dropping the oldest set. Throws while a token or a sign-in
 * may still need that. Client registrations never expire and are not stored, so they can only be warned of.
 */
export async function withinKeyLimit(
  db: Database,
  tenant: string,
  keys: TenantKeys,
): Promise<{ keys: TenantKeys; warnings: string[] }> {
  if (!keys.previous || keys.previous.length <= LIMITS.previousKeys) return { keys, warnings: [] };
  const previous = keys.previous.slice(0, -1);
  const replacedAt = previous.at(-1)?.id ?? Date.now();
  const refuse = (reason: string): Problem =>
    new Problem(
      409,
      `The tenant is at its limit of ${LIMITS.previousKeys} earlier sets of keys, and ${reason}, or rotate with revoke, which ends all that any of them signed.`,
    );

  const { signIn } = tenantSchema.parse(await readSettings(db, tenant));
  // The extra day is for cursors and request state, and for an edge that went on signing until its lease ended.
  const unusedAt = replacedAt + ((signIn?.days ?? 0) + 1) * DAY_MS;
  if (unusedAt > Date.now())
    throw refuse(`the oldest may be in use until ${new Date(unusedAt).toISOString()}. Rotate after that`);

  const issuedBy = new Date(replacedAt + ISSUING_MS);
  const ids = await liveTokensBefore(db, tenant, issuedBy, TOKENS_NAMED);
  if (ids.length > 0) {
    throw refuse(
      `tokens may still need the oldest. Revoke those from before ${issuedBy.toISOString()} (such as ${ids.join(", ")})`,
    );
  }

  const warning = `The oldest keys were dropped. A client that registered before ${new Date(replacedAt).toISOString()} must register again.`;
  return { keys: { ...keys, previous }, warnings: signIn ? [warning] : [] };
}
