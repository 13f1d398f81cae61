import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import type { Signer } from "../../../keys/signed.ts";
import { type UpstreamHandle, upstreamObjectOf } from "../../../people/accounts/address.ts";
import { linkOf } from "../../../people/accounts/link.ts";
import { personOf } from "../../../people/person/address.ts";
import { LIMITS } from "../../../platform/limits.ts";
import { upstreamUrl } from "../../../upstream/connector/address.ts";
import {
  type AccountAuth,
  authForPolls,
  bindingOf,
  connectUrl,
  IMPLIED_AUTH,
  isAccountAuth,
  isPersonal,
} from "../../../upstream/credentials/account-auth.ts";
import { secretsOf } from "../../../upstream/credentials/index.ts";
import { type UpstreamConfig, upstreamSchema } from "../../config/schema.ts";
import { type Change, commitChange } from "../../store/changes.ts";
import { type SealedSecret, secretsQuery } from "../../store/secrets.ts";
import { readStatusRow } from "../../store/status.ts";
import { readKeys } from "../../store/tenants.ts";
import { notFound, Problem } from "../problem.ts";
import { type ApiContext, json, newRouter, partParams, refusals } from "../router.ts";

const linkSchema = z
  .object({
    url: z.string().describe("Works once and needs no sign-in, so treat it as a secret."),
    expiresAt: z.iso.datetime(),
    serves: z.enum(["polls", "calls"]).describe("What the account is for. One for calls serves polls too."),
  })
  .meta({ id: "ConnectLink" });

const accountSchema = z
  .object({
    connected: z.boolean().describe("False too if it was connected under settings that have since changed."),
    connectedAt: z.iso.datetime().nullable(),
    scopes: z.array(z.string()),
    redirectUri: z.string().describe("What to register at the authorization server, if auth has a clientId."),
  })
  .meta({ id: "UpstreamAccount" });

const disconnectedSchema = z
  .object({
    revoked: z.boolean().describe("Whether the authorization server confirmed that it revoked the tokens."),
  })
  .meta({ id: "Disconnected" });

const connectRoute = createRoute({
  method: "post",
  path: "/tenants/{tenant}/upstreams/{name}/connect",
  tags: ["Upstreams"],
  summary: "Make a link at which an account is connected: for all calls with per: tenant, else for polls",
  request: { params: partParams },
  responses: { 200: json("The link", linkSchema), ...refusals },
});

const showRoute = createRoute({
  method: "get",
  path: "/tenants/{tenant}/upstreams/{name}/account",
  tags: ["Upstreams"],
  summary: "Read the account that such a link has connected",
  request: { params: partParams },
  responses: { 200: json("It holds no secret", accountSchema), ...refusals },
});

const disconnectRoute = createRoute({
  method: "delete",
  path: "/tenants/{tenant}/upstreams/{name}/account",
  tags: ["Upstreams"],
  summary: "Disconnect that account, or one person's",
  request: {
    params: partParams,
    query: z.strictObject({ subject: z.string().min(1).max(LIMITS.subjectCharacters).optional() }),
  },
  responses: { 200: json("Erased", disconnectedSchema), ...refusals },
});

interface Found extends UpstreamHandle {
  settings: UpstreamConfig & { url: string };
  signer: Signer;
  /** That of the link's account, if the upstream takes one. */
  auth: AccountAuth | undefined;
}

async function findUpstream(c: ApiContext, tenant: string, name: string): Promise<Found> {
  const [row, keySet] = await Promise.all([
    readStatusRow(c.var.db, { tenant, name }),
    readKeys(c.var.db, tenant),
  ]);
  if (!row || !keySet) throw notFound("upstream", name);
  const config = upstreamSchema.parse(row.settings);
  const settings = { ...config, url: upstreamUrl(name, config) };
  const auth = authForPolls(settings.auth ?? IMPLIED_AUTH);
  const signer = { keyring: c.env.POSTERN_KEYRING, tenant, keys: keySet.keys };
  const handle = await upstreamObjectOf(c.env.UPSTREAM_ACCOUNTS, signer, name);
  return { ...handle, settings, signer, auth: isAccountAuth(auth) ? auth : undefined };
}

async function record(c: ApiContext, change: Omit<Change, "actor" | "publishes">): Promise<void> {
  await commitChange(c.var.db, { ...change, actor: c.var.admin.actor, publishes: false }, []);
}

export const accountRoutes = newRouter()
  .openapi(connectRoute, async (c) => {
    const { tenant, name } = c.req.valid("param");
    const { object, settings, signer, auth, key } = await findUpstream(c, tenant, name);
    if (auth === undefined) {
      throw new Problem(
        409,
        `The auth of "${name}" gives polls a credential already, so there is no account to connect.`,
      );
    }
    const stored = (await secretsQuery(c.var.db, tenant)) as SealedSecret[];
    const needed = secretsOf({ ...settings, auth });
    const secrets = stored
      .filter((secret) => needed.includes(secret.name))
      .map(({ name, sealed }): [string, string] => [name, sealed]);

    await record(c, { tenant, action: "account.link", target: name });
    const target = { upstream: { ...settings, name, auth }, secrets, epoch: signer.keys.epoch };
    const { secret, expiresAt } = await object.issueLink(target);
    const url = `${connectUrl(c.env.POSTERN_ORIGIN, tenant, name)}?link=${await linkOf(key, name, secret)}`;
    const serves = isPersonal(auth) ? ("polls" as const) : ("calls" as const);
    return c.json({ url, expiresAt: new Date(expiresAt).toISOString(), serves }, 200);
  })
  .openapi(showRoute, async (c) => {
    const { tenant, name } = c.req.valid("param");
    const { object, settings, auth } = await findUpstream(c, tenant, name);
    const [account] = await object.accounts();
    return c.json(
      {
        connected: auth !== undefined && account?.binding === bindingOf(settings.url, auth),
        connectedAt: account ? new Date(account.connectedAt).toISOString() : null,
        scopes: account?.scopes ?? [],
        redirectUri: `${connectUrl(c.env.POSTERN_ORIGIN, tenant, name)}/callback`,
      },
      200,
    );
  })
  .openapi(disconnectRoute, async (c) => {
    const { tenant, name } = c.req.valid("param");
    const { subject } = c.req.valid("query");
    const shared = await findUpstream(c, tenant, name);
    const { object } = subject === undefined ? shared : await personOf(c.env.PEOPLE, shared.signer, subject);
    const outcome = await object.disconnect(shared.key, name);
    if (outcome === undefined) throw new Problem(404, `No such account is connected at "${name}".`);
    await record(c, { tenant, action: "account.disconnect", target: name, isDone: true });
    return c.json({ revoked: outcome.revoked }, 200);
  });
