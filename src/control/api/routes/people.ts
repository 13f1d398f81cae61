import { createRoute } from "@hono/zod-openapi";
import { base64url } from "jose";
import * as z from "zod";
import type { Memberships } from "../../../contracts/snapshot.ts";
import { membershipsOf, withTeams } from "../../../contracts/teams.ts";
import { type PersonHandle, personOf } from "../../../people/person/address.ts";
import { LIMITS } from "../../../platform/limits.ts";
import { tenantSchema } from "../../config/schema.ts";
import { commitChange, type Position } from "../../store/changes.ts";
import type { Statement } from "../../store/database.ts";
import { readSettings, revokeIssuedBy, revokeLogins } from "../../store/logins.ts";
import {
  countBlocks,
  endSignIns,
  insertBlock,
  isBlocked,
  liftBlock,
  listPeople,
  type PersonRow,
} from "../../store/people.ts";
import { readKeys } from "../../store/tenants.ts";
import { acknowledge, announce, unchanged, writeQuery, writtenSchema } from "../acknowledge.ts";
import { pageOf, pageQuery, pageSchema } from "../paging.ts";
import { notFound, Problem } from "../problem.ts";
import { type ApiContext, json, newRouter, refusals, tenantParams } from "../router.ts";

/** A person with many teams and clients takes tens of kilobytes. */
const PAGE_SIZE = 200;

const personParams = tenantParams.extend({
  subject: z
    .string()
    .max(LIMITS.subjectCharacters)
    .regex(/^[^\0]+$/, "Must not contain NUL"),
});

const listQuery = z.object({
  limit: pageQuery.shape.limit.transform((limit) => Math.min(limit, PAGE_SIZE)),
  cursor: z.base64url("Use the nextCursor of the page before").optional(),
});

const personSchema = z
  .object({
    subject: z.string(),
    name: z.string().optional().describe("What the provider calls them, such as their email address."),
    teams: z
      .array(z.string())
      .describe("As of their last sign-in or refresh, with those that the document gives them."),
    roles: z.array(z.string()),
    seenAt: z.iso.datetime().optional().describe("When they last signed in, or their teams changed."),
    clients: z.array(
      z.object({
        id: z.string().describe("Of the sign-in."),
        name: z.string().describe("The name that the client gives itself."),
        redirectUri: z.string().optional(),
        servers: z.array(z.string()).optional().describe("Left out if it may reach all."),
        signedInAt: z.iso.datetime(),
        expiresAt: z.iso.datetime(),
      }),
    ),
    accounts: z.array(z.object({ upstream: z.string() })),
    blocked: z.boolean(),
  })
  .meta({ id: "Person" });

/** What bears on every person of a tenant. */
interface Circumstances {
  memberships: Memberships;
  /** Sign-ins from before it ended when the tenant's keys were revoked. */
  epoch: number;
}

function show(
  { subject, summary, blocked }: PersonRow,
  { memberships, epoch }: Circumstances,
): z.output<typeof personSchema> {
  const { displayName, teams = [], roles = [], seenAt, signIns = [], accounts = [] } = summary ?? {};
  const iso = (time: number): string => new Date(time).toISOString();
  const clients = signIns.flatMap(({ id, use, client, servers, startedAt, expiresAt }) =>
    // The index drops an expired sign-in only at the top of the hour.
    use === "mcp" && client && startedAt >= epoch && expiresAt > Date.now()
      ? {
          id,
          name: client.name,
          redirectUri: client.redirectUri,
          servers,
          signedInAt: iso(startedAt),
          expiresAt: iso(expiresAt),
        }
      : [],
  );
  return {
    subject,
    name: displayName,
    teams: withTeams({ subject, teams, roles, scopes: [] }, memberships).teams,
    roles,
    seenAt: seenAt === undefined ? undefined : iso(seenAt),
    clients,
    accounts,
    blocked,
  };
}

async function readCircumstances(c: ApiContext, tenant: string): Promise<Circumstances> {
  const [settings, keySet] = await Promise.all([readSettings(c.var.db, tenant), readKeys(c.var.db, tenant)]);
  return { memberships: membershipsOf(tenantSchema.parse(settings).teams), epoch: keySet?.keys.epoch ?? 0 };
}

async function findPerson(c: ApiContext, tenant: string, subject: string): Promise<PersonHandle> {
  const keySet = await readKeys(c.var.db, tenant);
  if (!keySet) throw notFound("tenant", tenant);
  return personOf(c.env.PEOPLE, { keyring: c.env.POSTERN_KEYRING, tenant, keys: keySet.keys }, subject);
}

/** Commits a change that revokes the access tokens of all the person's sign-ins. */
async function signOut(
  c: ApiContext,
  action: string,
  { object, owner }: PersonHandle,
  statements: Statement[],
): Promise<Position> {
  const { db, admin } = c.var;
  const { tenant, subject } = owner;
  const { signIns = [] } = (await object.summary()) ?? {};
  const ids = signIns.filter(({ use }) => use === "mcp").map(({ id }) => id);
  const change = { tenant, actor: admin.actor, action, target: subject, publishes: true };
  const position = await commitChange(db, change, [...statements, ...endSignIns(db, tenant, ids)]);
  // Should the person's object fail next, the change is on its way all the same.
  await announce(c, tenant, position);
  return position;
}

export const peopleRoutes = newRouter();

peopleRoutes.openapi(
  createRoute({
    method: "get",
    path: "/tenants/{tenant}/people",
    summary: "List those who have signed in or are blocked. A sign-in shows here after a moment",
    request: { params: tenantParams, query: listQuery },
    responses: { 200: json("By subject", pageSchema(personSchema)), ...refusals },
  }),
  async (c) => {
    const { tenant } = c.req.valid("param");
    const { limit, cursor } = c.req.valid("query");
    const after = cursor && new TextDecoder().decode(base64url.decode(cursor));
    const [rows, circumstances] = await Promise.all([
      listPeople(c.var.db, tenant, limit + 1, after),
      readCircumstances(c, tenant),
    ]);
    const people = rows.map((row) => show(row, circumstances));
    return c.json(
      pageOf(people, limit, ({ subject }) => base64url.encode(subject)),
      200,
    );
  },
);

peopleRoutes.openapi(
  createRoute({
    method: "get",
    path: "/tenants/{tenant}/people/{subject}",
    summary: "Show a person, with their clients and accounts",
    request: { params: personParams },
    responses: { 200: json("The person", personSchema), ...refusals },
  }),
  async (c) => {
    const { tenant, subject } = c.req.valid("param");
    const { object } = await findPerson(c, tenant, subject);
    const [summary = null, blocked] = await Promise.all([
      object.summary(),
      isBlocked(c.var.db, tenant, subject),
    ]);
    if (summary === null && !blocked) throw notFound("person", subject);
    return c.json(show({ subject, summary, blocked }, await readCircumstances(c, tenant)), 200);
  },
);

peopleRoutes.openapi(
  createRoute({
    method: "put",
    path: "/tenants/{tenant}/people/{subject}/block",
    summary:
      "Refuse every token of a subject, end their sign-ins, and revoke the admin tokens that they issued",
    request: { params: personParams, query: writeQuery },
    responses: { 200: json("Blocked", writtenSchema), ...refusals },
  }),
  async (c) => {
    const { db } = c.var;
    const { tenant, subject } = c.req.valid("param");
    const person = await findPerson(c, tenant, subject);
    const wasBlocked = await isBlocked(db, tenant, subject);
    if (!wasBlocked && (await countBlocks(db, tenant)) >= LIMITS.tenantBlocks) {
      throw new Problem(
        422,
        `Past the limit of ${LIMITS.tenantBlocks} blocked subjects in a tenant. Unblock one first.`,
      );
    }
    const position = wasBlocked
      ? await unchanged(c, tenant)
      : await signOut(c, "person.block", person, [
          insertBlock(db, tenant, subject),
          revokeIssuedBy(db, tenant, `sub:${subject}`),
        ]);
    await person.object.endAll();
    return c.json(await acknowledge(c, tenant, position), 200);
  },
);

peopleRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/tenants/{tenant}/people/{subject}/block",
    summary: "Lift a block. What it ended or revoked stays so",
    request: { params: personParams, query: writeQuery },
    responses: { 200: json("Not blocked", writtenSchema), ...refusals },
  }),
  async (c) => {
    const { db, admin } = c.var;
    const { tenant, subject } = c.req.valid("param");
    const change = { tenant, actor: admin.actor, action: "person.unblock", target: subject, publishes: true };
    const position = (await isBlocked(db, tenant, subject))
      ? await commitChange(db, change, [liftBlock(db, tenant, subject)])
      : await unchanged(c, tenant);
    return c.json(await acknowledge(c, tenant, position), 200);
  },
);

peopleRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/tenants/{tenant}/people/{subject}",
    summary: "Erase a person's sign-ins and accounts. A block stays, and so does the audit log",
    request: { params: personParams, query: writeQuery },
    responses: { 200: json("Erased", writtenSchema), ...refusals },
  }),
  async (c) => {
    const { db } = c.var;
    const { tenant, subject } = c.req.valid("param");
    const person = await findPerson(c, tenant, subject);
    const position = await signOut(c, "person.erase", person, [revokeLogins(db, tenant, `sub:${subject}`)]);
    await person.object.erase(person.owner);
    return c.json(await acknowledge(c, tenant, position), 200);
  },
);
