import type { ExecutionContext } from "hono";
import type { SignInRecord } from "../../contracts/sign-in-record.ts";
import type { Edge } from "../../people/context.ts";
import { credentialsFor } from "../../upstream/credentials/index.ts";
import { isSignedByIssuer } from "../admission/identity/external-token.ts";
import { viewsOf } from "../admission/view/index.ts";
import { type Env, isLocal } from "../env.ts";
import { currentRevision, revisionWithKeys } from "../snapshots/index.ts";

export const PEOPLE_PATHS = [
  "/.well-known/oauth-authorization-server/t/:tenant",
  "/t/:tenant",
  "/t/:tenant/approvals/*",
  "/t/:tenant/clients/*",
  "/t/:tenant/connect/*",
  "/t/:tenant/oauth/*",
];

/** Any other method there is an MCP client with a wrong URL, which is told the right one. */
export const PEOPLE_GET_PATHS = ["/", "/t/:tenant/servers/:server"];

/** Serves sign-in and the pages for people. Their code is loaded at first use, so MCP traffic does not pay for it. */
export async function servePeople(
  request: Request,
  env: Env,
  execution: ExecutionContext,
): Promise<Response> {
  const { peopleRoutes } = await import("../../people/routes.ts");
  const local = isLocal(env);
  const edge: Edge = {
    control: env.CONTROL,
    keyring: env.POSTERN_KEYRING,
    local,
    people: env.PEOPLE,
    approvals: env.APPROVALS,
    upstreamAccounts: env.UPSTREAM_ACCOUNTS,
    auditQueue: env.AUDIT_QUEUE as Queue as Queue<SignInRecord>,
    currentRevision: (tenant) => currentRevision(env, tenant),
    revisionWithKeys: (tenant, keyId) => revisionWithKeys(env, tenant, keyId),
    async *viewsOf(tenant, servers, caller) {
      const revision = await currentRevision(env, tenant);
      if (revision) yield* viewsOf(revision, servers, caller);
    },
    endpointOf: ({ signer: { tenant, keys }, origin }, request) =>
      credentialsFor({ ...request, env, tenant, keys, origin }),
    admit: (bucket, requests, seconds) => env.RATE_LIMITER.getByName(bucket).admit(requests, seconds),
    isSignedBy: (issuer, jwt) => isSignedByIssuer(jwt, issuer, local),
  };
  return peopleRoutes.fetch(request, edge, execution);
}
