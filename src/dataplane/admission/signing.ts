import { base64url } from "jose";
import type { TenantValue } from "../../contracts/snapshot.ts";
import { stateKey } from "../../keys/tenant-keys.ts";
import type { Access } from "./authorize.ts";

const encoder = new TextEncoder();

/** What a signature covers: its purpose and facts, for this caller of this server alone. */
export function claimOf(
  { endpoint, identity }: Access,
  purpose: string,
  ...facts: (string | number)[]
): string {
  return JSON.stringify([purpose, endpoint.tenant, endpoint.server, identity.caller.subject, ...facts]);
}

/**
 * A claim for what is named or sealed without the tenant's keys. The epoch keeps it from outliving their
 * revocation, and from passing to a later tenant of the same name.
 */
export function claimInEpoch(access: Access, purpose: string, ...facts: (string | number)[]): string {
  const { epoch } = access.view.server;
  return epoch === undefined
    ? claimOf(access, purpose, ...facts)
    : claimOf(access, `${purpose}@${epoch}`, ...facts);
}

export async function sign({ env, revision }: Access, claim: string): Promise<string> {
  const { keys } = await revision.value<TenantValue>(revision.manifest.tenant);
  const key = await stateKey(env.POSTERN_KEYRING, revision.tenant, keys);
  return base64url.encode(new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(claim))));
}

export function isSameSignature(given: string, expected: string): boolean {
  const bytes = encoder.encode(given);
  return bytes.length === expected.length && crypto.subtle.timingSafeEqual(bytes, encoder.encode(expected));
}
