import { createRoute } from "@hono/zod-openapi";
import { calculatePKCECodeChallenge } from "oauth4webapi";
import * as z from "zod";
import type { Signer } from "../../../keys/signed.ts";
import { signToken } from "../../../keys/token.ts";
import { Failure, fromResult } from "../../../people/errors.ts";
import { verifyCode } from "../../../people/oauth/grants.ts";
import { personOf } from "../../../people/person/address.ts";
import type { SignIn } from "../../../people/person/sign-ins.ts";
import { hashOf } from "../../../platform/hash.ts";
import { accessByDocument } from "../../people/admins.ts";
import { commitChange } from "../../store/changes.ts";
import { connect } from "../../store/database.ts";
import { insertLogin, readSettings } from "../../store/logins.ts";
import { isBlocked } from "../../store/people.ts";
import { readKeys, refuseIfKeysChanged, requireUnrevoked } from "../../store/tenants.ts";
import { insertToken, revokeToken } from "../../store/tokens.ts";
import { Problem } from "../problem.ts";
import { type ApiContext, json, jsonBody, newRouter, refusals, tenantParams } from "../router.ts";

/*
 * How the console and `postern login` get an admin token. Each is an OAuth client of the tenant, but redeems its
 * code here, since only the control Worker can sign an admin token.
 */

/** The provider is not asked again meanwhile, so this is how long someone who is disabled there stays an admin. */
const LOGIN_SECONDS = 8 * 3600;

const proofSchema = z.strictObject({
  clientId: z.enum(["postern-console", "postern-command"]),
  code: z.string().min(1).max(4096),
  codeVerifier: z.string().min(43).max(128),
});

const loginSchema = z
  .object({ token: z.string(), subject: z.string(), access: z.enum(["read", "write"]), expiresAt: z.date() })
  .meta({ id: "Login" });

const NOT_VALID = "This sign-in has expired or was already used. Sign in again.";

async function redeem(
  c: ApiContext,
  signer: Signer,
  { clientId, code, codeVerifier }: z.output<typeof proofSchema>,
): Promise<SignIn> {
  try {
    const { sub, sid } = await verifyCode(signer, code);
    const { object } = await personOf(c.env.PEOPLE, signer, sub);
    const challenge = await calculatePKCECodeChallenge(codeVerifier);
    const signIn = fromResult(
      await object.redeem(sid, { use: "admin", client: await hashOf(clientId), challenge }),
    );
    // From here on the admin token is the sign-in.
    await object.end(sid);
    return signIn;
  } catch (error) {
    throw error instanceof Failure ? new Problem(401, NOT_VALID) : error;
  }
}

export const loginRoutes = newRouter();

loginRoutes.openapi(
  createRoute({
    method: "post",
    path: "/tenants/{tenant}/login",
    summary: "Trade the code of an admin's sign-in for an admin token",
    security: [],
    request: { params: tenantParams, body: jsonBody(proofSchema) },
    responses: { 201: json("The token", loginSchema), ...refusals },
  }),
  async (c) => {
    const db = connect(c.env);
    const keyring = c.env.POSTERN_KEYRING;
    const { tenant } = c.req.valid("param");
    const keySet = await readKeys(db, tenant);
    if (!keySet) throw new Problem(401, NOT_VALID);
    const signIn = await redeem(c, { keyring, tenant, keys: keySet.keys }, c.req.valid("json"));

    // The edge has checked this too, but against a snapshot that may lag.
    const {
      caller,
      source: { issuer = "" },
    } = signIn;
    const { subject } = caller;
    const access = accessByDocument(await readSettings(db, tenant), caller, issuer);
    if (access === undefined || /[\p{Cc}\p{Cs}]/u.test(subject) || (await isBlocked(db, tenant, subject))) {
      throw new Problem(403, `${JSON.stringify(subject)} is not an admin of this tenant.`);
    }

    const id = crypto.randomUUID();
    const expiresAt = new Date(Math.min(signIn.expiresAt, Date.now() + LOGIN_SECONDS * 1000));
    const claims = { ...caller, id, tenant, admin: access, expiresAt: expiresAt.getTime() };
    const token = await signToken(keyring, keySet.tokenPrivateKey, claims, keySet.keys.id);
    const actor = { source: "admin", name: `sub:${subject}`, tokenId: id, subject } as const;
    await commitChange(db, { tenant, actor, action: "admin.login", publishes: false, makesToken: true }, [
      requireUnrevoked(db, tenant, keySet.keys),
      insertToken(db, tenant, {
        id,
        claims: caller,
        admin: access,
        label: c.req.valid("json").clientId,
        createdBy: actor.name,
        expiresAt,
      }),
      insertLogin(db, id, issuer),
    ]).catch(refuseIfKeysChanged);
    return c.json({ token, subject, access, expiresAt }, 201);
  },
);

loginRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/tenants/{tenant}/login",
    summary: "Revoke the calling token, if it came from a sign-in",
    request: { params: tenantParams },
    responses: { 200: json("Signed out", z.object({})), ...refusals },
  }),
  async (c) => {
    const {
      db,
      admin: { actor, signedIn },
    } = c.var;
    const { tenant } = c.req.valid("param");
    if (signedIn && actor.tokenId) {
      await commitChange(db, { tenant, actor, action: "admin.logout", publishes: false }, [
        revokeToken(db, tenant, actor.tokenId),
      ]);
    }
    return c.json({}, 200);
  },
);
