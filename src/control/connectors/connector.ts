import { DurableObject } from "cloudflare:workers";
import { schedulerOf } from "../../contracts/scheduler.ts";
import { LIMITS } from "../../platform/limits.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import { DIAL_URL, type OnlineCopy } from "../../upstream/connector/object.ts";
import {
  CLOSE_UNAUTHORIZED,
  type Hello,
  PING,
  PONG,
  SUBPROTOCOL,
  WELCOME,
} from "../../upstream/connector/wire.ts";
import type { Env } from "../env.ts";
import { Copies, type Copy } from "./copies.ts";
import { helloSchema } from "./hello.ts";
import { relay } from "./relay.ts";
import { tokenHolds } from "./token-checks.ts";

/** How often sockets are checked for silence, and their tokens for having lapsed. */
const CHECK_MS = 60_000;
/** How soon after a copy comes or goes the upstreams are polled. One that is quickly back never shows as down. */
const POLL_AFTER_MS = { arrival: 100, departure: 2000 };
/** Set while the connector's upstreams are owed a poll. */
const CHANGED = "changed";

const CLOSE_PROTOCOL_ERROR = 1002;
const DISCONNECTED = "the connector was disconnected";

/**
 * Holds the sockets of one connector, and sends the gateway's requests down them. It hibernates while none is open.
 * There is one per tenant and connector: `CONNECTORS.getByName(objectName(tenant, connector))`.
 */
export class Connector extends DurableObject<Env> {
  readonly #copies = new Copies(this.ctx);

  constructor(state: DurableObjectState, env: Env) {
    super(state, env);
    state.setWebSocketAutoResponse(new WebSocketRequestResponsePair(PING, PONG));
  }

  override fetch(request: Request): Promise<Response> {
    return request.url.startsWith(DIAL_URL) ? this.#accept(request) : relay(request, this.#copies);
  }

  online(): OnlineCopy[] {
    return this.#copies.online.flatMap(({ hello, connectedAt }) => (hello ? { ...hello, connectedAt } : []));
  }

  async checkTokens(): Promise<void> {
    for (const [token, copies] of Map.groupBy(this.#copies.all, (copy) => copy.token)) {
      if (await this.#holds(token)) continue;
      for (const copy of copies)
        await this.#drop(copy, "the connector's token no longer holds", CLOSE_UNAUTHORIZED);
    }
  }

  async erase(): Promise<void> {
    for (const copy of this.#copies.all)
      this.#copies.drop(copy, "the tenant was deleted", CLOSE_UNAUTHORIZED);
    await this.ctx.storage.deleteAll();
  }

  override async webSocketMessage(socket: WebSocket, message: string | ArrayBuffer): Promise<void> {
    const copy = this.#copies.at(socket);
    if (!copy) return;
    try {
      if (typeof message !== "string") copy.tunnel.receive(new Uint8Array(message));
      else if (!copy.hello) await this.#greet(copy, helloSchema.parse(JSON.parse(message)));
    } catch {
      await this.#drop(copy, "the connector broke its protocol", CLOSE_PROTOCOL_ERROR);
    }
  }

  override async webSocketClose(socket: WebSocket): Promise<void> {
    const copy = this.#copies.at(socket);
    if (copy) await this.#drop(copy, DISCONNECTED);
  }

  override webSocketError(socket: WebSocket): Promise<void> {
    return this.webSocketClose(socket);
  }

  override async alarm(): Promise<void> {
    const { storage } = this.ctx;
    for (const copy of this.#copies.all)
      if (this.#copies.isSilent(copy)) await this.#drop(copy, DISCONNECTED);
    this.#copies.prune();
    try {
      await this.checkTokens();
      if (storage.kv.delete(CHANGED)) await this.#pollUpstreams();
    } catch (error) {
      // Calls go on without Postgres, and each upstream's next regular poll makes up for this one.
      logFailure("connector.unchecked", {
        connector: storage.kv.get<string>("name"),
        error: messageOf(error),
      });
    }
    if (this.#copies.all.length > 0) await this.#wakeWithin(CHECK_MS);
  }

  /** The edge has verified the token, but against a snapshot that may not yet know that it is revoked. */
  async #accept({ url, headers }: Request): Promise<Response> {
    const token = headers.get("authorization") ?? "";
    const name = url.slice(DIAL_URL.length + 1);
    const holds = await this.#holds(token, name).catch(() => "as far as the edge knows");
    if (!holds) return new Response("The token has been revoked.", { status: 401 });
    if (this.#copies.all.length >= LIMITS.connectorCopies) {
      return new Response(`The connector is at its limit of ${LIMITS.connectorCopies} copies.`, {
        status: 429,
      });
    }

    this.ctx.storage.kv.put("name", name);
    const { 0: theirs, 1: ours } = new WebSocketPair();
    this.#copies.add(ours, token);
    await this.#wakeWithin(CHECK_MS);
    return new Response(null, {
      status: 101,
      webSocket: theirs,
      headers: { "sec-websocket-protocol": SUBPROTOCOL },
    });
  }

  #holds(token: string, name = this.ctx.storage.kv.get<string>("name") ?? ""): Promise<boolean> {
    const [tenant = ""] = name.split("/");
    return tokenHolds(this.env, this.ctx.storage.kv, tenant, token);
  }

  async #greet(copy: Copy, hello: Hello): Promise<void> {
    // A copy dials again only when it has found its last socket dead.
    const earlier = this.#copies.all.find(({ id }) => id === hello.id);
    if (earlier) this.#copies.drop(earlier, DISCONNECTED);
    this.#copies.greet(copy, hello);
    copy.socket.send(WELCOME);
    await this.#pollWithin(POLL_AFTER_MS.arrival);
  }

  async #drop(copy: Copy, reason: string, code?: number): Promise<void> {
    this.#copies.drop(copy, reason, code);
    if (copy.hello) await this.#pollWithin(POLL_AFTER_MS.departure);
  }

  #pollWithin(ms: number): Promise<void> {
    this.ctx.storage.kv.put(CHANGED, true);
    return this.#wakeWithin(ms);
  }

  async #wakeWithin(ms: number): Promise<void> {
    const due = Date.now() + ms;
    await this.ctx.storage.setAlarm(Math.min(due, (await this.ctx.storage.getAlarm()) ?? due));
  }

  /** So that their status and catalogs follow the connector, without waiting for `pollSeconds`. */
  async #pollUpstreams(): Promise<void> {
    const [tenant = "", name = ""] = (this.ctx.storage.kv.get<string>("name") ?? "").split("/");
    await schedulerOf(this.env).reportConnector(tenant, name);
  }
}
