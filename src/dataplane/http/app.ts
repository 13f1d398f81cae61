import { Hono } from "hono";
import { MiB } from "../../platform/limits.ts";
import { Cache } from "../../platform/memory.ts";
import { httpRefusal, type Refusal } from "../../protocol/jsonrpc.ts";
import type { Endpoint } from "../admission/identity/endpoint.ts";
import { wellKnownRoutes } from "../admission/identity/index.ts";
import { type Env, isLocal } from "../env.ts";
import { refusalFor } from "../failures.ts";
import { currentRevision, latestRevision } from "../snapshots/index.ts";
import { endStreams } from "../subscriptions/shutdown.ts";
import { acceptConnector } from "./dial.ts";
import { serveAtEdge } from "./edge.ts";
import { hasLoopbackHost } from "./origin.ts";
import { PEOPLE_GET_PATHS, PEOPLE_PATHS, servePeople } from "./people.ts";
import { serveMcp } from "./serve.ts";

const MCP_PATH = "/t/:tenant/servers/:server/mcp";

/** The URLs that have been routed to an MCP endpoint, so that later requests for them need no routing. */
const endpoints = new Cache<Endpoint>(MiB);

const routes = new Hono<{ Bindings: Env }>({ strict: false });

routes.all(MCP_PATH, (c) => {
  const endpoint = {
    origin: new URL(c.req.url).origin,
    tenant: c.req.param("tenant"),
    server: c.req.param("server"),
    finalSlash: c.req.url.endsWith("/mcp/"),
  };
  endpoints.set(c.req.url, endpoint, c.req.url.length);
  return serveMcp(c.req.raw, c.env, c.executionCtx, endpoint, serveAtEdge);
});

routes.get("/t/:tenant/connector", (c) =>
  acceptConnector(c.req.raw, c.env, c.executionCtx, c.req.param("tenant")),
);

routes.route("/", wellKnownRoutes<Env>(currentRevision, latestRevision));

routes.on("GET", PEOPLE_GET_PATHS, (c) => servePeople(c.req.raw, c.env, c.executionCtx));
routes.post("/api/v1/tenants/:tenant/login", (c) => servePeople(c.req.raw, c.env, c.executionCtx));
routes.on("ALL", PEOPLE_PATHS, (c) => servePeople(c.req.raw, c.env, c.executionCtx));

routes.on("ALL", ["/api/*", "/console/*"], (c) => c.env.CONTROL.fetch(c.req.raw));

routes.get("/healthz", async (c) => {
  // The OpenAPI document needs the control Worker but not Postgres, which MCP traffic can do without.
  const control = await c.env.CONTROL.fetch(new URL("/api/v1/openapi.json", c.req.url), { method: "HEAD" });
  return control.ok ? c.json({ status: "ok" }) : c.json({ status: "the control Worker is not ready" }, 503);
});

routes.get("/healthz/sandbox", async (c) => {
  // It has no routes, so a 404 shows that it is deployed and starts.
  const answer = await c.env.SANDBOX.fetch(c.req.url, { method: "HEAD" }).catch(() => undefined);
  return answer?.status === 404
    ? c.json({ status: "ok" })
    : c.json({ status: "the sandbox Worker is not ready" }, 503);
});

routes.notFound(() =>
  refuse(httpRefusal(404, "Not found. An MCP endpoint is /t/{tenant}/servers/{server}/mcp")),
);
routes.onError((error, c) => refuse(refusalFor(error, c.req.url)));

function refuse({ error, status, headers }: Refusal): Response {
  return Response.json({ jsonrpc: "2.0", error }, { status, headers });
}

/**
 * The edge Worker's handler. An MCP request goes on through `serveMcp`, which authorizes it, and `serveAtEdge`,
 * which answers it or forwards it to a `Session`. Either way a method of methods/index.ts gives the answer.
 */
export const frontDoor: ExportedHandler<Env> & { endStreams(): void } = {
  // Reached by RPC alone, never over HTTP.
  endStreams,
  fetch(request, env, execution) {
    const endpoint = endpoints.get(request.url);
    if (endpoint) return serveMcp(request, env, execution, endpoint, serveAtEdge);
    if (isLocal(env) && !hasLoopbackHost(request)) {
      return refuse(httpRefusal(403, "A local gateway answers only to a Host of localhost or 127.0.0.1"));
    }
    return routes.fetch(request, env, execution);
  },
};
