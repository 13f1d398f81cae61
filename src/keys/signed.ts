import { errors, type JWTPayload, jwtVerify, SignJWT } from "jose";
import type { TenantKeys } from "../contracts/snapshot.ts";
import type { Dating } from "./expiry.ts";
import { claimedKeyId, keysWithId, kidOf } from "./key-ids.ts";
import { stateKey } from "./tenant-keys.ts";

/*
 * JWTs that only Postern itself reads back, such as codes and refresh tokens. They are signed, not sealed:
 * whoever holds one can read it. Each kind has its own `typ`, so that none passes for another.
 */

export interface Signer {
  keyring: string;
  tenant: string;
  keys: TenantKeys;
  /** Where `keys` are from a snapshot that may lag: replaces them if those with this id are newer. */
  catchUp?(keyId: number | undefined): Promise<void>;
}

/** The same claims and keys always give the same text. With `exp`, in seconds since the epoch, it expires. */
export async function signClaims(
  { keyring, tenant, keys }: Signer,
  typ: string,
  claims: object,
): Promise<string> {
  return new SignJWT(claims as JWTPayload)
    .setProtectedHeader({ alg: "HS256", typ, kid: kidOf(keys.id) })
    .sign(await stateKey(keyring, tenant, keys));
}

/** The claims, if this tenant signed them as this kind and they have not expired. */
export async function verifyClaims<Claims>(
  signer: Signer,
  typ: string,
  jwt: string,
  dating?: Dating,
): Promise<Claims | undefined> {
  const keyId = claimedKeyId(jwt);
  await signer.catchUp?.(keyId);
  for (const candidate of keysWithId(signer.keys, keyId)) {
    const key = await stateKey(signer.keyring, signer.tenant, candidate);
    try {
      return (await jwtVerify<Claims>(jwt, key, { algorithms: ["HS256"], typ, ...dating })).payload;
    } catch (error) {
      if (!(error instanceof errors.JOSEError)) throw error;
    }
  }
  return undefined;
}

/** The `exp` of something that lasts this long from now. */
export function secondsFromNow(seconds: number): number {
  return Math.floor(Date.now() / 1000) + seconds;
}
