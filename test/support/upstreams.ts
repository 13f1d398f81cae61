import type { ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { getRequestListener } from "@hono/node-server";
import { listen } from "../../src/local/loopback.ts";
import { cleanUp } from "./clean-up.ts";
import type { Era } from "./mcp.ts";
import { sessionHandler } from "./session-handler.ts";

export interface RecordedRequest {
  /** The HTTP method. */
  verb: string;
  path: string;
  /** Named in lower case. */
  headers: Record<string, string>;
  text: string;
  /** The body, if it is JSON. */
  body?;
  /** The JSON-RPC method, if there is one. */
  method?: string;
  /** Whether the caller left before the answer was complete. */
  aborted: boolean;
}

/**
 * An upstream on the official SDK of that era, which speaks that era alone. `define` is given a new McpServer
 * for each request (2026-07-28) or session (2025-11-25), so it can change what it registers between polls.
 */
export async function startUpstream(era: Era, define, serverOptions = {}) {
  const modern = era === "2026-07-28";
  const sdk = await (modern
    ? import("@modelcontextprotocol/server")
    : import("@modelcontextprotocol/sdk/server/mcp.js"));
  function createServer() {
    const server = new sdk.McpServer({ name: "test-upstream", version: "1.0.0" }, serverOptions);
    define(server);
    return server;
  }
  const handler = modern
    ? sdk.createMcpHandler(createServer, { legacy: "reject" }).fetch
    : sessionHandler(createServer);
  return await startFetchUpstream(handler);
}

/** An upstream that is a function from Request to Response. */
export async function startFetchUpstream(handler) {
  const listener = getRequestListener((request) => handler(request), { overrideGlobalObjects: false });
  return await startRawUpstream((_request, response) => listener(response.req, response));
}

/** Any HTTP server, for faults. `answer` gives a value to send as JSON, or nothing and writes `response` itself. */
export async function startRawUpstream(
  answer: (request: RecordedRequest, response: ServerResponse) => unknown,
) {
  const requests: RecordedRequest[] = [];
  const { origin, close } = await listen(async (incoming, response) => {
    // @hono/node-server takes a body that is already read from `rawBody`.
    incoming.rawBody = await buffer(incoming).catch(() => Buffer.alloc(0));
    const request = record(incoming, response);
    requests.push(request);
    const reply = await answer(request, response);
    if (reply === undefined || response.headersSent || response.destroyed || reply === response) return;
    response.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(reply));
  });
  cleanUp(close);
  return {
    url: `${origin}/mcp`,
    origin,
    requests,
    /** What was asked so far: each request's JSON-RPC method, or else its HTTP method. */
    methods: () => requests.map((request) => request.method ?? request.verb),
    /** Forgets the requests so far, such as those of the first poll. */
    reset: () => void requests.splice(0),
    close,
  };
}

/** A tool result with one piece of text. */
export function textResult(value: unknown) {
  return { content: [{ type: "text", text: String(value) }] };
}

function record(incoming, response): RecordedRequest {
  const { method: verb, url: path, headers } = incoming;
  const text = incoming.rawBody.toString();
  const body = text !== "" && headers["content-type"]?.includes("json") ? JSON.parse(text) : undefined;
  const request = { verb, path, headers, text, body, method: body?.method, aborted: false };
  response.once("close", () => {
    request.aborted = !response.writableFinished;
  });
  return request;
}
