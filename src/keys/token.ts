import { decodeJwt, errors, type JWK, jwtVerify, SignJWT } from "jose";
import type { Caller, Sealed, TenantKeys } from "../contracts/snapshot.ts";
import type { Dating } from "./expiry.ts";
import { claimedKeyId, keysWithId, kidOf } from "./key-ids.ts";
import { SIGNING_ALGORITHM, tokenKey } from "./tenant-keys.ts";

/*
 * The tokens that Postern issues. Their issuer and audience are URNs, so a token works under every
 * name of the gateway. The audience keeps their uses apart: no token is good for two.
 */

const ISSUER_PREFIX = "urn:postern:tenant:";
const AUDIENCES = {
  mcp: "urn:postern:mcp",
  admin: "urn:postern:admin",
  connector: "urn:postern:connector",
} as const;

export type TokenUse = keyof typeof AUDIENCES;

export interface TokenClaims extends Caller {
  id: string;
  tenant: string;
  /** Milliseconds since the epoch. A JWT keeps whole seconds, rounded down. */
  expiresAt: number;
  /** The only servers that accept the token. Left out, all do. */
  servers?: string[];
  /** Makes it a token for the management API, which no MCP endpoint accepts. */
  admin?: "read" | "write";
  /** Makes it a token with which the connector named by `subject` connects, and good for nothing else. */
  connector?: boolean;
  /** That of the tenant's keys. A connector's token says it, so that its copy serves no call of an earlier one. */
  epoch?: number;
}

type Payload = Pick<TokenClaims, "teams" | "roles" | "servers" | "admin" | "epoch"> & {
  jti: string;
  sub: string;
  exp: number;
  scp: string[];
};

export async function signToken(
  keyring: string,
  tokenPrivateKey: Sealed,
  claims: TokenClaims,
  keyId?: number,
): Promise<string> {
  const { id, tenant, subject, teams, roles, scopes, expiresAt, servers, admin, connector, epoch } = claims;
  const use = connector ? "connector" : admin ? "admin" : "mcp";
  const exp = Math.floor(expiresAt / 1000);
  const payload: Payload = { jti: id, sub: subject, exp, teams, roles, scp: scopes, servers, admin, epoch };
  return new SignJWT(payload)
    .setProtectedHeader({ alg: SIGNING_ALGORITHM, typ: "JWT", kid: kidOf(keyId) })
    .setIssuer(ISSUER_PREFIX + tenant)
    .setAudience(AUDIENCES[use])
    .sign(await tokenKey(keyring, tenant, tokenPrivateKey));
}

/** The tenant that a token says issued it, unverified: it only picks the key to verify with. */
export function claimedTenant(token: string): string | undefined {
  try {
    const { iss } = decodeJwt(token);
    return iss?.startsWith(ISSUER_PREFIX) ? iss.slice(ISSUER_PREFIX.length) : undefined;
  } catch {
    return undefined;
  }
}

/** The claims of an unexpired token that this tenant issued for this use. Revocation is left to the caller. */
export async function verifyTenantToken(
  token: string,
  tenant: string,
  keys: TenantKeys,
  use: TokenUse,
  dating?: Dating,
): Promise<TokenClaims | undefined> {
  for (const candidate of keysWithId(keys, claimedKeyId(token))) {
    const claims = await verifyToken(token, tenant, candidate.token, use, dating);
    if (claims) return claims;
  }
  return undefined;
}

/** The same under one key. */
export async function verifyToken(
  token: string,
  tenant: string,
  publicKey: JWK,
  use: TokenUse,
  dating?: Dating,
): Promise<TokenClaims | undefined> {
  try {
    const { payload } = await jwtVerify<Payload>(token, publicKey, {
      algorithms: [SIGNING_ALGORITHM],
      issuer: ISSUER_PREFIX + tenant,
      audience: AUDIENCES[use],
      ...dating,
    });
    const { jti, sub, exp, teams, roles, scp, servers, admin } = payload;
    return {
      id: jti,
      tenant,
      subject: sub,
      teams,
      roles,
      scopes: scp,
      expiresAt: exp * 1000,
      servers,
      admin,
    };
  } catch (error) {
    if (error instanceof errors.JOSEError) return undefined;
    throw error;
  }
}
