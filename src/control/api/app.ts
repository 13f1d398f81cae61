import { bodyLimit } from "hono/body-limit";
import { discardBody } from "../../platform/discard-body.ts";
import { LIMITS } from "../../platform/limits.ts";
import { auditRequests } from "../audit/middleware.ts";
import { auditRoutes } from "../audit/routes.ts";
import { authenticate, awaitBody, withinTenant } from "./authorize.ts";
import { answerError, Problem } from "./problem.ts";
import { newRouter } from "./router.ts";
import { accountRoutes } from "./routes/accounts.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { catalogRoutes } from "./routes/catalogs.ts";
import { configRoutes } from "./routes/config.ts";
import { connectorRoutes } from "./routes/connectors.ts";
import { explainRoutes } from "./routes/explain.ts";
import { keyringRoutes } from "./routes/keyring.ts";
import { keyRoutes } from "./routes/keys.ts";
import { loginRoutes } from "./routes/login.ts";
import { peopleRoutes } from "./routes/people.ts";
import { revisionRoutes } from "./routes/revisions.ts";
import { secretRoutes } from "./routes/secrets.ts";
import { serverRoutes } from "./routes/servers.ts";
import { tenantDeletionRoutes } from "./routes/tenant-deletion.ts";
import { tenantRoutes } from "./routes/tenants.ts";
import { tokenRoutes } from "./routes/tokens.ts";
import { upstreamRoutes } from "./routes/upstreams.ts";

const BASE = "/api/v1";

const ROUTES = [
  tenantRoutes,
  tenantDeletionRoutes,
  configRoutes,
  upstreamRoutes,
  catalogRoutes,
  connectorRoutes,
  accountRoutes,
  serverRoutes,
  explainRoutes,
  secretRoutes,
  tokenRoutes,
  keyRoutes,
  peopleRoutes,
  approvalRoutes,
  loginRoutes,
  revisionRoutes,
  auditRoutes,
  keyringRoutes,
];

/** The management API. */
export const app = newRouter();

let openApi: string | undefined;

/** The OpenAPI document, as JSON text. */
export function describeApi(): string {
  app.openAPIRegistry.registerComponent("securitySchemes", "adminToken", { type: "http", scheme: "bearer" });
  const info = { title: "Postern management API", version: "1" };
  return JSON.stringify(app.getOpenAPI31Document({ openapi: "3.1.0", info, security: [{ adminToken: [] }] }));
}

function refuseLargeBody(): never {
  throw new Problem(413, `The body is larger than the limit of ${LIMITS.documentBytes / 2 ** 20} MiB.`);
}

// Public, and free of Postgres, since the edge's health check asks for it.
app.get(`${BASE}/openapi.json`, (c) => {
  openApi ??= describeApi();
  return c.body(openApi, 200, { "Content-Type": "application/json" });
});

app.use(`${BASE}/*`, (c, next) => {
  c.header("Cache-Control", "no-store");
  c.header("X-Content-Type-Options", "nosniff");
  return next();
});
app.use(
  `${BASE}/*`,
  async (c, next) => {
    await next();
    if (!c.req.raw.bodyUsed) await discardBody(c.req.raw);
  },
  auditRequests,
  authenticate,
  bodyLimit({ maxSize: LIMITS.documentBytes, onError: refuseLargeBody }),
  awaitBody,
);
app.use(`${BASE}/tenants/:tenant/*`, withinTenant);
for (const routes of ROUTES) app.route(BASE, routes);

app.onError(answerError);
app.notFound((c) => answerError(new Problem(404, `There is no route ${c.req.method} ${c.req.path}.`), c));
