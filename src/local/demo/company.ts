import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { type Listener, listenOnChosenPort } from "../loopback.ts";
import { collector } from "./collector.ts";
import { identityProvider } from "./identity-provider.ts";
import { notes } from "./notes.ts";
import { shop } from "./shop.ts";

/** Serves stand-ins for a company's own systems on one port, and prints where they are and the spans that arrive. */
export async function serveCompany(port: number, print: (lines: string[]) => void): Promise<Listener> {
  const routes = new Hono()
    .route("/shop", shop())
    .route("/", await identityProvider("/login"))
    .route("/v1/traces", collector(print));
  const notesHandler = notes();
  routes.notFound((c) => notesHandler(c.req.raw));

  const handler = getRequestListener(routes.fetch, { overrideGlobalObjects: false });
  const server = await listenOnChosenPort(handler, port);
  print([
    `  MCP server with OAuth  ${server.origin}/mcp`,
    `  REST API               ${server.origin}/shop`,
    `  Identity provider      ${server.origin}/login`,
    `  Trace collector        ${server.origin}/v1/traces`,
    "",
    "Spans appear below. Press Ctrl-C to stop.",
  ]);
  return server;
}
