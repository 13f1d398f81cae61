import { decodeJwt, type JWTPayload } from "jose";
import type { Hash, TenantValue } from "../../../contracts/snapshot.ts";
import { EVEN_IF_EXPIRED } from "../../../keys/expiry.ts";
import { MiB } from "../../../platform/limits.ts";
import { Cache } from "../../../platform/memory.ts";
import type { Revision } from "../../snapshots/reader.ts";
import { unauthorized } from "./challenge.ts";
import type { Endpoint } from "./endpoint.ts";
import { type Identity, InvalidToken, type Verification } from "./identity.ts";
import { currentKeys } from "./issuer-keys.ts";
import { verifyBearer } from "./verify.ts";

const BEARER = /^bearer +/i;
const EXPIRED = "The token has expired";

interface Remembered extends Verification {
  /**
   * The hash of the tenant's keys, issuers and revocations at the time. It differs between tenants and
   * changes with any of the three, so comparing it settles all of that on a warm request.
   */
  trust: Hash;
}

/** Room for about 10,000 tokens of 500 characters. An entry holds the token and what was parsed from it. */
const verified = new Cache<Remembered>(16 * MiB);

/** Who is calling, from the `Authorization` header alone. Throws a `Refusal`. */
export async function authenticate(
  revision: Revision | undefined,
  endpoint: Endpoint,
  authorization: string | null | undefined,
  local: boolean,
  keyring: string,
): Promise<Identity> {
  if (!authorization || !BEARER.test(authorization)) throw await unauthorized(revision, endpoint);
  const token = authorization.replace(BEARER, "");

  try {
    const { identity, isFor } =
      (await recall(token, revision, local)) ?? (await verify(token, revision, local, keyring));
    if (Date.now() >= identity.expiresAt) throw new InvalidToken(EXPIRED, identity);
    if (!isFor(endpoint)) throw new InvalidToken("The token's audience is not this endpoint", identity);
    return identity;
  } catch (error) {
    if (!(error instanceof InvalidToken)) throw error;
    throw Object.assign(await unauthorized(revision, endpoint, error.message), { cause: error });
  }
}

/**
 * Whose token `authenticate` refused, if its signature is good. It is for the audit log, once the caller has been
 * answered: an expired token is refused before its signature is looked at.
 */
export async function holderOf(
  { cause }: Error,
  revision: Revision,
  authorization: string | null,
  local: boolean,
  keyring: string,
): Promise<Identity | undefined> {
  if (!(cause instanceof InvalidToken)) return undefined;
  if (cause.holder || cause.message !== EXPIRED || !authorization) return cause.holder;
  try {
    const token = authorization.replace(BEARER, "");
    const tenant = await revision.value<TenantValue>(revision.manifest.tenant);
    const trust = { name: revision.tenant, tenant, local, keyring, dating: EVEN_IF_EXPIRED };
    return (await verifyBearer(token, unverifiedClaims(token), trust)).identity;
  } catch (error) {
    return error instanceof InvalidToken ? error.holder : undefined;
  }
}

async function recall(
  token: string,
  revision: Revision | undefined,
  local: boolean,
): Promise<Verification | undefined> {
  const entry = verified.get(token);
  if (entry === undefined || entry.trust !== revision?.manifest.tenant) return undefined;
  if (entry.signedBy === undefined) return entry;
  const { version } = await currentKeys(entry.signedBy.issuer, local);
  return version === entry.signedBy.keysVersion ? entry : undefined;
}

async function verify(
  token: string,
  revision: Revision | undefined,
  local: boolean,
  keyring: string,
): Promise<Verification> {
  // The token's own faults come first, so that the answer is the same whether or not the tenant exists.
  const claims = unverifiedClaims(token);
  if (typeof claims.exp === "number" && Date.now() >= claims.exp * 1000) throw new InvalidToken(EXPIRED);
  if (revision === undefined) throw new InvalidToken();

  const trust = revision.manifest.tenant;
  const tenant = await revision.value<TenantValue>(trust);
  const verification = await verifyBearer(token, claims, { name: revision.tenant, tenant, local, keyring });
  verified.set(token, { ...verification, trust }, token.length + 400);
  return verification;
}

function unverifiedClaims(token: string): JWTPayload {
  try {
    return decodeJwt(token);
  } catch {
    throw new InvalidToken("The token is not a JWT");
  }
}
