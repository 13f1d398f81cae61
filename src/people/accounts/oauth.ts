import { generateKey, openSecret } from "../../keys/seal.ts";
import { hashOf } from "../../platform/hash.ts";
import { LIMITS } from "../../platform/limits.ts";
import { connectUrl, type OAuthSettings } from "../../upstream/credentials/account-auth.ts";
import { UpstreamError } from "../../upstream/errors.ts";
import { uniteScopes } from "../../upstream/oauth/challenge.ts";
import { type Discovered, discover, serverMetadata } from "../../upstream/oauth/discovery.ts";
import {
  clientMetadata,
  configuredClient,
  type OAuthClient,
  takesDocument,
} from "../../upstream/oauth/registration.ts";
import { OAuthClientError } from "../../upstream/oauth/requests.ts";
import { authorize } from "../../upstream/oauth/tokens.ts";
import { probe } from "../../upstream/probe.ts";
import type { PeopleContext } from "../context.ts";
import { fromResult } from "../errors.ts";
import { clearCookie, readCookie, writeCookie } from "../pages/cookies.ts";
import { visitorOf } from "../sign-in/visitor.ts";
import type { AccountSummary } from "./account.ts";
import { type Connection, type Holder, holderOf, sharedObject, upstreamName } from "./connection.ts";
import { notBegunHere, notConnected } from "./failures.ts";

/*
 * Connecting an account through OAuth. The request waits in the object that will hold the account, under the hash of
 * a cookie. So a callback connects something only for the person, and in the browser, that began it.
 */

/** Marks the cookie of a visit that an admin's link began. */
const BY_LINK = "link.";

/** What a request waits under. With the epoch in it, a visit does not outlive a revocation of the tenant's keys. */
function requestIdOf(c: PeopleContext, cookie: string): Promise<string> {
  return hashOf(cookie + (c.var.tenant.settings.keys.epoch ?? ""));
}

/** Sends the browser to the upstream's authorization server. */
export async function beginOAuth(
  c: PeopleContext,
  connection: Connection,
  auth: OAuthSettings,
): Promise<Response> {
  const { holder, name } = connection;
  const found = await findServer(c, connection, auth).catch(notConnected);
  const earlier = (await holder.object.accounts()).find(
    ({ upstream, binding }) => upstream === name.upstream && binding === name.binding,
  );
  const client = await clientAt(c, connection, auth, found, earlier);
  const scopes = uniteScopes(earlier?.missingScopes, auth.scopes ?? found.scopes, earlier?.scopes);
  const resource = auth.resource ?? found.resource;
  const { url, authorization } = await authorize(
    { ...found, resource, scopes },
    client,
    `${connection.url}/callback`,
  );

  await connection.commit();
  const cookie = (holder.visitor ? "" : BY_LINK) + generateKey();
  await holder.object.beginAuthorization(holder.key, await requestIdOf(c, cookie), name, authorization);
  writeCookie(c, authorization.state, cookie, LIMITS.connectSeconds);
  return c.redirect(url.href, 303);
}

/** Takes the browser back from the authorization server, and gives who holds the new account. */
export async function finishOAuth(c: PeopleContext): Promise<Holder> {
  const state = c.req.query("state") ?? "";
  const cookie = /^[\w-]{43}$/.test(state) ? readCookie(c, state) : undefined;
  if (cookie === undefined) throw notBegunHere();
  clearCookie(c, state);

  const visitor = cookie.startsWith(BY_LINK) ? null : await visitorOf(c);
  if (visitor === undefined) throw notBegunHere();
  const holder: Holder = visitor ? holderOf(visitor) : await sharedObject(c);
  const { search } = new URL(c.req.url);
  const id = await requestIdOf(c, cookie);
  fromResult(await holder.object.finishAuthorization(holder.key, id, upstreamName(c), search));
  return holder;
}

/** `GET /connect/{upstream}/client.json`: Postern's Client ID Metadata Document. It is alike for any name. */
export function clientDocument(c: PeopleContext): Response {
  const url = connectUrl(c.var.tenant.origin, c.var.tenant.name, upstreamName(c));
  return c.json({ client_id: `${url}/client.json`, ...clientMetadata(`${url}/callback`) });
}

async function findServer(
  c: PeopleContext,
  { upstream, secrets }: Connection,
  { issuer }: OAuthSettings,
): Promise<Discovered> {
  const endpoint = await c.env.endpointOf(c.var.tenant, {
    upstream: { ...upstream, auth: undefined },
    secrets,
  });
  const site = { ...endpoint, local: c.env.local };
  if (issuer !== undefined) {
    const server = await serverMetadata(site, issuer);
    if (server === undefined) throw new OAuthClientError("The server in auth.issuer publishes no metadata.");
    return { server, scopes: [] };
  }
  // Without a challenge, the metadata is looked for in its usual places.
  const challenge = await probe(endpoint, upstream).catch((error) => {
    if (!(error instanceof UpstreamError)) throw error;
    return undefined;
  });
  return discover(site, challenge);
}

/** The configured client, else the metadata document, else a registration. */
async function clientAt(
  c: PeopleContext,
  { url, secrets, holder, shared }: Connection,
  { clientId, secret, issuer, tokenUrl }: OAuthSettings,
  { server }: Discovered,
  earlier?: AccountSummary,
): Promise<OAuthClient> {
  if (tokenUrl !== undefined && new URL(tokenUrl).origin !== new URL(server.token_endpoint).origin) {
    const message = "The upstream names another authorization server than that of auth.tokenUrl.";
    notConnected(new OAuthClientError(message));
  }
  if (clientId !== undefined) {
    fromResult(await shared.object.checkIssuer(clientId, server.issuer, issuer !== undefined));
    const sealed = secrets.find(([name]) => name === secret);
    return configuredClient(
      server,
      clientId,
      sealed && (await openSecret(c.env.keyring, c.var.tenant.name, ...sealed)),
    );
  }
  const documentUrl = `${url}/client.json`;
  if (takesDocument(server, documentUrl)) return configuredClient(server, documentUrl);

  // A server may forget a registration without a word, so an admin's link always makes a new one.
  const replace = holder.visitor === undefined || (earlier?.refusal === "invalid_client" && earlier.clientId);
  const request = { server, redirectUri: `${url}/callback`, replace };
  return fromResult(await shared.object.registeredClient(shared.key, request));
}
