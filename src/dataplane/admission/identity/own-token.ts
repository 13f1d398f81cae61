import type { TenantValue } from "../../../contracts/snapshot.ts";
import { isTrusted, verifyAccessToken } from "../../../keys/access-token.ts";
import type { Dating } from "../../../keys/expiry.ts";
import type { Signer } from "../../../keys/signed.ts";
import { verifyTenantToken } from "../../../keys/token.ts";
import { InvalidToken, type Verification } from "./identity.ts";

const REVOKED = "The token has been revoked";

const revokedIds = new WeakMap<TenantValue, Set<string>>();

/** Verifies a token that Postern issued for this tenant's MCP endpoints. */
export async function verifyOwnToken(
  token: string,
  name: string,
  tenant: TenantValue,
  dating?: Dating,
): Promise<Verification> {
  const claims = await verifyTenantToken(token, name, tenant.keys, "mcp", dating);
  if (claims === undefined) throw new InvalidToken();

  const { id, subject, teams, roles, scopes, expiresAt, servers } = claims;
  const identity = { caller: { subject, teams, roles, scopes }, token, tokenId: id, expiresAt };
  if (isRevoked(tenant, id)) throw new InvalidToken(REVOKED, identity);
  return {
    identity,
    isFor: ({ server }) => servers === undefined || servers.includes(server),
  };
}

/** Verifies a token that a client got by signing a person in at this tenant. */
export async function verifySignInToken(
  token: string,
  signer: Signer,
  tenant: TenantValue,
  dating?: Dating,
): Promise<Verification> {
  const claims = await verifyAccessToken(signer, token, dating);
  if (claims === undefined) throw new InvalidToken();

  const { caller, source, signIn, expiresAt, servers } = claims;
  const identity = { caller, token, tokenId: source.tokenId ?? signIn, signIn, expiresAt };
  if (!isTrusted(tenant, source) || isRevoked(tenant, signIn)) throw new InvalidToken(REVOKED, identity);
  return {
    identity,
    isFor: ({ server }) => servers === undefined || servers.includes(server),
  };
}

function isRevoked(tenant: TenantValue, id: string): boolean {
  const ids = revokedIds.get(tenant) ?? new Set(tenant.revoked);
  revokedIds.set(tenant, ids);
  return ids.has(id);
}
