import { createHash, randomUUID } from "node:crypto";
import { Hono } from "hono";
import { html } from "hono/html";

/** What a sample's sign-in page says, and the account that it suggests. */
export interface SignInPage {
  title: string;
  purpose: string;
  account: string;
}

/** The account that was typed in, and the parameters of the authorization request. */
export interface Authorization {
  account: string;
  query: Record<string, string | undefined>;
}

/** `/authorize` and `/token` of OAuth's code flow with PKCE. An account is any name, and there are no passwords. */
export function codeFlow(
  page: SignInPage,
  tokensFor: (authorization: Authorization, request: Request) => Promise<object>,
): Hono {
  const codes = new Map<string, Authorization>();

  return new Hono()
    .get("/authorize", (c) =>
      c.html(html`<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${page.title}</title>
<body style="font: 16px/1.5 system-ui; max-width: 26em; margin: 10vh auto; padding: 1em">
<h1>${page.title}</h1>
<p>This stands in for ${page.purpose}. Any name will do.</p>
<form method="post" action="${c.req.url}"><label>Account <input name="account" value="${page.account}" required></label> <button>Allow</button></form>`),
    )
    .post("/authorize", async (c) => {
      const query = c.req.query();
      const back = URL.parse(query.redirect_uri ?? "");
      if (!back || !["localhost", "127.0.0.1"].includes(back.hostname))
        return c.text("Not a local redirect_uri", 400);
      const code = randomUUID();
      codes.set(code, { account: String((await c.req.parseBody()).account ?? page.account), query });
      back.search = new URLSearchParams({ code, state: query.state ?? "" }).toString();
      return c.redirect(back.href, 303);
    })
    .post("/token", async (c) => {
      const { code, code_verifier: verifier } = await c.req.parseBody();
      const authorization = codes.get(String(code));
      codes.delete(String(code));
      const challenge = createHash("sha256").update(String(verifier)).digest("base64url");
      if (authorization?.query.code_challenge !== challenge) return c.json({ error: "invalid_grant" }, 400);
      return c.json({ token_type: "Bearer", ...(await tokensFor(authorization, c.req.raw)) });
    });
}

/** The part of an authorization server's metadata that describes `codeFlow`. */
export function codeFlowMetadata(issuer: string): object {
  return {
    issuer,
    authorization_endpoint: `${issuer}/authorize`,
    token_endpoint: `${issuer}/token`,
    response_types_supported: ["code"],
    code_challenge_methods_supported: ["S256"],
    token_endpoint_auth_methods_supported: ["none"],
  };
}
