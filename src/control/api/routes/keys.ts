import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { rotateTenantKeys } from "../../../keys/tenant-keys.ts";
import { CONNECTIONS, forEachConcurrently } from "../../../platform/concurrency.ts";
import { logFailure, messageOf } from "../../../platform/log.ts";
import { objectName } from "../../../upstream/connector/object.ts";
import { commitChange } from "../../store/changes.ts";
import { connectorsWithTokens } from "../../store/connectors.ts";
import { readKeys, refuseIfKeysChanged, replaceKeys } from "../../store/tenants.ts";
import { revokeAllTokens } from "../../store/tokens.ts";
import { acknowledge, announce, writeQuery, writtenSchema } from "../acknowledge.ts";
import { withinKeyLimit } from "../oldest-keys.ts";
import { notFound } from "../problem.ts";
import { type ApiContext, json, jsonBody, newRouter, refusals, tenantParams } from "../router.ts";

/** Of an invocation's 1,000 operations. Any others find out at their next regular check. */
const CONNECTORS_TOLD = 500;

const rotationSchema = z
  .strictObject({
    revoke: z
      .boolean()
      .optional()
      .describe("Also end all that earlier keys signed, the calling token included."),
  })
  .meta({ id: "Rotation" });

const rotatedSchema = writtenSchema
  .extend({ previousKeys: z.int().describe("How many earlier sets of keys are still accepted.") })
  .meta({ id: "Rotated" });

async function dropConnectors(c: ApiContext, tenant: string, names: string[]): Promise<void> {
  await forEachConcurrently(names.slice(0, CONNECTORS_TOLD), CONNECTIONS, (name) => {
    const connector = objectName(tenant, name);
    return c.env.CONNECTORS.getByName(connector)
      .checkTokens()
      .catch((error) => logFailure("connector.unchecked", { connector, error: messageOf(error) }));
  });
}

export const keyRoutes = newRouter().openapi(
  createRoute({
    method: "post",
    path: "/tenants/{tenant}/keys/rotate",
    summary: "Replace the tenant's signing keys",
    request: {
      params: tenantParams,
      query: writeQuery,
      body: { ...jsonBody(rotationSchema), required: false },
    },
    responses: { 200: json("Rotated", rotatedSchema), ...refusals },
  }),
  async (c) => {
    const { db, admin } = c.var;
    const { tenant } = c.req.valid("param");
    const { revoke = false } = c.req.valid("json");
    const before = await readKeys(db, tenant);
    if (!before) throw notFound("tenant", tenant);
    const rotated = await rotateTenantKeys(c.env.POSTERN_KEYRING, tenant, before.keys, revoke);
    const { keys, warnings } = await withinKeyLimit(db, tenant, rotated.keys);

    const connectors = revoke ? await connectorsWithTokens(db, tenant) : [];
    const change = {
      tenant,
      actor: admin.actor,
      action: revoke ? "keys.revoke" : "keys.rotate",
      publishes: true,
    };
    const statements = [
      replaceKeys(db, tenant, before, { ...rotated, keys }),
      ...(revoke ? [revokeAllTokens(db, tenant)] : []),
    ];
    const position = await commitChange(db, change, statements).catch(refuseIfKeysChanged);
    if (connectors.length > 0) {
      await announce(c, tenant, position);
      await dropConnectors(c, tenant, connectors);
    }
    const previousKeys = keys.previous?.length ?? 0;
    return c.json({ ...(await acknowledge(c, tenant, position)), warnings, previousKeys }, 200);
  },
);
