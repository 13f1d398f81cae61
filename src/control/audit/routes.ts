import { createRoute } from "@hono/zod-openapi";
import { pageSchema } from "../api/paging.ts";
import { json, newRouter, refusals, tenantParams } from "../api/router.ts";
import { auditEntries, auditQuerySchema, entrySchema } from "./entries.ts";
import { usage, usageQuerySchema, usageSchema } from "./usage.ts";

const getAudit = createRoute({
  method: "get",
  path: "/tenants/{tenant}/audit",
  summary: "List admins' changes, audited calls, sign-ins or refusals, newest first",
  tags: ["Audit"],
  request: { params: tenantParams, query: auditQuerySchema },
  responses: { 200: json("A page of entries", pageSchema(entrySchema)), ...refusals },
});

const getUsage = createRoute({
  method: "get",
  path: "/tenants/{tenant}/usage",
  summary: "Count audited calls, with their errors and latency",
  tags: ["Audit"],
  request: { params: tenantParams, query: usageQuerySchema },
  responses: { 200: json("The figures of the period, by default the last day", usageSchema), ...refusals },
});

export const auditRoutes = newRouter()
  .openapi(getAudit, async (c) => {
    const { tenant } = c.req.valid("param");
    const query = c.req.valid("query");
    if (query.kind === "refusal" && !query.cursor)
      await c.env.AUDIT_RELAYS.getByName(tenant).storeRefusals(tenant);
    return c.json(await auditEntries(c.var.db, tenant, query), 200);
  })
  .openapi(getUsage, async (c) => {
    const { tenant } = c.req.valid("param");
    return c.json(await usage(c.var.db, tenant, c.req.valid("query"), Date.now()), 200);
  });
