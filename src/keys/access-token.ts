import type { JWTPayload } from "jose";
import type { Caller, TenantValue } from "../contracts/snapshot.ts";
import type { Dating } from "./expiry.ts";
import { type Signer, signClaims, verifyClaims } from "./signed.ts";

/* The access tokens (RFC 9068) that a client gets by signing a person in. The edge both signs and checks them. */

const TYPE = "at+jwt";

/** What vouched for a person: one of the tenant's issuers, or a Postern token that they pasted. */
export type Source = { issuer: string; tokenId?: undefined } | { issuer?: undefined; tokenId: string };

export interface AccessClaims {
  caller: Caller;
  source: Source;
  /** The id of the sign-in that the token came from. */
  signIn: string;
  /** The only servers that accept the token. Left out, all do. */
  servers?: string[];
  /** Milliseconds since the epoch. A JWT keeps whole seconds, rounded down. */
  expiresAt: number;
}

interface Payload extends Pick<Caller, "teams" | "roles">, Pick<AccessClaims, "source" | "servers"> {
  sub: string;
  sid: string;
  exp: number;
  scope: string;
  client_id: string;
}

/** `about` has the claims that tell a reader where the token is from, and for what. */
export function signAccessToken(
  signer: Signer,
  { caller, source, signIn, servers, expiresAt }: AccessClaims,
  about: { iss: string; aud: string; client_id: string },
): Promise<string> {
  const { subject: sub, teams, roles, scopes } = caller;
  const exp = Math.floor(expiresAt / 1000);
  const payload: Payload = {
    ...about,
    sub,
    sid: signIn,
    exp,
    teams,
    roles,
    scope: scopes.join(" "),
    servers,
    source,
  };
  return signClaims(signer, TYPE, {
    ...payload,
    jti: crypto.randomUUID(),
    iat: Math.floor(Date.now() / 1000),
  });
}

/** Whether a token's claims, not yet trusted, say that a sign-in at this tenant gave it. */
export function claimsSignIn({ iss, source }: JWTPayload, tenant: string): boolean {
  return source !== undefined && typeof iss === "string" && iss.endsWith(`/t/${tenant}`);
}

/** The claims of an unexpired access token of this tenant. Whether its source still stands is left to the caller. */
export async function verifyAccessToken(
  signer: Signer,
  token: string,
  dating?: Dating,
): Promise<(AccessClaims & { client: string }) | undefined> {
  const payload = await verifyClaims<Payload>(signer, TYPE, token, dating);
  if (payload === undefined) return undefined;
  const { sub: subject, sid, exp, teams, roles, scope, servers, source, client_id: client } = payload;
  const caller = { subject, teams, roles, scopes: scope.split(" ").filter(Boolean) };
  return { caller, source, signIn: sid, servers, expiresAt: exp * 1000, client };
}

/** Whether the tenant still has sign-in, and still trusts what vouched for a person. */
export function isTrusted({ signIn, issuers, revoked }: TenantValue, source: Source): boolean {
  if (signIn === undefined) return false;
  if (source.tokenId === undefined) return issuers.some(({ issuer }) => issuer === source.issuer);
  return signIn.provider === undefined && !revoked.includes(source.tokenId);
}
