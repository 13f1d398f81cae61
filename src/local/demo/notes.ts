import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import * as z from "zod";
import { sampleAuthorizationServer } from "./authorization-server.ts";
import { type FetchHandler, textResult } from "./upstreams.ts";

/** `add_note` and `list_notes`, behind OAuth. It lists them to anyone, and keeps each account's notes apart. */
export function notes(): FetchHandler {
  const { routes, accountOf, challenge } = sampleAuthorizationServer();
  const notesOf = new Map<string, string[]>();

  function createServer(account: string): McpServer {
    const server = new McpServer({ name: "notes", version: "1.0.0" });
    const kept = notesOf.get(account) ?? [];
    notesOf.set(account, kept);
    const inputSchema = z.object({ text: z.string() });
    server.registerTool(
      "add_note",
      { description: "Keep a note in your account.", inputSchema },
      ({ text }) => textResult(`${account} now has ${kept.push(text)}.`),
    );
    server.registerTool("list_notes", { description: "Read your notes." }, () =>
      textResult([`Notes of ${account}:`, ...kept].join("\n")),
    );
    return server;
  }

  routes.all("/mcp", ({ req: { raw: request } }) => {
    const account = accountOf(request);
    if (account === undefined && request.headers.get("mcp-method") === "tools/call")
      return challenge(request);
    return createMcpHandler(() => createServer(account ?? ""), { legacy: "reject" }).fetch(request);
  });
  return async (request) => routes.fetch(request);
}
