import { Hono, type MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import { html } from "hono/html";
import { logFailure, messageOf } from "../platform/log.ts";
import { auditAttempt } from "./audit.ts";
import { type PeopleContext, type PeopleEnv, withTenant } from "./context.ts";
import { Failure } from "./errors.ts";
import { csrfField } from "./pages/forms.ts";
import { page, pageHeaders } from "./pages/layout.ts";
import { rateLimit } from "./rate-limit.ts";
import { visitorFooter } from "./sign-in/visitor.ts";

/* The two kinds of route, pages and OAuth endpoints: what runs before each, and how each tells of a failure. */

type Middleware = MiddlewareHandler<PeopleEnv>;

/** Put before the handler of each page. */
export const asPage: [Middleware, Middleware, Middleware] = [pageHeaders, withTenant, rateLimit("pages")];

/** Put before the handler of each OAuth endpoint. These read no cookie, so a page of any origin may call them. */
export const asEndpoint: [Middleware, Middleware] = [
  cors({ allowMethods: ["GET", "POST"], maxAge: 600 }),
  withTenant,
];

export function pageRouter(): Hono<PeopleEnv> {
  return new Hono<PeopleEnv>().onError(failurePage);
}

export function endpointRouter(): Hono<PeopleEnv> {
  return new Hono<PeopleEnv>().onError((error, c) => {
    const { failure } = report(error, c);
    return c.json({ error: failure.code, error_description: failure.description }, failure.status);
  });
}

export async function failurePage(error: Error, c: PeopleContext): Promise<Response> {
  const { failure, reference } = report(error, c);
  const { wayBack, attempt } = c.var;
  const { signedInAs } = failure.details;
  const body = html`
<p role="alert">${failure.message}</p>
${wayBack && html`<a class="button" href="${wayBack}">Back to ${attempt?.client}</a>`}
${reference && html`<p class="muted">Your admin finds the cause in the audit log, under <code>${reference}</code>.</p>`}
${signedInAs && visitorFooter(c, signedInAs, await csrfField(c))}`;
  return page(c, {
    title: attempt ? "You are not signed in" : "That did not work",
    body,
    status: failure.status,
  });
}

/** Audits an error, and gives the failure to show for it. */
export function report(error: Error, c: PeopleContext): { failure: Failure; reference?: string } {
  const failure = error instanceof Failure ? error : unexpected(error, c);
  const { retryAfterSeconds } = failure.details;
  if (retryAfterSeconds !== undefined) c.header("Retry-After", String(retryAfterSeconds));
  return { failure, reference: auditAttempt(c, failure) };
}

/** Most often a snapshot or an object that cannot be read just now. A 503 leaves a client signed in. */
function unexpected(error: Error, c: PeopleContext): Failure {
  const reason = messageOf(error);
  logFailure("people.failed", { tenant: c.var.tenant?.name, method: c.req.method, error: reason });
  return new Failure("temporarily_unavailable", "Postern could not do that just now. Try again shortly.", {
    reason,
    retryAfterSeconds: 5,
  });
}
