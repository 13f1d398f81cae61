import { McpServer as McpServer2025 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import * as z from "zod";

export type FetchHandler = (request: Request) => Promise<Response>;

/** `inc` and `dec`, speaking only 2026-07-28. */
export function counter(): FetchHandler {
  const inputSchema = z.object({ by: z.int().default(1).describe("The size of the step") });
  let count = 0;

  function step(by: number): TextResult {
    count += by;
    return textResult(count);
  }

  function createServer(): McpServer {
    const server = new McpServer({ name: "counter", version: "1.0.0" });
    server.registerTool("inc", { description: "Raise the counter.", inputSchema }, ({ by }) => step(by));
    server.registerTool("dec", { description: "Lower the counter.", inputSchema }, ({ by }) => step(-by));
    return server;
  }

  const handler = createMcpHandler(createServer, { legacy: "reject" });
  return (request) => handler.fetch(request);
}

/** `sum` and `diff`, speaking only 2025-11-25. */
export function calcServer(): McpServer2025 {
  const inputSchema = { a: z.number(), b: z.number() };
  const server = new McpServer2025({ name: "calc", version: "1.0.0" });
  server.registerTool("sum", { description: "Add a and b.", inputSchema }, ({ a, b }) => textResult(a + b));
  server.registerTool("diff", { description: "Take b from a.", inputSchema }, ({ a, b }) =>
    textResult(a - b),
  );
  return server;
}

/** `calcServer` over HTTP. It has nothing to remember, so it hands out no sessions. */
export function calc(): FetchHandler {
  return async (request) => {
    const transport = new WebStandardStreamableHTTPServerTransport();
    await calcServer().connect(transport);
    return await transport.handleRequest(request);
  };
}

type TextResult = { content: { type: "text"; text: string }[] };

export function textResult(value: number | string): TextResult {
  return { content: [{ type: "text", text: String(value) }] };
}
