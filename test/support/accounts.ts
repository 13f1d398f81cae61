import { McpServer as McpServer2025 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";
import { listen } from "../../src/local/loopback.ts";
import { cleanUp } from "./clean-up.ts";
import type { Era } from "./mcp.ts";
import { sessionHandler } from "./session-handler.ts";
import { interact } from "./sign-in.ts";
import { callerAt, createTenant, openConfig } from "./tenant.ts";
import { startFetchUpstream, textResult } from "./upstreams.ts";
import { newVisitor } from "./visitor.ts";

const keyPair = generateKeyPair("RS256", { extractable: true });

/**
 * A real authorization server with dynamic registration and revocation. It ends a grant whose refresh token is used
 * twice. While `down` is set it answers 503.
 */
export async function startAuthorizationServer({ seconds = 600, clients = [], registration = true } = {}) {
  const server = {
    down: false,
    refreshes: 0,
    registrations: 0,
    issued: [] as string[],
    issuer: "",
    provider: undefined,
  };
  const { origin, close } = await listen((request, response) => {
    if (server.down) return void response.writeHead(503).end();
    if (!request.url.startsWith("/interaction/")) return provider.callback()(request, response);
    interact(provider, request, response).catch((error) => response.writeHead(400).end(error.message));
  });
  cleanUp(close);
  const provider = new Provider(origin, {
    jwks: { keys: [await exportJWK((await keyPair).privateKey)] },
    cookies: { keys: [crypto.randomUUID()] },
    clients,
    rotateRefreshToken: true,
    ttl: { AccessToken: seconds, Grant: 600, Interaction: 600, RefreshToken: 600, Session: 600 },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: registration },
      revocation: { enabled: true },
      resourceIndicators: { enabled: true, getResourceServerInfo: () => ({ scope: "read write" }) },
    },
  });
  provider.on("registration_create.success", () => server.registrations++);
  provider.on("grant.success", ({ oidc, body }) => {
    if (oidc.params.grant_type === "refresh_token") server.refreshes++;
    server.issued.push(body.access_token, body.refresh_token);
  });
  return Object.assign(server, { issuer: origin, provider });
}

/** An MCP server on the official SDK whose tools say who called. `identify` gives a login, or a refusal. */
export async function startGuardedUpstream(
  era: Era,
  identify: (request: Request) => Promise<string | Response>,
) {
  const ran: string[] = [];
  function createServer() {
    const Server = era === "2026-07-28" ? McpServer : McpServer2025;
    const server = new Server(
      { name: "notes", version: "1.0.0" },
      { capabilities: { resources: { subscribe: true } } },
    );
    for (const name of ["whoami", "write"]) {
      server.registerTool(name, { description: `The <${name}> tool.` }, (context) => {
        const login = context.http?.req.headers.get("x-login") ?? context.requestInfo.headers["x-login"];
        ran.push(login);
        return textResult(login);
      });
    }
    server.registerResource("inbox", "notes://inbox", {}, ({ href }) => ({
      contents: [{ uri: href, text: "" }],
    }));
    return server;
  }
  const serve =
    era === "2026-07-28"
      ? createMcpHandler(createServer, { legacy: "reject" }).fetch
      : sessionHandler(createServer);
  /** Each MCP request that was let in. */
  const seen: { login: string; verb: string; method?: string; session: string | null }[] = [];
  const upstream = await startFetchUpstream(async (request: Request) => {
    const body = request.method === "POST" ? await request.text() : undefined;
    const { url, method: verb } = request;
    const login = await identify(new Request(url, { method: verb, headers: request.headers, body }));
    if (login instanceof Response) return login;
    const headers = new Headers([...request.headers, ["x-login", login]]);
    seen.push({
      login,
      verb,
      method: body && JSON.parse(body).method,
      session: headers.get("mcp-session-id"),
    });
    return serve(new Request(url, { method: verb, headers, body, signal: request.signal }));
  });
  return { ...upstream, ran, seen };
}

/** One that takes only the server's tokens. The tool `write` needs the scope `write`. */
export async function startOAuthUpstream(era: Era, server) {
  const expired = new Set<string>();
  const upstream = await startGuardedUpstream(era, async (request) => {
    const metadataUrl = `${upstream.origin}/.well-known/oauth-protected-resource/mcp`;
    if (request.url === metadataUrl) {
      return Response.json({ resource: upstream.url, authorization_servers: [server.issuer] });
    }
    const refuse = (status: number, parameters: string) =>
      new Response(null, {
        status,
        headers: { "www-authenticate": `Bearer ${parameters}, resource_metadata="${metadataUrl}"` },
      });
    const value = request.headers.get("authorization")?.replace("Bearer ", "");
    const token = value && !expired.has(value) ? await server.provider.AccessToken.find(value) : undefined;
    if (token?.aud !== upstream.url) return refuse(401, 'scope="read"');
    const writes = (await request.text()).includes('"name":"write"');
    if (writes && !token.scopes.has("write")) return refuse(403, 'error="insufficient_scope", scope="write"');
    return token.accountId;
  });
  /** Refuses every token so far, as if their time were up. */
  const expireTokens = () => {
    for (const token of server.issued) expired.add(token);
  };
  return { ...upstream, expireTokens };
}

/** Follows a connect page's form, and logs in at the authorization server or enters a key. */
export async function connectAt(browser, url: string, { login, key }: { login?: string; key?: string }) {
  let page = await browser.submit(await browser.open(url), key === undefined ? {} : { key });
  while (page.html?.includes('name="prompt"')) page = await browser.submit(page, { login });
  return page;
}

/** A tenant with `signIn` and the upstream `notes`, which is exposed to everyone as `main`. */
export async function createAccountTenant(
  upstream,
  auth,
  { server = {}, settings = {}, gateway = undefined } = {},
) {
  const config = { ...openConfig({ notes: upstream }, server), signIn: {} };
  Object.assign(config.upstreams.notes, { auth }, settings);
  const tenant = await createTenant(config, gateway);
  const link = `${tenant.url}/connect/notes`;

  /** Connects the admin's account, and waits for the catalog. */
  async function connectAsAdmin(credentials = { login: "admin" }) {
    const { url } = await tenant.must("POST", "/upstreams/notes/connect");
    const page = await connectAt(newVisitor(), url, credentials);
    await tenant.served((await tenant.must("GET", "")).revision);
    return page;
  }

  /** Someone with an MCP client, and a browser that is signed in to the portal. */
  async function person(subject: string, stopsAt?) {
    const token = await tenant.token({ subject });
    const browser = newVisitor(stopsAt);
    await browser.signIn(tenant.url, { token });
    const caller = callerAt(tenant.endpoint("main"), token);
    return {
      ...caller,
      browser,
      connectAccount: (credentials = { login: `${subject}@notes` }) => connectAt(browser, link, credentials),
      /** The text of a tool's answer. */
      says: async (tool = "whoami", options?) =>
        (await caller.call(tool, {}, options)).result.content[0].text,
    };
  }
  return { tenant, config, link, connectAsAdmin, person };
}

/** All of the above, with the catalog read. */
export async function startOAuthTenant({
  era = "2026-07-28",
  auth = { type: "oauth" },
  provider = {},
  ...options
} = {}) {
  const issuer = await startAuthorizationServer(provider);
  const upstream = await startOAuthUpstream(era, issuer);
  const world = await createAccountTenant(upstream, auth, options);
  await world.connectAsAdmin();
  return { ...world, issuer, upstream };
}
