import type { AccountBindings } from "../../contracts/accounts.ts";
import type { AuthSettings, Sealed, TenantKeys, UpstreamSettings } from "../../contracts/snapshot.ts";
import { openSecret, SealError } from "../../keys/seal.ts";
import { MiB } from "../../platform/limits.ts";
import { Cache } from "../../platform/memory.ts";
import { SingleFlight } from "../../platform/single-flight.ts";
import { SMALL_JSON_TIMEOUT_MS } from "../../platform/small-json.ts";
import { isConnectorUrl } from "../connector/address.ts";
import { connectorFetch } from "../connector/fetch.ts";
import type { ConnectorBindings } from "../connector/object.ts";
import type { UpstreamEndpoint } from "../http.ts";
import { type AccountAuth, authForPolls, bindingOf, isAccountAuth, isPersonal } from "./account-auth.ts";
import { accountEndpoint, accountHeaders } from "./account-endpoint.ts";
import { type CertificateEnv, certificateFetch } from "./client-certificate.ts";
import { type Credential, CredentialError, type Fetch, type OnBehalfOf } from "./credential.ts";
import { mask, unmasked } from "./mask.ts";
import { credentialType, secretOf } from "./registry.ts";

export { connectUrl, isAccountAuth } from "./account-auth.ts";
export { AccountNeeded } from "./account-tokens.ts";
export { certificateProblem } from "./client-certificate.ts";
export { CredentialError, type Fetch, scopeSchema, secretNameSchema } from "./credential.ts";
export { headerNameSchema } from "./header.ts";
export { authHeaderOf, headerSecretsOf, headersIdentity, headerValueSchema, secretsOf } from "./headers.ts";
export { maskedJson } from "./mask.ts";
export { authSchema, secretOf, tokenUrlOf } from "./registry.ts";

export interface CredentialRequest {
  env: AccountBindings &
    CertificateEnv &
    ConnectorBindings & { POSTERN_KEYRING: string; POSTERN_LOCAL?: string };
  tenant: string;
  keys: TenantKeys;
  /** The gateway's public origin. */
  origin: string | undefined;
  upstream: Pick<UpstreamSettings, "name" | "url" | "auth" | "headers" | "clientCertificate">;
  secrets: Iterable<[name: string, value: Sealed]>;
  /** Left out for a poll. */
  onBehalfOf?: OnBehalfOf;
  /** Awaited before a request is sent again with a refreshed token. It throws to hold it back. */
  beforeResend?(): void | Promise<void>;
  /** A personal key to try, in place of the account's. */
  candidateKey?: string;
}

const HEADER_VALUE = /^[ -~]+$/;

const cache = new Cache<Credential & { staleAt: number }>(12 * MiB);
const flights = new SingleFlight(SMALL_JSON_TIMEOUT_MS);

const globalFetch: Fetch = (url, init) => fetch(url, init);

/** The endpoint of an upstream that is reached directly and sent no credential; undefined for any other. */
export function plainEndpoint(upstream: CredentialRequest["upstream"]): UpstreamEndpoint | undefined {
  const { url, auth, headers, clientCertificate } = upstream;
  if (auth || headers || clientCertificate || isConnectorUrl(url)) return undefined;
  return { url, headers: {}, fetch: globalFetch, mask: unmasked };
}

/** The endpoint of an upstream, with the credentials for one call or poll. Throws `CredentialError`. */
export function credentialsFor(request: CredentialRequest): Promise<UpstreamEndpoint> {
  return request.upstream.headers ? withHeaders(request) : authorized(request);
}

/** Adds the upstream's `headers`. One that names a secret is opened, cached and masked as `auth.type: header` is. */
async function withHeaders(request: CredentialRequest): Promise<UpstreamEndpoint> {
  const endpoint = await authorized(request);
  const headers: [string, string][] = [];
  const secrets: string[] = [];
  for (const [name, given] of Object.entries(request.upstream.headers ?? {})) {
    if (typeof given === "string") {
      headers.push([name.toLowerCase(), given]);
    } else {
      const auth = { type: "header", name, ...given };
      const key = cacheKey(request, auth);
      const { value } = cached(key) ?? store(key, await obtain(request, auth, endpoint.fetch));
      headers.push([name.toLowerCase(), value]);
      secrets.push(value);
    }
  }
  return {
    ...endpoint,
    headers: { ...Object.fromEntries(headers), ...endpoint.headers },
    mask: secrets.length === 0 ? endpoint.mask : (text) => secrets.reduce(mask, endpoint.mask(text)),
  };
}

/** The endpoint with what the upstream's `auth` and client certificate give. */
async function authorized(request: CredentialRequest): Promise<UpstreamEndpoint> {
  const { url, clientCertificate } = request.upstream;
  const auth = request.onBehalfOf ? request.upstream.auth : authForPolls(request.upstream.auth);
  const send = clientCertificate
    ? certificateFetch(request.env, request.tenant, clientCertificate)
    : globalFetch;
  if (auth === undefined) return { url, headers: {}, fetch: fetchFor(request, send), mask: unmasked };
  if (isAccountAuth(auth)) return withAccount(request, auth, (token) => fetchFor(request, send, token));

  const key = cacheKey(request, auth);
  const { header, value } =
    cached(key) ??
    (await flights.run(key, async () => cached(key) ?? store(key, await obtain(request, auth, send))));
  const reach = fetchFor(request, send, value);

  return {
    url,
    headers: header === undefined ? { authorization: `Bearer ${value}` } : { [header.toLowerCase()]: value },
    async fetch(to, init) {
      const response = await reach(to, init);
      if (response.status === 401 && cache.get(key)?.value === value) cache.delete(key);
      return response;
    },
    mask: (text) => mask(text, value),
  };
}

/** The `fetch` that reaches the upstream: `direct`, unless that is behind a connector. */
function fetchFor(
  { env, tenant, keys, upstream, onBehalfOf }: CredentialRequest,
  direct: Fetch,
  value?: string,
): Fetch {
  if (!isConnectorUrl(upstream.url)) return direct;
  const credential = value === undefined ? undefined : { source: JSON.stringify(upstream.auth), value };
  const sender = { tenant, epoch: keys.epoch, subject: onBehalfOf?.caller.subject, credential };
  return connectorFetch(env, upstream.url, sender);
}

/** A caller of an upstream with personal accounts gets their own, and never any other. */
function withAccount(
  request: CredentialRequest,
  auth: AccountAuth,
  reach: (token?: string) => Fetch,
): UpstreamEndpoint | Promise<UpstreamEndpoint> {
  const { env, tenant, keys, onBehalfOf, beforeResend, candidateKey } = request;
  const { name, url } = request.upstream;
  if (candidateKey !== undefined) {
    return {
      url,
      headers: accountHeaders(auth, candidateKey),
      fetch: reach(candidateKey),
      mask: (text) => mask(text, candidateKey),
    };
  }
  const address = {
    env,
    signer: { keyring: env.POSTERN_KEYRING, tenant, keys },
    upstream: name,
    binding: bindingOf(url, auth),
    subject: isPersonal(auth) ? onBehalfOf?.caller.subject : undefined,
    clientSecret: async () => (auth.type === "oauth" && auth.secret ? plainSecret(request, auth) : undefined),
  };
  return accountEndpoint({ url, auth, address, isPoll: onBehalfOf === undefined, reach, beforeResend });
}

/** Everything that a credential is made from, so that a change to any of it misses the cache. */
function cacheKey(request: CredentialRequest, auth: AuthSettings): string {
  const { tenant, keys, origin, upstream, onBehalfOf } = request;
  const shared = [tenant, keys.identity.publicKey.kid, origin, upstream.url, upstream.clientCertificate];
  const personal = credentialType(auth).perCaller ? [onBehalfOf?.token, onBehalfOf?.caller] : [];
  return JSON.stringify([...shared, auth, sealedSecret(request, auth), ...personal]);
}

function cached(key: string): Credential | undefined {
  const credential = cache.get(key);
  return credential !== undefined && Date.now() < credential.staleAt ? credential : undefined;
}

function store(key: string, credential: Credential): Credential {
  const staleAt = Date.now() + (credential.reuseMs ?? Number.POSITIVE_INFINITY);
  return cache.set(key, { ...credential, staleAt }, credential.value.length);
}

async function obtain(request: CredentialRequest, auth: AuthSettings, send: Fetch): Promise<Credential> {
  const { env, tenant, keys, origin, upstream, onBehalfOf } = request;
  const type = credentialType(auth);
  try {
    const credential = await type.obtain(auth, {
      keyring: env.POSTERN_KEYRING,
      local: env.POSTERN_LOCAL === "true",
      tenant,
      keys,
      origin,
      upstreamUrl: upstream.url,
      secret: await plainSecret(request, auth),
      onBehalfOf: type.perCaller ? onBehalfOf : undefined,
      fetch: send,
    });
    // The runtime's own error for a bad header value may quote it.
    if (HEADER_VALUE.test(credential.value)) return credential;
    throw new CredentialError("The credential is empty or has characters that a header cannot carry");
  } catch (error) {
    throw error instanceof SealError ? new CredentialError(error.message) : error;
  }
}

function sealedSecret({ secrets }: CredentialRequest, auth: AuthSettings): [string, Sealed] | undefined {
  const name = secretOf(auth);
  if (name === undefined) return undefined;
  for (const entry of secrets) {
    if (entry[0] === name) return entry;
  }
  throw new CredentialError(`The secret "${name}" is not set`);
}

async function plainSecret(request: CredentialRequest, auth: AuthSettings): Promise<string> {
  const entry = sealedSecret(request, auth);
  return entry === undefined ? "" : await openSecret(request.env.POSTERN_KEYRING, request.tenant, ...entry);
}
