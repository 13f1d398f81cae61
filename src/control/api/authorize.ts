import { createMiddleware } from "hono/factory";
import { timingSafeEqual } from "hono/utils/buffer";
import { nameSchema } from "../config/schema.ts";
import { accessByDocument } from "../people/admins.ts";
import { connect, type Database } from "../store/database.ts";
import { readStanding } from "../store/logins.ts";
import { isDeleting } from "../store/tenants.ts";
import { signedToken } from "../store/tokens.ts";
import { notFound, Problem } from "./problem.ts";
import type { Admin, ApiContext, ApiEnv } from "./router.ts";
import { screenAdminToken } from "./token-screening.ts";

const OPERATOR: Admin = { actor: { source: "admin", name: "operator" }, access: "write" };

/** Its POST is how a person gets an admin token, and its DELETE how any admin gives theirs up. */
const LOGIN = /^\/api\/v1\/tenants\/[^/]+\/login$/;
const TENANT = /^\/api\/v1\/tenants\/[^/]+$/;
const EXPLAIN = /^\/api\/v1\/tenants\/[^/]+\/servers\/[^/]+\/explain$/;
const SECRET = /^\/api\/v1\/tenants\/[^/]+\/secrets\/[^/]+$/;
const DOCUMENT_EDIT =
  /^\/api\/v1\/tenants\/[^/]+\/(?:config|(?:upstreams|servers)\/[^/]+|revisions\/[^/]+\/rollback)$/;

/** Lets in the operator and tenants' admin tokens, and holds read-only tokens to reading. */
export const authenticate = createMiddleware<ApiEnv>(async (c, next) => {
  if (!isLogin(c)) await admit(c);
  await next();
});

/** A client decides how long its body takes, so a tenant's admin is judged again once all of it is here. */
export const awaitBody = createMiddleware<ApiEnv>(async (c, next) => {
  if (isLogin(c) || !c.req.raw.body) return next();
  await c.req.arrayBuffer().catch(() => {
    throw new Problem(400, "The body did not arrive whole.");
  });
  await admitAgain(c);
  await next();
});

/** Call it after a wait in which the token may have been revoked, or its tenant deleted. */
export async function admitAgain(c: ApiContext): Promise<void> {
  if (c.var.admin.tenant !== undefined) await admit(c);
}

async function admit(c: ApiContext): Promise<void> {
  const token = bearerOf(c);
  if (token === undefined) throw new Problem(401, "Send an admin token as Authorization: Bearer TOKEN.");

  const db = connect(c.env);
  const operatorToken = c.env.POSTERN_ADMIN_TOKEN?.trim();
  const isOperator = operatorToken && (await timingSafeEqual(operatorToken, token));
  const admin = isOperator ? OPERATOR : await tenantAdmin(c, db, token);
  if (!admin) throw new Problem(401, "This is not an admin token, or it has expired or been revoked.");
  if (admin.access === "read" && !onlyReads(c) && !LOGIN.test(c.req.path))
    throw new Problem(403, "This admin token is read-only.");

  c.set("db", db);
  c.set("admin", admin);
}

export function bearerOf({ req }: ApiContext): string | undefined {
  return /^Bearer +(.+)$/i.exec(req.header("Authorization") ?? "")?.[1];
}

export function isLogin({ req }: ApiContext): boolean {
  return req.method === "POST" && LOGIN.test(req.path);
}

/** Asks Postgres on every request with a genuine token, so a block or a change to `admins` holds at once. */
async function tenantAdmin(c: ApiContext, db: Database, token: string): Promise<Admin | undefined> {
  const { mayHold, claims } = await screenAdminToken(c.env, token);
  if (claims) c.set("tokenHolder", { tenant: claims.tenant, subject: claims.subject, tokenId: claims.id });
  if (!mayHold) return undefined;
  const record = await signedToken(db, token, "admin");
  if (!record?.admin) return undefined;
  const { tenant, expiresAt } = record;
  c.set("tokenHolder", { tenant, subject: record.claims.subject, tokenId: record.id });
  if (record.revokedAt) return undefined;
  const { blocked, login } = await readStanding(db, tenant, record);
  const allowed = login ? accessByDocument(login.settings, record.claims, login.issuer) : record.admin;
  if (blocked || allowed === undefined) return undefined;

  const { subject } = record.claims;
  const actor = { source: "admin", name: `sub:${subject}`, tokenId: record.id, subject } as const;
  const access = allowed === "read" ? allowed : record.admin;
  return { actor, access, tenant, expiresAt, signedIn: login ? true : undefined };
}

function onlyReads({ req }: ApiContext): boolean {
  if (req.method === "GET" || req.method === "HEAD" || EXPLAIN.test(req.path)) return true;
  const hasDryRun = DOCUMENT_EDIT.test(req.path) || (req.method === "DELETE" && SECRET.test(req.path));
  return hasDryRun && req.query("dryRun") === "true";
}

export const operatorOnly = createMiddleware<ApiEnv>(async (c, next) => {
  if (c.var.admin.tenant !== undefined) throw new Problem(403, "Only the operator's token may do this.");
  await next();
});

/** Holds an admin token to its tenant. Only a PUT, which may create a tenant, passes without one. */
export const withinTenant = createMiddleware<ApiEnv>(async (c, next) => {
  if (isLogin(c)) return next();
  const { db, admin } = c.var;
  const tenant = c.req.param("tenant") ?? "";
  if (admin.tenant === undefined) {
    const deleting = nameSchema.safeParse(tenant).success ? await isDeleting(db, tenant) : undefined;
    if (deleting === undefined && c.req.method !== "PUT") throw notFound("tenant", tenant);
    if (deleting && !TENANT.test(c.req.path))
      throw new Problem(
        409,
        `The tenant "${tenant}" is being deleted. Its name is free once that has finished.`,
      );
  } else if (admin.tenant !== tenant) {
    throw new Problem(403, `This admin token is only for the tenant "${admin.tenant}".`);
  }
  await next();
});
