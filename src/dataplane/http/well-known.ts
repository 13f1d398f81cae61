import { Hono } from "hono";
import { cors } from "hono/cors";
import type { TenantValue } from "../../contracts/snapshot.ts";
import { scopesOf } from "../admission/identity/challenge.ts";
import { METADATA_PREFIX, resourceUrl } from "../admission/identity/endpoint.ts";
import type { Revision } from "../snapshots/reader.ts";

const METADATA_PATH = `${METADATA_PREFIX}/t/:tenant/servers/:server/mcp` as const;
const JWKS_PATH = "/t/:tenant/.well-known/jwks.json";
const CACHING = { "cache-control": "public, max-age=60" };

/** The two public documents: an endpoint's OAuth metadata (RFC 9728), and the keys of a tenant's `identity` JWTs. */
export function wellKnownRoutes<Bindings extends object>(
  currentRevision: (env: Bindings, tenant: string) => Promise<Revision | undefined>,
  latestRevision = currentRevision,
): Hono<{ Bindings: Bindings }> {
  const routes = new Hono<{ Bindings: Bindings }>();

  routes.use(METADATA_PATH, cors({ allowMethods: ["GET"] }));
  routes.get(METADATA_PATH, async (c) => {
    const { origin, pathname } = new URL(c.req.url);
    const endpoint = { origin, ...c.req.param() };
    const revision = await currentRevision(c.env, endpoint.tenant);
    const tenant = await revision?.value<TenantValue>(revision.manifest.tenant);
    const own = tenant?.signIn ? [`${endpoint.origin}/t/${endpoint.tenant}`] : [];
    const issuers = new Set([...own, ...(tenant?.issuers ?? []).map(({ issuer }) => issuer)]);
    if (issuers.size === 0) return c.notFound();

    // A server that does not exist gets a document too, so that nobody can list a tenant's servers here.
    const server = revision?.server(endpoint.server);
    const scopes = server === undefined ? [] : scopesOf(server);
    const document = {
      resource: resourceUrl(endpoint) + (pathname.endsWith("/") ? "/" : ""),
      authorization_servers: [...issuers],
      scopes_supported: scopes.length > 0 ? scopes : undefined,
      bearer_methods_supported: ["header"],
    };
    return c.json(document, 200, CACHING);
  });

  routes.get(JWKS_PATH, async (c) => {
    // An upstream asks when it meets a new key, which another location may already be signing with.
    const revision = await latestRevision(c.env, c.req.param("tenant"));
    const tenant = await revision?.value<TenantValue>(revision.manifest.tenant);
    if (tenant === undefined) return c.notFound();
    const { identity, previous = [] } = tenant.keys;
    return c.json({ keys: [identity.publicKey, ...previous.map((old) => old.identity)] }, 200, CACHING);
  });

  return routes;
}
