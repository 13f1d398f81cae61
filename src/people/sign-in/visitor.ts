import { html } from "hono/html";
import type { Caller } from "../../contracts/snapshot.ts";
import { withTeams } from "../../contracts/teams.ts";
import { verifyClaims } from "../../keys/signed.ts";
import { auditAttempt, describeAttempt } from "../audit.ts";
import { type PeopleContext, signInSettings } from "../context.ts";
import { Failure, fromResult } from "../errors.ts";
import type { Code } from "../oauth/grants.ts";
import { grantedScopes } from "../oauth/scopes.ts";
import { clearCookie, readCookie } from "../pages/cookies.ts";
import { csrfField, readForm } from "../pages/forms.ts";
import { type Html, notice, page } from "../pages/layout.ts";
import { type PersonHandle, personOf } from "../person/address.ts";
import { VISITOR_COOKIE } from "./finish.ts";
import { checkSignIn, providerOf } from "./standing.ts";
import { authenticate, credentialField } from "./steps.ts";

/* Signing in to Postern's own pages. The cookie opens those pages and nothing else, and no token stands in for it. */

/** What follows the tenant's URL in the address of one of its pages. */
const NEXT = /^(?:(?:\/[\w-]+)+(?:\?[\w=&%.-]*)?)?$/;
const LONGEST_NEXT = 1024;

export interface Visitor {
  /** With the teams that the document gives them, and every scope that they may have. */
  caller: Caller;
  displayName: string;
  /** The only servers that they may use, if they signed in with a token that is so limited. */
  servers?: string[];
  /** The Postern token that they pasted, if they did. */
  tokenId?: string;
  person: PersonHandle;
}

/** Who is signed in to this browser, if anyone. It throws for a tenant without `signIn`, or whose provider is down. */
export async function visitorOf(c: PeopleContext): Promise<Visitor | undefined> {
  const { accessSeconds } = signInSettings(c);
  const { signer, settings } = c.var.tenant;
  const pointer = await readPointer(c);
  if (pointer === undefined) return undefined;

  const person = await personOf(c.env.people, signer, pointer.sub);
  try {
    const signIn = fromResult(
      await person.object.visit(person.owner, pointer.sid, accessSeconds * 1000, await providerOf(c)),
    );
    checkSignIn(c, signIn);
    const caller = { ...withTeams(signIn.caller, settings.teams), scopes: grantedScopes(settings, signIn) };
    return {
      caller,
      displayName: signIn.displayName ?? caller.subject,
      servers: signIn.servers,
      tokenId: signIn.source.tokenId,
      person,
    };
  } catch (error) {
    if (error instanceof Failure && error.code === "invalid_grant") return undefined;
    throw error;
  }
}

/** Shown in place of a page that needs a visitor. Afterwards the browser goes to `next`, by default that page. */
export async function signInPage(
  c: PeopleContext,
  next: string = currentPath(c),
  problem?: string,
): Promise<Response> {
  const body = html`
${problem && notice("bad", problem)}
<form method="post" action="${c.var.tenant.url}/oauth/sign-in">
  ${await csrfField(c)}
  <input type="hidden" name="next" value="${next}">
  ${credentialField(c)}
  <button type="submit" class="primary">Sign in</button>
</form>`;
  return page(c, { title: `Sign in to ${c.var.tenant.name}`, body, status: problem ? 400 : 200 });
}

export function signOutForm(c: PeopleContext, fields: Html): Html {
  return html`<form method="post" action="${c.var.tenant.url}/oauth/sign-out">${fields}<button type="submit">Sign out</button></form>`;
}

/** Says who is signed in on a page that a link led to. After signing out, the browser comes back to that page. */
export function visitorFooter(c: PeopleContext, displayName: string, csrf: Html): Html {
  const fields = html`${csrf}<input type="hidden" name="next" value="${currentPath(c)}">`;
  return html`<div class="row"><p class="muted">Signed in as ${displayName}. <a href="${c.var.tenant.url}">Your portal</a></p>${signOutForm(c, fields)}</div>`;
}

/** `POST /oauth/sign-in` */
export async function signIn(c: PeopleContext): Promise<Response> {
  signInSettings(c);
  describeAttempt(c, { step: "authorize" });
  const form = await readForm(c);
  const next = nextIn(form);
  return authenticate(c, { next }, form, (problem) => signInPage(c, next, problem));
}

/** `POST /oauth/sign-out` */
export async function signOut(c: PeopleContext): Promise<Response> {
  const form = await readForm(c);
  const pointer = await readPointer(c);
  if (pointer !== undefined) {
    const { object } = await personOf(c.env.people, c.var.tenant.signer, pointer.sub);
    describeAttempt(c, { step: "revoke", subject: pointer.sub });
    if (await object.end(pointer.sid)) auditAttempt(c);
  }
  clearCookie(c, VISITOR_COOKIE.name);
  return c.redirect(c.var.tenant.url + nextIn(form), 303);
}

/** The page that a form asks to go on to, if it is one of the tenant's. Otherwise the portal. */
function nextIn(form: URLSearchParams): string {
  const asked = form.get("next") ?? "";
  return asked.length <= LONGEST_NEXT && NEXT.test(asked) ? asked : "";
}

async function readPointer(c: PeopleContext): Promise<Code | undefined> {
  const cookie = readCookie(c, VISITOR_COOKIE.name);
  return cookie === undefined
    ? undefined
    : verifyClaims<Code>(c.var.tenant.signer, VISITOR_COOKIE.typ, cookie);
}

function currentPath(c: PeopleContext): string {
  const { pathname, search } = new URL(c.req.url);
  return pathname.replace(/^\/t\/[^/]+|\/$/g, "") + search;
}
