import { base64url } from "jose";
import type { TenantValue } from "../../contracts/snapshot.ts";
import { keysWithId } from "../../keys/key-ids.ts";
import { stateKey } from "../../keys/tenant-keys.ts";
import { snapshotReader } from "../snapshots/index.ts";
import type { Access } from "./authorize.ts";

const SIGNATURE = /^([\w-]{43})([1-9]\d{0,14})?$/;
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

/** Once a tenant has rotated its keys, their id follows the MAC. */
export async function sign({ env, revision }: Access, claim: string): Promise<string> {
  const { keys } = await revision.value<TenantValue>(revision.manifest.tenant);
  const mac = await macOf(await stateKey(env.POSTERN_KEYRING, revision.tenant, keys), claim);
  return keys.previous ? mac + keys.id : mac;
}

/** Whether any keys that the tenant still accepts gave this signature. */
export async function isSigned(
  { env, revision }: Access,
  claim: string,
  signature: string,
): Promise<boolean> {
  const [, mac, id] = SIGNATURE.exec(signature) ?? [];
  if (mac === undefined) return false;
  const keyId = id === undefined ? undefined : Number(id);
  const later = keyId && (await snapshotReader(env).withKeys(revision.tenant, revision, keyId));
  const source = later || revision;
  const { keys } = await source.value<TenantValue>(source.manifest.tenant);
  for (const candidate of keysWithId(keys, keyId)) {
    const expected = await macOf(await stateKey(env.POSTERN_KEYRING, revision.tenant, candidate), claim);
    if (crypto.subtle.timingSafeEqual(encoder.encode(mac), encoder.encode(expected))) return true;
  }
  return false;
}

async function macOf(key: CryptoKey, claim: string): Promise<string> {
  return base64url.encode(new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(claim))));
}
