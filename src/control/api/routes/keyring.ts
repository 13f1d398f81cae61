import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { reseal, SealError } from "../../../keys/seal.ts";
import { resealTenantKeys } from "../../../keys/tenant-keys.ts";
import { isSame } from "../../config/document.ts";
import { commitChange } from "../../store/changes.ts";
import { resealSecrets, type SealedSecret, secretsQuery } from "../../store/secrets.ts";
import { KeysChanged, listTenants, readKeys, refuseIfKeysChanged, replaceKeys } from "../../store/tenants.ts";
import { acknowledge, unchanged, writeQuery } from "../acknowledge.ts";
import { operatorOnly } from "../authorize.ts";
import { pageOf, pageQuery, pageSchema } from "../paging.ts";
import { type ApiContext, json, newRouter, refusals } from "../router.ts";

/** Each tenant takes up to five operations, of the 1,000 that one invocation may make. */
const TENANTS_AT_A_TIME = 50;

const outcomeSchema = z.object({
  tenant: z.string(),
  resealed: z.boolean().describe("False if everything was under the first key already."),
  revision: z.int().optional(),
  error: z.string().optional().describe("Why the tenant still needs an older key."),
});

type Outcome = z.output<typeof outcomeSchema>;

async function resealTenant(c: ApiContext, tenant: string): Promise<Outcome> {
  const { db, admin } = c.var;
  const keyring = c.env.POSTERN_KEYRING;
  const keys = await readKeys(db, tenant);
  if (!keys) return { tenant, resealed: false };

  const resealedKeys = await resealTenantKeys(keyring, tenant, keys);
  const secrets = [];
  for (const { name, sealed } of (await secretsQuery(db, tenant)) as SealedSecret[]) {
    const resealed = await reseal(keyring, tenant, name, sealed);
    if (resealed !== sealed) secrets.push({ name, sealed, resealed });
  }

  const resealed = secrets.length > 0 || !isSame(keys, resealedKeys);
  const change = { tenant, actor: admin.actor, action: "keyring.reseal", publishes: true };
  const statements = [replaceKeys(db, tenant, keys, resealedKeys), resealSecrets(db, tenant, secrets)];
  const position = resealed
    ? await commitChange(db, change, statements).catch(refuseIfKeysChanged)
    : await unchanged(c, tenant);
  const { revision } = await acknowledge(c, tenant, position);
  return { tenant, resealed, revision };
}

/** One tenant's unreadable value does not stop the others. */
async function tryReseal(c: ApiContext, tenant: string): Promise<Outcome> {
  try {
    return await resealTenant(c, tenant);
  } catch (error) {
    if (error instanceof KeysChanged) return tryReseal(c, tenant);
    if (error instanceof SealError) return { tenant, resealed: false, error: error.message };
    throw error;
  }
}

export const keyringRoutes = newRouter().openapi(
  createRoute({
    method: "post",
    path: "/keyring/reseal",
    summary: "Reseal every secret and key under the keyring's first key, and republish (operator only)",
    middleware: [operatorOnly],
    request: { query: writeQuery.extend({ cursor: pageQuery.shape.cursor }) },
    responses: {
      200: json("Repeat with nextCursor until there is none", pageSchema(outcomeSchema)),
      ...refusals,
    },
  }),
  async (c) => {
    const tenants = await listTenants(c.var.db, TENANTS_AT_A_TIME + 1, c.req.valid("query").cursor);
    const { items, nextCursor } = pageOf(tenants, TENANTS_AT_A_TIME, ({ name }) => name);
    return c.json({ items: await Promise.all(items.map(({ name }) => tryReseal(c, name))), nextCursor }, 200);
  },
);
