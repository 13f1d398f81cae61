import { hashOf } from "../../../platform/hash.ts";
import { httpRefusal, type Refusal } from "../../../protocol/jsonrpc.ts";
import type { Access } from "../../admission/authorize.ts";
import { claimInEpoch, claimOf, isSigned, sign } from "../../admission/signing.ts";

/*
 * A session id is NONCE.SIGNATURE, signed for one tenant, server and subject. An id that Postern did not
 * issue to this caller is refused at the edge, so nobody can have objects created by making ids up.
 */

export const SESSION_HEADER = "mcp-session-id";

const SESSION_ID = /^([\da-f-]{36})\.([\w-]+)$/;

export function noSuchSession(): Refusal {
  return httpRefusal(404, "There is no such session: it has ended, or is not this caller's. Initialize anew");
}

/** Lifting a block changes the claim, so that the sessions which the block ended do not come back. */
function sinceBlock({ identity: { unblockedAt } }: Access): number[] {
  return unblockedAt === undefined ? [] : [unblockedAt];
}

function sessionClaim(access: Access, nonce: string): string {
  return claimOf(access, "session", nonce, ...sinceBlock(access));
}

/** A new session's id, and the name of its object. */
export async function issueSessionId(access: Access): Promise<{ id: string; name: string }> {
  const nonce = crypto.randomUUID();
  const claim = sessionClaim(access, nonce);
  return { id: `${nonce}.${await sign(access, claim)}`, name: await hashOf(claim) };
}

/** The name of the object that a 2025 client's request belongs to. */
export async function sessionNameOf(access: Access): Promise<string> {
  const id = access.headers.get(SESSION_HEADER);
  if (id === null)
    throw httpRefusal(400, "This server needs the Mcp-Session-Id that initialize answers with");
  const [, nonce, signature] = SESSION_ID.exec(id) ?? [];
  if (!nonce || !signature) throw noSuchSession();
  const claim = sessionClaim(access, nonce);
  if (!(await isSigned(access, claim, signature))) throw noSuchSession();
  return hashOf(claim);
}

/** A 2026 client names no session, so all its subject's calls to one server share an object. */
export function callerNameOf(access: Access): Promise<string> {
  return hashOf(claimInEpoch(access, "caller", ...sinceBlock(access)));
}

/** The object that counts a subject's sessions on one server. */
export function counterNameOf(access: Access): Promise<string> {
  return hashOf(claimInEpoch(access, "register"));
}
