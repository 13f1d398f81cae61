import { hashOf } from "../platform/hash.ts";
import type { Hash, Principal } from "./snapshot.ts";

/** The shortest time for which KV lets a location cache a key. */
export const HEAD_CACHE_SECONDS = 30;

/** Leaves room in KV's 512 bytes for the tenant, the server and the revision. */
const LONGEST_SEGMENT = 256;

/** Escapes UTF-16 code units, since UTF-8 would give all lone surrogates one spelling. */
function escapeSegment(text: string): string {
  return text.replace(/[^\w:@.-]/g, (unit) => `%${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function headKey(tenant: string): string {
  return `${escapeSegment(tenant)}/head`;
}

export function valueKey(tenant: string, hash: Hash): string {
  return `${escapeSegment(tenant)}/value/${hash}`;
}

/** A principal too long to spell is named by its hash, behind a `~` that escaping never leaves. */
export async function principalKey(
  tenant: string,
  principal: Principal,
  server: string,
  revision: number,
): Promise<string> {
  const spelled = escapeSegment(principal);
  const segment = spelled.length > LONGEST_SEGMENT ? `~${await hashOf(spelled)}` : spelled;
  return `${escapeSegment(tenant)}/${segment}/${escapeSegment(server)}/${revision}`;
}
