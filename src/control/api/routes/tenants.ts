import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { exportStatus, exportStatusSchema } from "../../audit/export/status.ts";
import { listTenants, readTenant } from "../../store/tenants.ts";
import { operatorOnly } from "../authorize.ts";
import { pageOf, pageQuery, pageSchema } from "../paging.ts";
import { notFound } from "../problem.ts";
import { json, newRouter, refusals, tenantParams } from "../router.ts";

const adminSchema = z
  .object({
    actor: z.string().describe("As the audit log names it: `operator`, or `sub:SUBJECT`."),
    access: z.enum(["read", "write"]),
    tenant: z.string().optional().describe("The only tenant that it reaches. The operator has none."),
    expiresAt: z.date().optional(),
    signedIn: z.boolean().optional().describe("True for a token that a person got by signing in."),
  })
  .meta({ id: "Admin" });

const listedSchema = z
  .object({
    name: z.string(),
    version: z.int(),
    revision: z.int().describe("The latest revision; 0 before the first."),
    publishing: z.boolean().describe("Whether a change is waiting to be published."),
    deleting: z.boolean().describe("Whether it is being deleted."),
    createdAt: z.date(),
  })
  .meta({ id: "ListedTenant" });

const tenantStatusSchema = listedSchema
  .extend({
    warnings: z.array(z.string()).describe("Those of the latest publication."),
    auditExport: exportStatusSchema.optional(),
  })
  .meta({ id: "TenantStatus" });

export const tenantRoutes = newRouter();

tenantRoutes.openapi(
  createRoute({
    method: "get",
    path: "/whoami",
    summary: "Show what this token may do",
    responses: { 200: json("The caller", adminSchema), ...refusals },
  }),
  (c) => {
    const { actor, ...admin } = c.var.admin;
    return c.json({ actor: actor.name, ...admin }, 200);
  },
);

tenantRoutes.openapi(
  createRoute({
    method: "get",
    path: "/tenants",
    summary: "List the tenants (operator only)",
    middleware: [operatorOnly],
    request: { query: pageQuery },
    responses: { 200: json("By name", pageSchema(listedSchema)), ...refusals },
  }),
  async (c) => {
    const { limit, cursor } = c.req.valid("query");
    const tenants = await listTenants(c.var.db, limit + 1, cursor);
    return c.json(
      pageOf(tenants, limit, ({ name }) => name),
      200,
    );
  },
);

tenantRoutes.openapi(
  createRoute({
    method: "get",
    path: "/tenants/{tenant}",
    summary: "Show where a tenant's publication stands",
    request: { params: tenantParams },
    responses: { 200: json("The tenant", tenantStatusSchema), ...refusals },
  }),
  async (c) => {
    const { tenant } = c.req.valid("param");
    const [status, auditExport] = await Promise.all([
      readTenant(c.var.db, tenant),
      exportStatus(c.var.db, c.env.AUDIT_RELAYS, tenant),
    ]);
    if (!status) throw notFound("tenant", tenant);
    return c.json({ ...status, auditExport }, 200);
  },
);
