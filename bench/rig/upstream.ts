import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { listen } from "../../src/local/loopback.ts";
import { SUBSCRIPTION_ID } from "../../src/protocol/rev2026/names.ts";
import { VERSION_2025, VERSION_2026 } from "../../src/protocol/versions.ts";
import { ANSWER, largeText, toolDefinition } from "./catalog.ts";
import { announce, forkServer, type Running } from "./processes.ts";

/* An upstream that does as little as it can, so that what is measured is whatever stands before it. */

export interface Manner {
  version: string;
  tools: number;
  /** Answers calls on an event stream, as the official 1.x SDK does by default. */
  stream?: boolean;
  session?: boolean;
  /** Answers calls with 10 MiB. */
  large?: boolean;
}

/** Each is served at `/NAME`. */
export const MANNERS = {
  modern: { version: VERSION_2026, tools: 100 },
  wide: { version: VERSION_2026, tools: 10_000 },
  older: { version: VERSION_2025, tools: 100 },
  streaming: { version: VERSION_2025, tools: 100, stream: true },
  handshaking: { version: VERSION_2025, tools: 100, session: true },
  "large-json": { version: VERSION_2026, tools: 100, large: true },
  "large-sse": { version: VERSION_2025, tools: 100, large: true, stream: true },
} satisfies Record<string, Manner>;

/** Where it takes spans, as a collector would. */
export const TRACES_PATH = "/v1/traces";

export type MannerName = keyof typeof MANNERS;

export function startUpstream(): Promise<Running> {
  return forkServer(new URL(import.meta.url));
}

type Id = number | string;

interface Message {
  id?: Id;
  method: string;
}

const manners = new Map<string, Manner>(Object.entries(MANNERS));
const contentOf = (text: string): string => JSON.stringify([{ type: "text", text }]);
const smallContent = contentOf(ANSWER);
let largeContent: Buffer | undefined;

function serve(request: IncomingMessage, response: ServerResponse): void {
  const manner = manners.get(request.url?.slice(1) ?? "");
  if (manner && request.method === "POST") {
    receive(manner, request, response);
  } else if (request.url === TRACES_PATH) {
    request.resume().on("end", () => response.end());
  } else {
    response.writeHead(request.method === "DELETE" ? 200 : 405).end();
  }
}

function receive(manner: Manner, request: IncomingMessage, response: ServerResponse): void {
  let body = "";
  request.setEncoding("utf8");
  request.on("data", (text) => {
    body += text;
  });
  request.on("end", () => answer(manner, JSON.parse(body), response));
}

function answer(manner: Manner, { id, method }: Message, response: ServerResponse): void {
  if (id === undefined) response.writeHead(202).end();
  else if (method === "tools/call") answerCall(manner, id, response);
  else if (method === "subscriptions/listen") holdStream(id, response);
  else answerOther(manner, id, method, response);
}

/** mcp-proxy asks for this stream again on every call until it has one. */
function holdStream(id: Id, response: ServerResponse): void {
  const params = { _meta: { [SUBSCRIPTION_ID]: id }, notifications: {} };
  const notification = { jsonrpc: "2.0", method: "notifications/subscriptions/acknowledged", params };
  response.setHeader("content-type", "text/event-stream");
  response.write(`data: ${JSON.stringify(notification)}\n\n`);
}

function answerOther(manner: Manner, id: Id, method: string, response: ServerResponse): void {
  const result = ownResult(manner, method);
  const outcome = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  if (manner.session && method === "initialize") response.setHeader("mcp-session-id", randomUUID());
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}

function ownResult({ version, tools }: Manner, method: string): object | undefined {
  const capabilities = { tools: {} };
  const hints = version === VERSION_2026 ? { resultType: "complete", ttlMs: 0, cacheScope: "public" } : {};
  if (method === "tools/list") {
    return { ...hints, tools: Array.from({ length: tools }, (_, index) => toolDefinition(index)) };
  }
  if (version === VERSION_2026) {
    return method === "server/discover"
      ? { ...hints, supportedVersions: [version], capabilities }
      : undefined;
  }
  const serverInfo = { name: "upstream", version: "1.0.0" };
  return method === "initialize" ? { protocolVersion: version, capabilities, serverInfo } : undefined;
}

/** The members are in the official SDKs' order, in which the id comes after the payload. */
function answerCall(manner: Manner, id: Id, response: ServerResponse): void {
  const resultType = manner.version === VERSION_2026 ? ',"resultType":"complete"' : "";
  const head = `${manner.stream ? "event: message\ndata: " : ""}{"result":{"content":`;
  const tail = `${resultType}},"jsonrpc":"2.0","id":${JSON.stringify(id)}}${manner.stream ? "\n\n" : ""}`;
  response.setHeader("content-type", manner.stream ? "text/event-stream" : "application/json");
  if (manner.stream) response.setHeader("transfer-encoding", "chunked");
  if (!manner.large) return void response.end(head + smallContent + tail);

  largeContent ??= Buffer.from(contentOf(largeText()));
  if (!manner.stream) response.setHeader("content-length", head.length + largeContent.length + tail.length);
  response.write(head);
  response.write(largeContent);
  response.end(tail);
}

if (import.meta.main) announce((await listen(serve)).origin);
