import { getRequestListener } from "@hono/node-server";
import { createParser } from "eventsource-parser";
import { vi } from "vitest";
import { cleanUp } from "./clean-up.ts";
import type { Era } from "./mcp.ts";
import { sessionHandler } from "./session-handler.ts";
import { startRawUpstream, textResult } from "./upstreams.ts";

export const ALL_LISTS = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };

/** Waits until `check` stops throwing. */
export function eventually(check) {
  return vi.waitFor(check, { timeout: 20_000, interval: 25 });
}

/** Opens `subscriptions/listen`, and resolves once it is acknowledged. */
export async function listenAs(caller, notifications: object = ALL_LISTS, options = {}) {
  const stream = await openStream((signal) =>
    caller.post("subscriptions/listen", { notifications }, { signal, ...options }),
  );
  await eventually(() => {
    if (stream.messages.length === 0) throw new Error(`No acknowledgement (HTTP ${stream.status})`);
  });
  return Object.assign(stream, { agreed: stream.messages[0].params.notifications });
}

/** Opens the older era's GET stream. */
export function getStreamAs({ url, token }, headers = {}) {
  const usual = {
    Accept: "text/event-stream",
    Authorization: `Bearer ${token}`,
    "MCP-Protocol-Version": "2025-11-25",
  };
  return openStream((signal) => fetch(url, { signal, headers: { ...usual, ...headers } }));
}

async function openStream(request) {
  const leaving = new AbortController();
  cleanUp(() => leaving.abort());
  const response = await request(leaving.signal);
  const stream = {
    status: response.status,
    messages: [],
    lastEventId: undefined,
    heartbeats: 0,
    /** Whether the gateway has ended it in good order. */
    ended: false,
    /** The lists that it was told of, in order. */
    changes: () => stream.messages.flatMap(({ method }) => method?.match(/(\w+)\/list_changed$/)?.[1] ?? []),
    updates: () =>
      stream.messages.filter(({ method }) => method?.endsWith("/updated")).map(({ params }) => params.uri),
    close: () => leaving.abort(),
  };
  const parser = createParser({
    onEvent({ id, data }) {
      stream.lastEventId = id ?? stream.lastEventId;
      if (data) stream.messages.push(JSON.parse(data));
    },
    onComment: () => stream.heartbeats++,
  });
  async function read() {
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) parser.feed(text);
    stream.ended = true;
  }
  read().catch(() => {});
  return stream;
}

/** An upstream on the official SDK of that era, whose tools can change and whose resources can be subscribed to. */
export async function startLiveUpstream(era: Era, uris = ["memo://a", "memo://b"]) {
  const tools = new Set(["first"]);
  function define(server) {
    for (const name of tools) server.registerTool(name, {}, () => textResult(name));
    for (const uri of uris) server.registerResource(uri, uri, {}, () => ({ contents: [{ uri, text: uri }] }));
    return server;
  }
  const live = await (era === "2026-07-28" ? newerServer(define) : olderServer(define));
  const listener = getRequestListener((request) => live.fetch(request), { overrideGlobalObjects: false });
  const open = new Set();
  const upstream = await startRawUpstream((request, response) => {
    if (request.verb === "GET" || request.method === "subscriptions/listen") {
      open.add(response);
      response.once("close", () => open.delete(response));
    }
    return listener(response.req, response);
  });
  return {
    ...upstream,
    tools,
    update: live.update,
    toolsChanged: live.toolsChanged,
    /** How many notification streams are open. */
    listeners: () => open.size,
    dropListeners() {
      for (const response of open) response.destroy();
    },
  };
}

const INFO = { name: "live-upstream", version: "1.0.0" };
const OPTIONS = { capabilities: { tools: { listChanged: true }, resources: { subscribe: true } } };

async function newerServer(define) {
  const { createMcpHandler, McpServer } = await import("@modelcontextprotocol/server");
  const handler = createMcpHandler(() => define(new McpServer(INFO, OPTIONS)), { legacy: "reject" });
  return {
    fetch: handler.fetch,
    update: (uri: string) => handler.notify.resourceUpdated(uri),
    toolsChanged: () => handler.notify.toolsChanged(),
  };
}

/** It tells every session of every update once that has subscribed to anything, as a careless server would. */
async function olderServer(define) {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const { SubscribeRequestSchema, UnsubscribeRequestSchema } = await import(
    "@modelcontextprotocol/sdk/types.js"
  );
  const [sessions, subscribers] = [new Set(), new Set()];
  const fetch = sessionHandler(() => {
    const session = define(new McpServer(INFO, OPTIONS));
    const { server } = session;
    sessions.add(server);
    server.setRequestHandler(SubscribeRequestSchema, () => subscribers.add(server) && {});
    server.setRequestHandler(UnsubscribeRequestSchema, () => ({}));
    server.onclose = () => sessions.delete(server) && subscribers.delete(server);
    return session;
  });
  return {
    fetch,
    update(uri: string) {
      for (const server of subscribers) server.sendResourceUpdated({ uri }).catch(() => {});
    },
    toolsChanged() {
      for (const server of sessions) server.sendToolListChanged().catch(() => {});
    },
  };
}
