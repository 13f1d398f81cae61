import {
  createLocalJWKSet,
  decodeProtectedHeader,
  errors,
  type JWTPayload,
  type JWTVerifyGetKey,
  jwtVerify,
} from "jose";
import type { Issuer, ProviderSettings, TenantValue } from "../../../contracts/snapshot.ts";
import { audiencesOf, callerOf, isIdJag, meetsRequirements } from "../../../keys/claims.ts";
import type { Dating } from "../../../keys/expiry.ts";
import { resourceUrl } from "./endpoint.ts";
import { InvalidToken, type Verification } from "./identity.ts";
import { currentKeys, type KeySet, keysAfterMiss } from "./issuer-keys.ts";

const ALGORITHMS = [
  "RS256",
  "RS384",
  "RS512",
  "PS256",
  "PS384",
  "PS512",
  "ES256",
  "ES384",
  "ES512",
  "EdDSA",
  "Ed25519",
];

/** Allows for an issuer whose clock is ahead. Expiry is checked again, exactly, on every request. */
const CLOCK_TOLERANCE_SECONDS = 5;

/** Verifies a token of one of the tenant's issuers. `claims` is the token's payload, not yet trusted. */
export async function verifyExternalToken(
  token: string,
  claims: JWTPayload,
  { issuers, signIn }: TenantValue,
  local: boolean,
  dating?: Dating,
): Promise<Verification> {
  const issuer = issuers.find((entry) => entry.issuer === claims.iss && meetsRequirements(entry, claims));
  const caller = issuer && callerOf(issuer, claims);
  if (issuer === undefined || caller === undefined || claims.exp === undefined) throw new InvalidToken();
  if (claims.cnf !== undefined) throw new InvalidToken("A sender-constrained token is not a bearer token");

  const keySet = await signingKeys(token, issuer, local, dating);
  if (!isAccessToken(token, claims, signIn?.provider))
    throw new InvalidToken("The token is not an access token");

  return {
    identity: { caller, token, expiresAt: claims.exp * 1000 },
    isFor: audienceCheck(issuer, claims),
    signedBy: { issuer, keysVersion: keySet.version },
  };
}

/** Whether an issuer signed a JWT that is in date. Throws a 503 if its keys cannot be fetched. */
export async function isSignedByIssuer(jwt: string, issuer: Issuer, local: boolean): Promise<boolean> {
  try {
    await signingKeys(jwt, issuer, local);
    return true;
  } catch (error) {
    if (error instanceof InvalidToken) return false;
    throw error;
  }
}

/** The version of the issuer's keys that verifies the token. Throws if none does. */
async function signingKeys(token: string, issuer: Issuer, local: boolean, dating?: Dating): Promise<KeySet> {
  const known = await currentKeys(issuer, local);
  if (await isSignedBy(token, createLocalJWKSet(known.jwks), dating)) return known;
  const fetched = await keysAfterMiss(issuer, local, known);
  if (await isSignedBy(token, createLocalJWKSet(fetched.jwks), dating)) return fetched;
  throw new InvalidToken();
}

/**
 * False for an ID-JAG, and for an ID token made out to Postern's own client. Where one app is both that client
 * and the API, the two kinds share their audience, and only an access token has the type or names scopes.
 */
function isAccessToken(token: string, claims: JWTPayload, provider?: ProviderSettings): boolean {
  const { typ } = decodeProtectedHeader(token);
  if (isIdJag(typ)) return false;
  const isForClient =
    provider?.issuer.issuer === claims.iss && [claims.aud].flat().includes(provider?.clientId);
  return !isForClient || /at\+jwt$/i.test(String(typ)) || (claims.scope ?? claims.scp) !== undefined;
}

/** False if other keys might still verify the token. Throws if none could. */
async function isSignedBy(token: string, keys: JWTVerifyGetKey, dating?: Dating): Promise<boolean> {
  try {
    await jwtVerify(token, keys, {
      algorithms: ALGORITHMS,
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
      ...dating,
    });
    return true;
  } catch (error) {
    // An issuer that sets no `kid` has several fitting keys during a rotation, and a bad signature after it.
    if (error instanceof errors.JWKSMultipleMatchingKeys) return isSignedByAny(token, error, dating);
    if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWSSignatureVerificationFailed) {
      return false;
    }
    throw new InvalidToken();
  }
}

async function isSignedByAny(
  token: string,
  keys: AsyncIterable<CryptoKey>,
  dating?: Dating,
): Promise<boolean> {
  for await (const key of keys) {
    if (await isSignedBy(token, () => key, dating)) return true;
  }
  return false;
}

function audienceCheck(issuer: Issuer, claims: JWTPayload): Verification["isFor"] {
  const audiences = audiencesOf(issuer, claims);
  if (audiences.some((audience) => issuer.audiences.includes(audience))) return () => true;

  const urls = audiences.map((audience) => URL.parse(audience)?.href.replace(/\/$/, ""));
  return (endpoint) => urls.includes(resourceUrl(endpoint));
}
