import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { seal, unseal } from "../../../keys/seal.ts";
import { secretNameSchema } from "../../../upstream/credentials/index.ts";
import { type Dependent, secretDependents, withoutPaths } from "../../config/dependents.ts";
import type { TenantDocument } from "../../config/document.ts";
import { tenantSchema } from "../../config/schema.ts";
import { commitChange, type Position } from "../../store/changes.ts";
import { isForeignKeyViolation, isUniqueViolation } from "../../store/database.ts";
import { deleteSecret, insertSecret, listSecrets, putSecret, readSecret } from "../../store/secrets.ts";
import { acknowledge, unchanged, writeQuery, writtenSchema } from "../acknowledge.ts";
import { ensureTenant } from "../creation.ts";
import { deletionRequest, dependentsResponses, inUse, isCascading, readConfig } from "../dependents.ts";
import { createOnlyHeaders, type Edit, editDocument, editResponses, isCreateOnly } from "../edit.ts";
import { pageOf, pageQuery, pageSchema } from "../paging.ts";
import { exists, notFound } from "../problem.ts";
import { type ApiContext, json, jsonBody, newRouter, refusals, tenantParams } from "../router.ts";
import { settle } from "../settle.ts";

/** A server's snapshot holds its secrets, and has to stay within one KV value. */
const SECRET_BYTES = 8192;

const secretParams = tenantParams.extend({ name: secretNameSchema });

const secretSchema = z.strictObject({
  value: z
    .string()
    .regex(/\S/, "Must not be blank")
    .refine((value) => new Blob([value]).size <= SECRET_BYTES, `Past the limit of ${SECRET_BYTES} bytes`),
});

const listedSchema = z
  .object({
    name: z.string(),
    updatedAt: z.date(),
    inUse: z.boolean().describe("Whether the document names it."),
  })
  .meta({ id: "Secret" });

async function store(c: ApiContext, tenant: string, name: string, value: string): Promise<Position> {
  const { db, admin } = c.var;
  const keyring = c.env.POSTERN_KEYRING;
  const stored = await readSecret(db, tenant, name);
  if (stored === undefined) await ensureTenant(c, tenant);
  else if (isCreateOnly(c)) throw exists("secret", name);
  // A value that can no longer be opened is simply replaced.
  const storedValue = stored && (await unseal(keyring, tenant, name, stored).catch(() => undefined));
  if (storedValue === value) return unchanged(c, tenant);

  const sealed = await seal(keyring, tenant, name, value);
  const change = { tenant, actor: admin.actor, action: "secret.put", target: name, publishes: true };
  if (!isCreateOnly(c)) return commitChange(db, change, putSecret(db, tenant, { name, sealed }));
  return commitChange(db, change, [insertSecret(db, tenant, { name, sealed })]).catch((error) => {
    throw isUniqueViolation(error) ? exists("secret", name) : error;
  });
}

async function dependentsOf(c: ApiContext, tenant: string, name: string): Promise<Dependent[]> {
  if ((await readSecret(c.var.db, tenant, name)) === undefined) throw notFound("secret", name);
  return secretDependents(await readConfig(c, tenant)).get(name) ?? [];
}

/** Deletes a secret together with the settings that name it. */
function cascadingEdit(tenant: string, name: string): Edit {
  const apply = (document: TenantDocument): unknown => {
    const dependents = secretDependents(tenantSchema.parse(document)).get(name) ?? [];
    return withoutPaths(
      document,
      dependents.map(({ path }) => path),
    );
  };
  return { tenant, action: "secret.delete", target: name, apply, deletesSecret: name };
}

/** Deletes a secret that nothing names, which leaves the document's version as it is. */
async function remove(c: ApiContext, tenant: string, name: string): Promise<Position> {
  const { db, admin } = c.var;
  const change = { tenant, actor: admin.actor, action: "secret.delete", target: name, publishes: true };
  try {
    return await commitChange(db, change, [deleteSecret(db, tenant, name)]);
  } catch (error) {
    if (!isForeignKeyViolation(error)) throw error;
    throw inUse(409, `The secret "${name}"`, await dependentsOf(c, tenant, name));
  }
}

export const secretRoutes = newRouter();

secretRoutes.openapi(
  createRoute({
    method: "put",
    path: "/tenants/{tenant}/secrets/{name}",
    summary: "Set a secret, creating the tenant if need be",
    request: {
      params: secretParams,
      query: writeQuery,
      headers: createOnlyHeaders,
      body: jsonBody(secretSchema),
    },
    responses: { 200: json("Sealed and saved", writtenSchema), ...refusals },
  }),
  async (c) => {
    const { tenant, name } = c.req.valid("param");
    const position = await store(c, tenant, name, c.req.valid("json").value);
    return c.json(await settle(c, tenant, position), 200);
  },
);

secretRoutes.openapi(
  createRoute({
    method: "get",
    path: "/tenants/{tenant}/secrets",
    summary: "List the secrets' names",
    request: { params: tenantParams, query: pageQuery },
    responses: { 200: json("By name", pageSchema(listedSchema)), ...refusals },
  }),
  async (c) => {
    const { limit, cursor } = c.req.valid("query");
    const secrets = await listSecrets(c.var.db, c.req.valid("param").tenant, limit + 1, cursor);
    return c.json(
      pageOf(secrets, limit, ({ name }) => name),
      200,
    );
  },
);

secretRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/tenants/{tenant}/secrets/{name}",
    summary: "Delete a secret",
    request: { ...deletionRequest, params: secretParams },
    responses: editResponses,
  }),
  async (c) => {
    const { tenant, name } = c.req.valid("param");
    const dependents = await dependentsOf(c, tenant, name);
    if (dependents.length > 0 && !isCascading(c)) throw inUse(409, `The secret "${name}"`, dependents);
    if (dependents.length > 0 || c.req.valid("query").dryRun === "true") {
      return c.json(await editDocument(c, cascadingEdit(tenant, name)), 200);
    }
    return c.json({ ...(await acknowledge(c, tenant, await remove(c, tenant, name))), changed: false }, 200);
  },
);

secretRoutes.openapi(
  createRoute({
    method: "get",
    path: "/tenants/{tenant}/secrets/{name}/dependents",
    summary: "List the settings that name a secret",
    request: { params: secretParams },
    responses: dependentsResponses,
  }),
  async (c) => {
    const { tenant, name } = c.req.valid("param");
    return c.json({ items: await dependentsOf(c, tenant, name) }, 200);
  },
);
