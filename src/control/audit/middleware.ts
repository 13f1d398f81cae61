import { createMiddleware } from "hono/factory";
import { matchedRoutes } from "hono/route";
import { claimedTenant } from "../../keys/token.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import { reportRefusal } from "../../refusals/report.ts";
import { bearerOf, isLogin } from "../api/authorize.ts";
import type { ApiContext, ApiEnv } from "../api/router.ts";
import { publishedHead } from "../api/token-screening.ts";
import { nameSchema } from "../config/names.ts";
import { connect } from "../store/database.ts";
import { reloadExport, resumeExports } from "./export/wake.ts";

const TENANT_IN_PATH = /^\/api\/v1\/tenants\/([^/]+)/;

/** After an API request: audits it if it was refused, and wakes the export if it may have changed something. */
export const auditRequests = createMiddleware<ApiEnv>(async (c, next) => {
  await next();
  const { status } = c.res;
  const mayHaveWritten = !["GET", "HEAD"].includes(c.req.method) && (c.res.ok || status === 503);
  if (mayHaveWritten) c.executionCtx.waitUntil(announceWrite(c));
  // A refused login is audited as a sign-in.
  else if ((status === 401 || status === 403) && !isLogin(c))
    c.executionCtx.waitUntil(auditRefusal(c, status));
});

function tenantInPath({ req }: ApiContext): string | undefined {
  return nameSchema.safeParse(TENANT_IN_PATH.exec(req.path)?.[1]).data;
}

/** A write without a tenant, such as sealing under a new key, may concern any. */
function announceWrite(c: ApiContext): Promise<void> {
  const tenant = tenantInPath(c);
  const db = connect(c.env);
  return tenant === undefined ? resumeExports(db, c.env) : reloadExport(db, c.env, tenant);
}

/** A verified token is audited in its own tenant, whichever it asked for, since tenants share nothing. */
async function auditRefusal(c: ApiContext, status: 401 | 403): Promise<void> {
  const holder = c.var.tokenHolder;
  const tenant = holder?.tenant ?? (await tenantAsked(c));
  if (tenant === undefined) return;
  await reportRefusal(c.env, tenant, {
    endpoint: "api",
    status,
    reason: c.error?.message ?? "",
    route: routeOf(c),
    subject: holder?.subject,
    tokenId: holder?.tokenId,
    headers: c.req.raw.headers,
  });
}

/** The tenant that a request names, if it exists. KV says so, since a stranger must not wake Postgres. */
async function tenantAsked(c: ApiContext): Promise<string | undefined> {
  const tenant = tenantInPath(c) ?? nameSchema.safeParse(claimedTenant(bearerOf(c) ?? "")).data;
  if (tenant === undefined) return undefined;
  try {
    return (await publishedHead(c.env, tenant)) && tenant;
  } catch (error) {
    logFailure("audit.lost", { tenant, kind: "refusal", reason: messageOf(error) });
    return undefined;
  }
}

/** The route and not the path, into which someone may have pasted a token. */
function routeOf(c: ApiContext): string | undefined {
  const route = matchedRoutes(c).findLast(({ method }) => method !== "ALL");
  return route && `${route.method} ${route.path.replace(/:(\w+)/g, "{$1}")}`;
}
