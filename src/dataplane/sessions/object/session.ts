import { DurableObject } from "cloudflare:workers";
import { LIMITS } from "../../../platform/limits.ts";
import { logFailure, messageOf } from "../../../platform/log.ts";
import { eraOfRequest } from "../../../protocol/bridge/eras.ts";
import type { ClientTraits } from "../../../protocol/era.ts";
import { type Json, parseJson } from "../../../protocol/json.ts";
import { checkedMessage, idOf, responseIn } from "../../../protocol/request.ts";
import type { Endpoint } from "../../admission/identity/index.ts";
import type { Env } from "../../env.ts";
import { type Inbound, wrongMethod } from "../../http/inbound.ts";
import { serveMcp } from "../../http/serve.ts";
import { ENDPOINT_HEADER } from "../edge/forward.ts";
import { noSuchSession } from "../edge/ids.ts";
import { closeUpstreamSessions, type Ending } from "../upstream/close.ts";
import { CallerSession } from "./caller-session.ts";
import { ClientSession } from "./client-session.ts";
import { Feed } from "./feed.ts";
import { isOrphaned } from "./orphans.ts";
import { RunningCalls } from "./running-calls.ts";
import { type SessionRecord, SessionStore } from "./store.ts";

/** An object that gets no event for 70 seconds may be evicted, though it is reading an upstream's stream. */
const LONGEST_TICK_MS = 30_000;

/**
 * Holds a `ClientSession` or a `CallerSession`, and ends it once idle. The edge Worker chooses the object,
 * from a session id that it has checked or from the verified subject. Each request is authorized again here.
 */
export class Session extends DurableObject<Env> {
  readonly #store = new SessionStore(this.ctx.storage.kv);
  readonly #feed = new Feed(this.ctx);
  readonly #running = new RunningCalls();
  readonly #idleMs = 1000 * (Number(this.env.POSTERN_SESSION_IDLE_SECONDS) || LIMITS.sessionIdleSeconds);
  readonly #tickMs = Math.min(LONGEST_TICK_MS, this.#idleMs / 4);
  #client: ClientSession | undefined;
  #caller: CallerSession | undefined;

  async open(beginning: Pick<SessionRecord, "endpoint" | "epoch" | "client" | "seat">): Promise<void> {
    this.#store.create({ ...beginning, usedAt: 0 });
    this.#feed.expect();
    await this.#touch();
  }

  isOpen(): boolean {
    return this.#store.record() !== undefined;
  }

  override fetch(http: Request): Promise<Response> {
    const endpoint: Endpoint = JSON.parse(http.headers.get(ENDPOINT_HEADER) ?? "");
    return serveMcp(http, this.env, this.ctx, endpoint, (inbound, body) =>
      this.#serve(inbound, body).finally(() => this.#touch()),
    );
  }

  override async alarm(): Promise<void> {
    if (await isOrphaned(this.env, this.#store.record())) return this.#end({ isOrphaned: true });
    const record = this.#store.record();
    if (!record) return;
    const upstreams = (this.#client ?? this.#caller)?.upstreams;
    if (!this.#feed.isOpen) upstreams?.rest();

    const now = Date.now();
    const endsAt = record.usedAt + this.#tickMs + this.#idleMs;
    const isListening = upstreams?.isListening ?? false;
    if (this.#running.count > 0 || this.#caller?.isWaiting || (isListening && this.#feed.isOpen)) {
      this.#store.update({ usedAt: now });
      await this.ctx.storage.setAlarm(now + this.#tickMs);
    } else if (this.#feed.isOpen) await this.ctx.storage.setAlarm(now + this.#idleMs);
    // Answering an upstream's pings keeps the object awake, but is no use of the session.
    else if (now < endsAt) await this.ctx.storage.setAlarm(isListening ? now + this.#tickMs : endsAt);
    else return this.#end();

    if (record.client !== undefined) return;
    // 2026 clients share the object, so one that is gone must not keep its upstream sessions while others call.
    const idle = this.#callerSession().upstreams.takeIdle(now - this.#tickMs - this.#idleMs);
    await closeUpstreamSessions(this.env, record.endpoint, idle);
  }

  override webSocketMessage(_socket: WebSocket, serial: string | ArrayBuffer): void {
    this.#feed.confirm(Number(serial));
  }

  override webSocketClose(): Promise<void> {
    return this.#touch();
  }

  async #serve(inbound: Inbound, body: Json | undefined): Promise<void> {
    const { http, access, reply } = inbound;
    await this.#touch();
    if (http.method === "GET") {
      const client = this.#clientSession();
      reply.forward(this.#feed.accept());
      return client.listen(inbound);
    }
    if (http.method === "DELETE") {
      if (!this.#store.record()) throw noSuchSession();
      await this.#end({ identity: access.identity });
      return reply.acknowledge(204);
    }

    if (body === undefined) throw wrongMethod();
    const response = responseIn(body);
    if (response) {
      await this.#clientSession().response(inbound, response);
      return reply.acknowledge(202);
    }
    reply.id = idOf(body);
    const message = checkedMessage(body);
    if (!("id" in message)) {
      await this.#clientSession().notification(inbound, message);
      return reply.acknowledge(202);
    }
    if (eraOfRequest(message, http.headers).hasSessions)
      return this.#clientSession().request(inbound, message);
    if (!this.isOpen()) await this.open({ endpoint: access.endpoint, epoch: access.view.server.epoch });
    await this.#callerSession().request(inbound, message);
  }

  #clientSession(): ClientSession {
    const client = this.#store.record()?.client;
    if (client === undefined) throw noSuchSession();
    this.#client ??= new ClientSession(
      parseJson(client) as unknown as ClientTraits,
      this.#store,
      this.#feed,
      this.#running,
    );
    return this.#client;
  }

  #callerSession(): CallerSession {
    this.#caller ??= new CallerSession(this.#store, this.#running);
    return this.#caller;
  }

  /** Within a tick of the last write there is nothing to do: the alarm that it set has yet to fire. */
  async #touch(): Promise<void> {
    const record = this.#store.record();
    const now = Date.now();
    if (!record || now < record.usedAt + this.#tickMs) return;
    this.#store.update({ usedAt: now });
    await this.ctx.storage.setAlarm(now + this.#tickMs);
  }

  async #end(ending?: Ending): Promise<void> {
    const record = this.#store.record();
    const upstreams = [...this.#store.upstreamSessions().values()];
    this.#running.end();
    this.#feed.close();
    (this.#client ?? this.#caller)?.upstreams.clear();
    await this.ctx.storage.deleteAll();
    if (!record) return;
    if (record.seat) {
      // If this fails, the counter finds out when the caller next needs the room.
      await this.env.SESSION_COUNTERS.getByName(record.seat.register)
        .free(record.seat.session)
        .catch((error) => logFailure("session.uncounted", { reason: messageOf(error) }));
    }
    await closeUpstreamSessions(this.env, record.endpoint, upstreams, ending);
  }
}
