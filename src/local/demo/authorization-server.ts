import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { type Authorization, codeFlow, codeFlowMetadata } from "./code-flow.ts";

const METADATA_PATH = "/.well-known/oauth-protected-resource/mcp";
const PAGE = { title: "Sample notes", purpose: "an upstream's own sign-in page", account: "demo" };

export interface SampleAuthorizationServer {
  routes: Hono;
  /** Whose access token a request carries. */
  accountOf(request: Request): string | undefined;
  challenge(request: Request): Response;
}

/** Just enough OAuth for the demo: an account is any name, and a restart forgets every token. */
export function sampleAuthorizationServer(): SampleAuthorizationServer {
  const accounts = new Map<string, string>();
  const originOf = ({ url }: { url: string }): string => new URL(url).origin;

  async function tokensFor({ account }: Authorization): Promise<object> {
    const token = randomUUID();
    accounts.set(token, account);
    return { access_token: token };
  }

  const routes = new Hono()
    .get(METADATA_PATH, (c) =>
      c.json({ resource: `${originOf(c.req)}/mcp`, authorization_servers: [originOf(c.req)] }),
    )
    .get("/.well-known/oauth-authorization-server", (c) => {
      const issuer = originOf(c.req);
      return c.json({
        ...codeFlowMetadata(issuer),
        registration_endpoint: `${issuer}/register`,
        revocation_endpoint: `${issuer}/revoke`,
      });
    })
    .post("/register", (c) => c.json({ client_id: randomUUID() }, 201))
    .route("/", codeFlow(PAGE, tokensFor))
    .post("/revoke", async (c) => {
      accounts.delete(String((await c.req.parseBody()).token));
      return c.body(null);
    });

  return {
    routes,
    accountOf: ({ headers }) => accounts.get(headers.get("authorization")?.replace("Bearer ", "") ?? ""),
    challenge: (request) =>
      new Response(null, {
        status: 401,
        headers: { "www-authenticate": `Bearer resource_metadata="${originOf(request)}${METADATA_PATH}"` },
      }),
  };
}
