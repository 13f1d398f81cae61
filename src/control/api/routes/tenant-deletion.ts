import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { writeQuery } from "../acknowledge.ts";
import { operatorOnly } from "../authorize.ts";
import { Problem } from "../problem.ts";
import { json, newRouter, refusals, tenantParams } from "../router.ts";

const DELETION_TIMEOUT_MS = 25_000;

const deletedSchema = z
  .object({
    finished: z.boolean().describe("Whether everything is erased, and the name is free."),
    warnings: z.array(z.string()),
  })
  .meta({ id: "DeletedTenant" });

export const tenantDeletionRoutes = newRouter().openapi(
  createRoute({
    method: "delete",
    path: "/tenants/{tenant}",
    summary: "Delete a tenant and all that is stored for it (operator only)",
    middleware: [operatorOnly],
    request: { params: tenantParams, query: writeQuery },
    responses: {
      200: json("Deleted", deletedSchema),
      202: json("No longer served. The rest is erased without another request", deletedSchema),
      ...refusals,
    },
  }),
  async (c) => {
    const { tenant } = c.req.valid("param");
    const { state, problem } = await c.env.PUBLISHER.getByName(tenant).deleteTenant(
      tenant,
      DELETION_TIMEOUT_MS,
    );
    const warnings = problem === undefined ? [] : [`The last attempt failed: ${problem}`];
    if (state === "begun") {
      const message = "The deletion has begun and will finish by itself, but the tenant may still be served.";
      throw new Problem(503, [message, ...warnings].join(" "));
    }
    return state === "finished"
      ? c.json({ finished: true, warnings }, 200)
      : c.json({ finished: false, warnings }, 202);
  },
);
