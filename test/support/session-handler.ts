import { randomUUID } from "node:crypto";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import type { FetchHandler } from "../../src/local/demo/upstreams.ts";

/** Serves a 2025-11-25 server the way most are served: one instance for each session. */
export function sessionHandler(createServer: () => Pick<McpServer, "connect">): FetchHandler {
  const sessions = new Map<string, WebStandardStreamableHTTPServerTransport>();

  return async (request) => {
    const id = request.headers.get("Mcp-Session-Id");
    if (id !== null) {
      return sessions.get(id)?.handleRequest(request) ?? new Response("No such session", { status: 404 });
    }
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (opened): void => void sessions.set(opened, transport),
      onsessionclosed: (closed): void => void sessions.delete(closed),
    });
    await createServer().connect(transport);
    return await transport.handleRequest(request);
  };
}
