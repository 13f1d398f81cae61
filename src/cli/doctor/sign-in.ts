import * as oauth from "oauth4webapi";
import type { TenantDocument } from "../../api/types.ts";
import { fetchKeySet } from "../../dataplane/admission/identity/discovery.ts";
import { METADATA_PREFIX } from "../../dataplane/admission/identity/endpoint.ts";
import { messageOf } from "../../platform/log.ts";
import { requestOptions } from "../../upstream/oauth/requests.ts";
import { count } from "../terminal.ts";
import { attempt, type Finding, fault, type Outcome, ok, READ_EDGE_LOG, skipped } from "./finding.ts";
import { describeAnswer, listTools, request } from "./request.ts";

type Issuer = NonNullable<TenantDocument["issuers"]>[string];

const UNBLOCK = `No zone rule or other Worker may take /t/ or /.well-known/ from the gateway. ${READ_EDGE_LOG}`;

/** Follows what a client that has only the URL follows: the 401, the endpoint's metadata, and then the tenant's. */
export function checkMetadata(tenantUrl: string, endpoint: string): Promise<Finding> {
  const { origin, pathname } = new URL(tenantUrl);
  return attempt("sign-in metadata", UNBLOCK, async () => {
    const refusal = await listTools(endpoint);
    const challenge = refusal.headers.get("www-authenticate");
    if (refusal.status !== 401 || !challenge)
      return fault(`A request without a token got no challenge. ${describeAnswer(refusal)}`, UNBLOCK);
    if (!challenge.includes("resource_metadata="))
      return skipped("Clients need a Postern token.", "To let people sign in, add `signIn` to the document.");

    const resource = await request(origin + METADATA_PREFIX + new URL(endpoint).pathname);
    const { resource: named, authorization_servers: servers } = resource.json;
    if (named !== endpoint || !Array.isArray(servers))
      return fault(
        `The endpoint's metadata is missing, or names another URL. ${describeAnswer(resource)}`,
        UNBLOCK,
      );
    if (servers[0] === tenantUrl) {
      const server = await request(`${origin}/.well-known/oauth-authorization-server${pathname}`);
      if (server.json.issuer !== tenantUrl)
        return fault(
          `The tenant's OAuth metadata is missing, or names another issuer. ${describeAnswer(server)}`,
          UNBLOCK,
        );
    }
    return ok(`Clients are sent to ${servers[0]}.`);
  });
}

/** Fetches each issuer's keys from this machine, with the gateway's own code and URL guard. */
export function checkIssuers(
  { issuers = {}, signIn }: TenantDocument,
  tenantUrl: string,
  local: boolean,
): Promise<Finding[]> {
  return Promise.all(
    Object.entries(issuers).map(async ([name, issuer]) => {
      const keys = await keysOutcome(issuer, local);
      const signsIn = keys.state === "ok" && signIn?.issuer === name;
      return {
        check: `issuer ${name}`,
        ...(signsIn ? await providerOutcome(issuer, tenantUrl, local) : keys),
      };
    }),
  );
}

async function keysOutcome(issuer: Issuer, local: boolean): Promise<Outcome> {
  const remedy =
    "Check that it is up, that `issuer` is its tokens' iss to the final slash, and any `jwksUrl`.";
  try {
    const { keys } = await fetchKeySet(issuer, local);
    const detail = `${issuer.issuer} publishes ${count(keys.length, "key")}.`;
    return keys.length > 0 ? ok(detail) : fault(detail, remedy);
  } catch (error) {
    return fault(`${issuer.issuer} ${messageOf(error)}.`, remedy);
  }
}

/** Only a sign-in can show that the client's id, secret and redirect URI are right. */
async function providerOutcome({ issuer }: Issuer, tenantUrl: string, local: boolean): Promise<Outcome> {
  const remedy = "`signIn.issuer` must name an OpenID Connect provider that has the authorization code flow.";
  try {
    const url = new URL(issuer);
    const response = await oauth.discoveryRequest(url, requestOptions({ local }));
    const { authorization_endpoint, token_endpoint } = await oauth.processDiscoveryResponse(url, response);
    if (!authorization_endpoint || !token_endpoint)
      return fault(`${issuer} names no authorization or token endpoint.`, remedy);
    return ok(
      `${issuer} publishes keys and sign-in endpoints. It must allow the redirect URI ${tenantUrl}/oauth/callback.`,
    );
  } catch (error) {
    return fault(`${issuer} has no OpenID configuration: ${messageOf(error)}.`, remedy);
  }
}
