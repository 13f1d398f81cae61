import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { signToken } from "../../../keys/token.ts";
import { objectName } from "../../../upstream/connector/object.ts";
import { nameSchema } from "../../config/schema.ts";
import { commitChange } from "../../store/changes.ts";
import type { Database } from "../../store/database.ts";
import { absentServers } from "../../store/parts.ts";
import { readKeys, refuseIfKeysChanged, requireUnrevoked } from "../../store/tenants.ts";
import { insertToken, listTokens, readToken, revokeToken, type TokenRecord } from "../../store/tokens.ts";
import { acknowledge, unchanged, writeQuery, writtenSchema } from "../acknowledge.ts";
import { callerSchema } from "../caller.ts";
import { pageOf, pageQuery, pageSchema } from "../paging.ts";
import { notFound, Problem } from "../problem.ts";
import { json, jsonBody, newRouter, refusals, tenantParams } from "../router.ts";

const DAY_SECONDS = 86_400;
/** A token has to fit in a header, through every proxy on the way. */
const LONGEST_TOKEN = 16_000;

const accessSchema = z.enum(["read", "write"]);

const newTokenSchema = callerSchema
  .extend({
    label: z
      .string()
      .trim()
      .min(1)
      .max(100)
      .regex(/^[^\p{Cc}\p{Cs}]*$/u, "Must not hold control characters")
      .optional()
      .describe("Tells a subject's tokens apart in the list. It is not part of the token."),
    servers: z.array(nameSchema).min(1).optional().describe("The only servers that accept it."),
    expiresInSeconds: z
      .int()
      .min(1)
      .max(3650 * DAY_SECONDS)
      .default(30 * DAY_SECONDS),
    admin: accessSchema.optional().describe("Makes it a token for this API, and not for MCP."),
    connector: z
      .boolean()
      .optional()
      .describe("Makes it a token for the connector named by `subject`, and nothing else."),
  })
  .refine(({ connector, subject }) => !connector || nameSchema.safeParse(subject).success, {
    path: ["subject"],
    message: "A connector's name is 1 to 63 of a-z, 0-9 and -, starting with a letter or digit",
  })
  .refine(
    ({ connector, admin, servers = [], teams, roles, scopes }) =>
      !connector || (!admin && [servers, teams, roles, scopes].flat().length === 0),
    {
      path: ["connector"],
      message: "A connector's token has no admin access, servers, teams, roles or scopes",
    },
  )
  .refine(({ admin, servers }) => !(admin && servers), {
    path: ["servers"],
    message: "An admin token covers its whole tenant",
  })
  .refine(({ admin, subject }) => !(admin && /[\p{Cc}\p{Cs}]/u.test(subject)), {
    path: ["subject"],
    message: "An admin's name goes into the audit log, so it cannot hold control characters",
  })
  .meta({ id: "NewToken" });

const issuedSchema = writtenSchema
  .extend({
    id: z.uuid(),
    token: z.string().describe("Shown only this once."),
    expiresAt: z.date(),
  })
  .meta({ id: "IssuedToken" });

const listedSchema = z
  .object({
    id: z.uuid(),
    label: z.string().optional(),
    subject: z.string(),
    teams: z.array(z.string()),
    roles: z.array(z.string()),
    scopes: z.array(z.string()),
    servers: z.array(z.string()).optional(),
    admin: accessSchema.optional(),
    connector: z.boolean().optional(),
    createdBy: z.string(),
    createdAt: z.date(),
    expiresAt: z.date(),
    revokedAt: z.date().optional(),
  })
  .meta({ id: "Token" });

/** Likely mistakes. They are not refused: a token may be issued ahead of its server, and a name may be any text. */
async function claimWarnings(db: Database, tenant: string, claims: TokenRecord["claims"]): Promise<string[]> {
  const { subject, teams, roles, servers } = claims;
  const absent = servers ? await absentServers(db, tenant, servers) : [];
  return [
    ...absent.map((name) => `There is no server "${name}" yet.`),
    ...[subject, ...teams, ...roles]
      .filter((name) => name !== name.trim())
      .map((name) => `${JSON.stringify(name)} starts or ends with a space, which is part of the name.`),
  ];
}

export const tokenRoutes = newRouter();

tokenRoutes.openapi(
  createRoute({
    method: "post",
    path: "/tenants/{tenant}/tokens",
    summary: "Issue a token",
    request: { params: tenantParams, query: writeQuery, body: jsonBody(newTokenSchema) },
    responses: { 201: json("The token", issuedSchema), ...refusals },
  }),
  async (c) => {
    const { db } = c.var;
    const { actor } = c.var.admin;
    const { tenant } = c.req.valid("param");
    const { expiresInSeconds, admin, label, ...claims } = c.req.valid("json");
    const keySet = await readKeys(db, tenant);
    if (!keySet) throw notFound("tenant", tenant);

    const id = crypto.randomUUID();
    const expiresAt = new Date((Math.ceil(Date.now() / 1000) + expiresInSeconds) * 1000);
    const epoch = claims.connector ? keySet.keys.epoch : undefined;
    const signed = { ...claims, id, tenant, admin, epoch, expiresAt: expiresAt.getTime() };
    const token = await signToken(c.env.POSTERN_KEYRING, keySet.tokenPrivateKey, signed, keySet.keys.id);
    if (token.length > LONGEST_TOKEN) {
      throw new Problem(
        422,
        `These claims make a token longer than the limit of ${LONGEST_TOKEN} characters.`,
      );
    }

    const warnings = await claimWarnings(db, tenant, claims);
    const position = await commitChange(
      db,
      { tenant, actor, action: "token.create", target: id, publishes: false },
      [
        requireUnrevoked(db, tenant, keySet.keys),
        insertToken(db, tenant, {
          id,
          claims,
          admin: admin ?? null,
          label: label ?? null,
          createdBy: actor.name,
          expiresAt,
        }),
      ],
    ).catch(refuseIfKeysChanged);
    return c.json({ id, token, expiresAt, ...(await acknowledge(c, tenant, position)), warnings }, 201);
  },
);

tokenRoutes.openapi(
  createRoute({
    method: "get",
    path: "/tenants/{tenant}/tokens",
    summary: "List what each token says, without the tokens themselves",
    request: { params: tenantParams, query: pageQuery.extend({ cursor: z.uuid().optional() }) },
    responses: { 200: json("Newest first", pageSchema(listedSchema)), ...refusals },
  }),
  async (c) => {
    const { limit, cursor } = c.req.valid("query");
    const records = await listTokens(c.var.db, c.req.valid("param").tenant, limit + 1, cursor);
    const tokens = records.map(({ id, claims, admin, label, revokedAt, ...dates }) => ({
      id,
      label: label ?? undefined,
      ...claims,
      admin: admin ?? undefined,
      ...dates,
      revokedAt: revokedAt ?? undefined,
    }));
    return c.json(
      pageOf(tokens, limit, ({ id }) => id),
      200,
    );
  },
);

tokenRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/tenants/{tenant}/tokens/{id}",
    summary: "Revoke a token",
    request: { params: tenantParams.extend({ id: z.string() }), query: writeQuery },
    responses: { 200: json("Revoked", writtenSchema), ...refusals },
  }),
  async (c) => {
    const { db, admin } = c.var;
    const { tenant, id } = c.req.valid("param");
    const token = z.uuid().safeParse(id).success ? await readToken(db, tenant, id) : undefined;
    if (!token) throw notFound("token", id);

    const change = { tenant, actor: admin.actor, action: "token.revoke", target: token.id, publishes: true };
    const position = token.revokedAt
      ? await unchanged(c, tenant)
      : await commitChange(db, change, [revokeToken(db, tenant, id)]);
    const written = await acknowledge(c, tenant, position);
    if (token.claims.connector)
      await c.env.CONNECTORS.getByName(objectName(tenant, token.claims.subject)).checkTokens();
    return c.json(written, 200);
  },
);
