import { decodeProtectedHeader } from "jose";
import type { PreviousKeys, TenantKeys } from "../contracts/snapshot.ts";

/*
 * What a tenant signs names the keys that signed it, by when they were made. So a verifier tries one key
 * however many there are, and can tell a key that was revoked from one that its snapshot has yet to learn of.
 */

const KID = /^postern-([1-9]\d{0,14})$/;

type VerifyingKeys = Pick<PreviousKeys, "id" | "token" | "state">;

/** The `kid` for a JWT's header. */
export function kidOf(id: number | undefined): string | undefined {
  return id === undefined ? undefined : `postern-${id}`;
}

/** The keys that a JWT says signed it, unverified. */
export function claimedKeyId(jwt: string): number | undefined {
  try {
    const [, id] = KID.exec(String(decodeProtectedHeader(jwt).kid)) ?? [];
    return id === undefined ? undefined : Number(id);
  } catch {
    return undefined;
  }
}

/** The keys to try. What names none was signed before the first rotation, or by a Worker from before key ids. */
export function keysWithId(keys: TenantKeys, id: number | undefined): VerifyingKeys[] {
  const { previous = [] } = keys;
  if (id === undefined) return [keys, ...previous.slice(-1)];
  return [keys, ...previous].filter((candidate) => candidate.id === id);
}
