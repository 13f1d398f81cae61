import { html } from "hono/html";
import { claimedKeyId } from "../../keys/key-ids.ts";
import { generateKey, seal, unseal } from "../../keys/seal.ts";
import { verifyTenantToken } from "../../keys/token.ts";
import { auditAttempt, describeAttempt } from "../audit.ts";
import { type PeopleContext, signInSettings } from "../context.ts";
import { Failure } from "../errors.ts";
import { responseUrl } from "../oauth/authorization-request.ts";
import { clearCookie, readCookie, trimCookies, writeCookie } from "../pages/cookies.ts";
import type { Html } from "../pages/layout.ts";
import { type Authenticated, finish, type Purpose } from "./finish.ts";
import { authorizationUrl, redeemCallback } from "./provider.ts";
import { providerOf } from "./standing.ts";

/* How a person proves who they are, whatever they sign in to: at the tenant's provider, or with a pasted token. */

/** How long a person has for the consent page, and again at the provider. */
export const STEP_SECONDS = 900;

const PENDING = "pending-";
/** Unfinished sign-ins must not pile up until the browser's requests are too large to be served. */
const MOST_PENDING_BYTES = 8192;

/** A visit to the provider. It waits in a sealed cookie named after its `state`, so only that browser can finish it. */
interface Pending {
  /** That of the tenant's keys, which do not seal this. */
  epoch?: number;
  purpose: Purpose;
  nonce: string;
  verifier: string;
  issuer: string;
  expiresAt: number;
}

export function tookTooLong(): Failure {
  const message = "This sign-in has expired, is finished, or was begun in another browser. Start it again.";
  return new Failure("invalid_request", message, {
    reason: "The sign-in expired, or went on in another browser",
  });
}

/** The part of a form that `authenticate` reads. */
export function credentialField(c: PeopleContext): Html {
  const { provider } = signInSettings(c);
  return provider
    ? html`<p class="muted">You will sign in at ${new URL(provider.issuer.issuer).host}.</p>`
    : html`<label>Your Postern token<input type="password" name="token" autocomplete="off" required></label>`;
}

/** Sends the person to the provider, or checks the token in their form. `again` shows that form with a problem. */
export async function authenticate(
  c: PeopleContext,
  purpose: Purpose,
  form: URLSearchParams,
  again?: (problem: string) => Promise<Response>,
): Promise<Response> {
  const provider = await providerOf(c);
  if (provider === undefined) {
    try {
      return await finish(c, purpose, await holderOf(c, form.get("token") ?? ""));
    } catch (error) {
      if (!(error instanceof Failure) || again === undefined) throw error;
      auditAttempt(c, error);
      return again(error.message);
    }
  }

  const checks = {
    state: generateKey(),
    nonce: generateKey(),
    verifier: generateKey(),
    redirectUri: callbackUrl(c),
  };
  const url = await authorizationUrl(provider, checks);
  const { state, nonce, verifier } = checks;
  const pending: Pending = {
    epoch: c.var.tenant.settings.keys.epoch,
    purpose,
    nonce,
    verifier,
    issuer: provider.issuer.issuer,
    expiresAt: Date.now() + STEP_SECONDS * 1000,
  };
  const sealed = await seal(c.env.keyring, c.var.tenant.name, `sign-in:${state}`, JSON.stringify(pending));
  trimCookies(c, PENDING, MOST_PENDING_BYTES);
  writeCookie(c, PENDING + state, sealed, STEP_SECONDS);
  return c.redirect(url.href, 303);
}

/** `GET /oauth/callback`: the person is back from the provider. */
export async function callback(c: PeopleContext): Promise<Response> {
  const provider = await providerOf(c);
  describeAttempt(c, { step: "authorize" });
  const query = new URL(c.req.url).searchParams;
  const state = query.get("state") ?? "";
  const { purpose, nonce, verifier, issuer } = await takePending(c, state);
  if (provider?.issuer.issuer !== issuer) throw tookTooLong();

  const { request } = purpose;
  describeAttempt(c, { client: request?.client.name, server: request?.server });
  try {
    const vouched = await redeemCallback(provider, query, {
      state,
      nonce,
      verifier,
      redirectUri: callbackUrl(c),
    });
    return await finish(c, purpose, { ...vouched, source: { issuer } });
  } catch (error) {
    // Clients show little of an error, so the person is told first, and offered the way back.
    if (error instanceof Failure && request) c.set("wayBack", responseUrl(c, request, error));
    throw error;
  }
}

function callbackUrl(c: PeopleContext): string {
  return `${c.var.tenant.url}/oauth/callback`;
}

async function takePending(c: PeopleContext, state: string): Promise<Pending> {
  const sealed = /^[\w-]{43}$/.test(state) ? readCookie(c, PENDING + state) : undefined;
  if (sealed === undefined) throw tookTooLong();
  clearCookie(c, PENDING + state);
  const text = await unseal(c.env.keyring, c.var.tenant.name, `sign-in:${state}`, sealed).catch(
    () => undefined,
  );
  const pending: Pending | undefined = text && JSON.parse(text);
  if (pending === undefined || pending.expiresAt <= Date.now()) throw tookTooLong();
  if ((pending.epoch ?? 0) < (c.var.tenant.settings.keys.epoch ?? 0)) throw tookTooLong();
  return pending;
}

async function holderOf(c: PeopleContext, pasted: string): Promise<Authenticated> {
  const token = pasted.trim().replace(/^bearer +/i, "");
  await c.var.tenant.signer.catchUp?.(claimedKeyId(token));
  const { name, settings } = c.var.tenant;
  const claims = await verifyTenantToken(token, name, settings.keys, "mcp");
  if (claims === undefined || settings.revoked.includes(claims.id)) {
    const message = `That is not a token for the servers of ${name}, or it has expired or been revoked. Ask your admin for one.`;
    throw new Failure("access_denied", message, {
      reason: "The pasted token is not a valid MCP token of this tenant",
    });
  }
  const { id, subject, teams, roles, scopes, servers, expiresAt } = claims;
  return { caller: { subject, teams, roles, scopes }, source: { tokenId: id }, servers, expiresAt };
}
