import { eraOf } from "../../protocol/bridge/eras.ts";
import { isObject, type JsonObject, parseJson } from "../../protocol/json.ts";
import { isRequestId, METHOD_NOT_FOUND, type Outcome, type RpcRequest } from "../../protocol/jsonrpc.ts";
import { OLDEST_VERSION } from "../../protocol/versions.ts";
import { SESSION_OPTIONAL_HEADER } from "../../upstream/connector/wire.ts";
import { EntryFailure } from "./failure.ts";
import type { Request, Response } from "./http.ts";
import type { Instance, Session } from "./instance.ts";
import type { Pool, PooledEntry } from "./pool.ts";
import { Reply } from "./reply.ts";

/** A poll waits 30 s for its handshake. It is told the cause before then, and the program goes on starting. */
const POLL_PATIENCE_MS = 15_000;

export const STILL_STARTING = "the program has not answered since it was started";

const NOT_FOUND: Outcome = { error: { code: METHOD_NOT_FOUND, message: "Method not found" } };

/**
 * Presents a stdio or SSE entry as a Streamable HTTP server, so that the gateway needs no transport for either.
 * The connector makes the 2025 handshake itself, once for each process, and a call needs none of its own.
 */
export class Bridge {
  readonly #entry: PooledEntry;
  readonly #pool: Pool;
  /** Set once the server has turned down `server/discover`, so that later polls start no process to ask again. */
  #needsHandshake: boolean;

  constructor(entry: PooledEntry, pool: Pool) {
    this.#entry = entry;
    this.#pool = pool;
    this.#needsHandshake = entry.kind === "sse";
  }

  async serve(request: Request): Promise<Response> {
    if (request.path !== "") throw new EntryFailure("this entry is an MCP server, with no paths below it");
    const headers = new Map(request.headers);
    const message = request.method === "POST" ? parseMessage(request.body) : {};
    const { id, method } = message;
    const params = isObject(message.params) ? message.params : {};
    const offered = method === "initialize" ? String(params.protocolVersion) : undefined;
    const protocol = offered ?? headers.get("mcp-protocol-version") ?? OLDEST_VERSION;

    const running = this.#pool.find(this.#entry, request, protocol);
    const sessionId = headers.get("mcp-session-id");
    const session = sessionId === undefined ? undefined : running?.session(sessionId);
    // Its process has ended. The gateway opens another session, and repeats what was refused unread.
    if (sessionId !== undefined && !session) return empty(404);

    if (typeof method === "string" && isRequestId(id)) {
      return await this.#request(request, { id, method, params }, protocol, sessionId);
    }
    if (request.method === "GET") return session ? await listen(session, request.signal) : empty(405);
    if (request.method === "DELETE" && sessionId) running?.closeSession(sessionId);
    else if (method === "notifications/cancelled") running?.cancel(params.requestId, session);
    else if (method === undefined) running?.respond(message);
    return empty(202);
  }

  async #request(request: Request, rpc: RpcRequest, protocol: string, sessionId?: string): Promise<Response> {
    const { hasSessions } = eraOf(protocol);
    const isPoll = request.subject === undefined;
    if (!hasSessions && this.#needsHandshake) return await answer(rpc, NOT_FOUND);
    // A poll tries a request without a handshake first, which would start a process before the era is known.
    if (hasSessions && isPoll && !sessionId && rpc.method !== "initialize") return empty(400);

    const instance = this.#pool.take(this.#entry, request, protocol);
    const opening = await (isPoll ? impatiently(instance) : instance.opening);
    if ("error" in opening) {
      this.#needsHandshake ||= !hasSessions;
      void instance.stop(
        `it does not speak MCP ${protocol}${hasSessions ? "" : ", so it is started again with a 2025 handshake"}`,
      );
      return await answer(rpc, opening);
    }
    if (rpc.method === "initialize") {
      const { capabilities } = rpc.params;
      const id = instance.openSession(isObject(capabilities) ? capabilities : {});
      return await answer(rpc, opening, [
        ["mcp-session-id", id],
        [SESSION_OPTIONAL_HEADER, "true"],
      ]);
    }

    const session = sessionId === undefined ? undefined : instance.session(sessionId);
    if (sessionId !== undefined && !session) return empty(404);
    const uri = String(rpc.params.uri);
    if (rpc.method === "resources/subscribe") session?.subscriptions.add(uri);
    if (rpc.method === "resources/unsubscribe") {
      session?.subscriptions.delete(uri);
      if (instance.isSubscribed(uri)) return await answer(rpc, { result: {} });
    }
    request.signal.throwIfAborted();
    const reply = new Reply(rpc.id);
    request.signal.addEventListener(
      "abort",
      instance.call({ request: rpc, reply, session }, request.headers),
    );
    return await reply.response;
  }
}

function parseMessage(body: Uint8Array): JsonObject {
  const message = parseJson(Buffer.from(body.buffer, body.byteOffset, body.length).toString());
  return isObject(message) ? message : {};
}

function empty(status: number): Response {
  return { head: { status, headers: [] } };
}

function answer(
  { id }: RpcRequest,
  outcome: Outcome,
  headers?: Response["head"]["headers"],
): Promise<Response> {
  const reply = new Reply(id, headers);
  reply.answer(outcome);
  return reply.response;
}

function listen(session: Session, signal: AbortSignal): Promise<Response> {
  const reply = new Reply();
  reply.open();
  session.stream?.end();
  session.stream = reply;
  signal.addEventListener("abort", () => {
    if (session.stream !== reply) return;
    session.stream = undefined;
    reply.end();
  });
  return reply.response;
}

function impatiently(instance: Instance): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(new EntryFailure(instance.withJunk(STILL_STARTING)));
    const timer = setTimeout(giveUp, POLL_PATIENCE_MS);
    instance.opening.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
