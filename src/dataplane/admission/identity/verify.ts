import type { JWTPayload } from "jose";
import type { TenantValue } from "../../../contracts/snapshot.ts";
import { withTeams } from "../../../contracts/teams.ts";
import { claimsSignIn } from "../../../keys/access-token.ts";
import type { Dating } from "../../../keys/expiry.ts";
import { claimedTenant } from "../../../keys/token.ts";
import { verifyExternalToken } from "./external-token.ts";
import { InvalidToken, type Verification } from "./identity.ts";
import { verifyOwnToken, verifySignInToken } from "./own-token.ts";

interface Trust {
  name: string;
  tenant: TenantValue;
  keyring: string;
  local: boolean;
  dating?: Dating;
}

/**
 * Verifies a token of any kind, then applies what holds for all of them: blocks, and the document's teams.
 * `claims` is the token's payload, not yet trusted.
 */
export async function verifyBearer(token: string, claims: JWTPayload, trust: Trust): Promise<Verification> {
  const verification = await verifyByKind(token, claims, trust);
  const { identity } = verification;
  const { blocked, unblocked, teams } = trust.tenant;
  if (blocked?.includes(identity.caller.subject))
    throw new InvalidToken("The token's subject is blocked", identity);
  const unblockedAt = unblocked?.find(([subject]) => subject === identity.caller.subject)?.[1];
  return {
    ...verification,
    identity: { ...identity, caller: withTeams(identity.caller, teams), unblockedAt },
  };
}

function verifyByKind(
  token: string,
  claims: JWTPayload,
  { name, tenant, keyring, local, dating }: Trust,
): Promise<Verification> {
  if (claimedTenant(token) !== undefined) return verifyOwnToken(token, name, tenant, dating);
  if (claimsSignIn(claims, name))
    return verifySignInToken(token, { keyring, tenant: name, keys: tenant.keys }, tenant, dating);
  return verifyExternalToken(token, claims, tenant, local, dating);
}
