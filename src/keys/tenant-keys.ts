import { base64url, calculateJwkThumbprint, exportJWK, generateKeyPair, importJWK, type JWK } from "jose";
import { LRUCache } from "lru-cache";
import type { PreviousKeys, Sealed, TenantKeys } from "../contracts/snapshot.ts";
import { generateKey, reseal, seal, unseal } from "./seal.ts";

export const SIGNING_ALGORITHM = "ES256";

/** The names that keys are sealed under. No secret's name has a colon, so none can pass for a key. */
const TOKEN = "key:token";
const IDENTITY = "key:identity";
const STATE = "key:state";

/** All of a tenant's keys. Only `keys` is published. */
export interface TenantKeySet {
  keys: TenantKeys;
  tokenPrivateKey: Sealed;
}

const opened = new LRUCache<string, CryptoKey>({ max: 1000 });

export async function generateTenantKeys(keyring: string, tenant: string): Promise<TenantKeySet> {
  const token = await generateSigningKey(keyring, tenant, TOKEN);
  const identity = await generateSigningKey(keyring, tenant, IDENTITY);
  const state = await seal(keyring, tenant, STATE, generateKey());
  const people = await seal(keyring, tenant, STATE, generateKey());
  const id = Date.now();
  const keys = { id, token: token.publicKey, identity, state, people, epoch: id };
  return { keys, tokenPrivateKey: token.privateKey };
}

/** New signing keys. Unless they are revoked, the old ones still verify. What is stored for people is untouched. */
export async function rotateTenantKeys(
  keyring: string,
  tenant: string,
  old: TenantKeys,
  revoke: boolean,
): Promise<TenantKeySet> {
  const { keys, tokenPrivateKey } = await generateTenantKeys(keyring, tenant);
  const id = Math.max(Date.now(), (old.id ?? 0) + 1);
  const replaced = { id: old.id, token: old.token, identity: old.identity.publicKey, state: old.state };
  // Resealed, so that all of a tenant's keys stay under one key of the keyring.
  return resealTenantKeys(keyring, tenant, {
    keys: {
      ...keys,
      id,
      people: old.people ?? old.state,
      epoch: revoke ? id : old.epoch,
      previous: revoke ? [] : [replaced, ...(old.previous ?? [])],
    },
    tokenPrivateKey,
  });
}

/** The same keys under the keyring's first key, so tokens and cursors outlive a change of the keyring. */
export async function resealTenantKeys(
  keyring: string,
  tenant: string,
  { keys, tokenPrivateKey }: TenantKeySet,
): Promise<TenantKeySet> {
  const privateKey = await reseal(keyring, tenant, IDENTITY, keys.identity.privateKey);
  const state = await reseal(keyring, tenant, STATE, keys.state);
  const people = keys.people && { people: await reseal(keyring, tenant, STATE, keys.people) };
  const resealState = async (old: PreviousKeys): Promise<PreviousKeys> => ({
    ...old,
    state: await reseal(keyring, tenant, STATE, old.state),
  });
  const previous = keys.previous && { previous: await Promise.all(keys.previous.map(resealState)) };
  return {
    keys: { ...keys, identity: { ...keys.identity, privateKey }, state, ...people, ...previous },
    tokenPrivateKey: await reseal(keyring, tenant, TOKEN, tokenPrivateKey),
  };
}

/** Signs the tokens that Postern issues. */
export function tokenKey(keyring: string, tenant: string, tokenPrivateKey: Sealed): Promise<CryptoKey> {
  return open(keyring, tenant, TOKEN, tokenPrivateKey, importSigningKey);
}

/** Signs the JWTs of `auth.type: identity`. */
export function identityKey(keyring: string, tenant: string, keys: TenantKeys): Promise<CryptoKey> {
  return open(keyring, tenant, IDENTITY, keys.identity.privateKey, importSigningKey);
}

/** The HMAC-SHA-256 key of cursors, request state and session ids. */
export function stateKey(
  keyring: string,
  tenant: string,
  keys: Pick<TenantKeys, "state">,
): Promise<CryptoKey> {
  return open(keyring, tenant, STATE, keys.state, importHmacKey);
}

/**
 * The key of what is stored for the tenant's people, in the form of a keyring. Since it stands between that
 * data and the operator's keyring, resealing a tenant need not visit each person.
 */
export async function peopleKey(keyring: string, tenant: string, keys: TenantKeys): Promise<string> {
  const root = await open(keyring, tenant, STATE, keys.people ?? keys.state, importHmacKey);
  const derived = await crypto.subtle.sign("HMAC", root, new TextEncoder().encode("people"));
  return base64url.encode(new Uint8Array(derived));
}

async function generateSigningKey(
  keyring: string,
  tenant: string,
  name: string,
): Promise<TenantKeys["identity"]> {
  const pair = await generateKeyPair(SIGNING_ALGORITHM, { extractable: true });
  const jwk: JWK = await exportJWK(pair.publicKey);
  return {
    publicKey: { ...jwk, kid: await calculateJwkThumbprint(jwk), alg: SIGNING_ALGORITHM, use: "sig" },
    privateKey: await seal(keyring, tenant, name, JSON.stringify(await exportJWK(pair.privateKey))),
  };
}

async function open(
  keyring: string,
  tenant: string,
  name: string,
  sealed: Sealed,
  importKey: (text: string) => Promise<CryptoKey>,
): Promise<CryptoKey> {
  const id = `${tenant} ${name} ${sealed}`;
  let key = opened.get(id);
  if (key === undefined) {
    key = await importKey(await unseal(keyring, tenant, name, sealed));
    opened.set(id, key);
  }
  return key;
}

function importSigningKey(text: string): Promise<CryptoKey> {
  const jwk: JWK & { kty: "EC" } = JSON.parse(text);
  return importJWK(jwk, SIGNING_ALGORITHM) as Promise<CryptoKey>;
}

function importHmacKey(text: string): Promise<CryptoKey> {
  const bytes = new Uint8Array(base64url.decode(text));
  return crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign", "verify"]);
}
