import { eraOf, inSession } from "../../../protocol/bridge/eras.ts";
import { isSupported, NOT_SUPPORTED } from "../../../protocol/bridge/input.ts";
import type { ClientTraits } from "../../../protocol/era.ts";
import type { Outcome, RpcNotification, RpcRequest } from "../../../protocol/jsonrpc.ts";
import { checkedLogLevel, isWanted } from "../../../protocol/logging.ts";
import type { RpcResponse } from "../../../protocol/request.ts";
import { RESOURCE_UPDATED } from "../../../protocol/subscriptions.ts";
import { UpstreamError } from "../../../upstream/errors.ts";
import { transportOf } from "../../../upstream/transports.ts";
import { type Access, reauthorize } from "../../admission/authorize.ts";
import type { Ask, IncomingMessage, OutboundCall } from "../../call/channel.ts";
import { upstreamsOf } from "../../call/targets.ts";
import { UpstreamRequests } from "../../call/upstream-requests.ts";
import { admit, type Inbound } from "../../http/inbound.ts";
import type { Reply } from "../../http/reply.ts";
import { methodNamed } from "../../methods/index.ts";
import { traced } from "../../traces/call-span.ts";
import { ClientRequests } from "../input/client-requests.ts";
import { answerInRounds } from "../input/rounds.ts";
import { SessionPool } from "../upstream/pool.ts";
import type { Feed } from "./feed.ts";
import type { RunningCalls } from "./running-calls.ts";
import type { SessionStore } from "./store.ts";
import { SessionSubscriptions } from "./subscriptions.ts";

/** The session of one 2025 client, which began with `initialize`. */
export class ClientSession {
  readonly upstreams: SessionPool;
  readonly #traits: ClientTraits;
  readonly #store: SessionStore;
  readonly #feed: Feed;
  readonly #running: RunningCalls;
  readonly #subscriptions: SessionSubscriptions;
  readonly #clientRequests = new ClientRequests();
  /** What each upstream has asked outside any call. */
  readonly #idleRequests = new Map<string, UpstreamRequests>();

  constructor(traits: ClientTraits, store: SessionStore, feed: Feed, running: RunningCalls) {
    this.#traits = traits;
    this.#store = store;
    this.#feed = feed;
    this.#running = running;
    this.#subscriptions = new SessionSubscriptions(store, feed);
    this.upstreams = new SessionPool(store, {
      onIdleMessage: (upstream, message) => this.#receive(upstream, message),
      onRegained: (upstream) => this.#subscriptions.reportAll(upstream),
    });
  }

  async request(inbound: Inbound, request: RpcRequest): Promise<void> {
    const { reply } = inbound;
    const method = methodNamed(request.method);
    const { access, call: admitted } = await admit(inbound, request, [method.scope]);
    if (request.method === "logging/setLevel")
      this.#setLogLevel(access, checkedLogLevel(request.params.level));
    // First, so that a client can always let go of a resource that it may no longer read.
    if (request.method === "resources/unsubscribe") this.#subscriptions.remove(request.params.uri);

    const { client } = admitted;
    const logLevel = this.#store.record()?.logLevel ?? client.logLevel;
    const call = {
      ...admitted,
      client: { ...client, ...this.#traits, logLevel, era: inSession(client.era) },
    };
    reply.session = { send: (outbound) => this.#send(outbound, reply), ask: this.#askOn(reply) };
    // In 2025 a client that goes away has not cancelled.
    reply.outlivesClient = true;
    const inRounds = answerInRounds.bind(undefined, method);
    const goesUpstream = call.method.startsWith("tasks/") || upstreamsOf(access.view, call).length > 0;
    if (!goesUpstream) return reply.answer(await inRounds(access, call, reply));
    // Traced as a whole, since the client sees all the rounds as one request.
    reply.answer(await this.#running.run(reply, () => traced(inRounds)(access, call, reply)));
  }

  async response({ access }: Inbound, response: RpcResponse): Promise<void> {
    this.#clientRequests.settle(response, await reauthorize(access, ["call"]));
  }

  async notification(inbound: Inbound, { method, params }: RpcNotification): Promise<void> {
    if (method === "notifications/cancelled") this.#running.cancel(params.requestId);
    if (method !== "notifications/roots/list_changed") return;
    const access = await reauthorize(inbound.access, ["call"]);
    const told = this.upstreams.forEachOpen(this.#traits, async (session) => {
      // The upstream's `roots/list` will come on its GET stream, so that must be open first.
      await session.resume(access);
      await session.notify({ method, params: {} }, access);
    });
    access.execution.waitUntil(told);
  }

  /** The client has opened its GET stream. */
  async listen({ http, access }: Inbound): Promise<void> {
    await Promise.all([this.#subscriptions.announce(), this.#resumeAll(access)]);
    if (http.headers.has("last-event-id")) this.#subscriptions.reportAll();
  }

  #setLogLevel(access: Access, logLevel: string): void {
    this.#store.update({ logLevel });
    access.execution.waitUntil(this.#resumeAll(access));
  }

  #resumeAll(access: Access): Promise<void> {
    return this.upstreams.forEachOpen(this.#traits, (session) => session.resume(access));
  }

  #send(call: OutboundCall, reply: Reply): Promise<Outcome> {
    const { upstream } = call;
    const sendInSession = async (): Promise<Outcome> => {
      const session = await this.upstreams.sessionWith(upstream.name, this.#traits);
      const onMessage = (message: IncomingMessage): Promise<void> =>
        this.#receive(upstream.name, message, { call, reply });
      return session.request({ ...call, onMessage });
    };
    const { hasSessions } = eraOf(upstream.protocol);
    if (call.method === "resources/subscribe")
      return this.#subscriptions.subscribe(call, hasSessions ? sendInSession : undefined);
    if (hasSessions) return sendInSession();
    return call.method === "resources/unsubscribe"
      ? Promise.resolve({ result: {} })
      : transportOf(upstream).call(call);
  }

  /** Takes what concerns the session. The rest is for the call that it came in, or else for the GET stream. */
  async #receive(
    upstream: string,
    incoming: IncomingMessage,
    during?: { call: OutboundCall; reply: Reply },
  ): Promise<void> {
    const { message } = incoming;
    const { method, params } = message;
    if (method === RESOURCE_UPDATED) return this.#subscriptions.updated(upstream, params);
    if (method === "notifications/elicitation/complete") {
      return this.#deliver({ method, params: { elicitationId: params.elicitationId } }, during?.reply);
    }
    if (method === "notifications/cancelled") this.#idleRequests.get(upstream)?.withdraw(params);
    if (during) return during.call.onMessage(incoming);

    if ("id" in message) {
      const requests = this.#idleRequests.get(upstream) ?? new UpstreamRequests(this.#askOn());
      this.#idleRequests.set(upstream, requests);
      // An answer that cannot be passed on is lost: there is no call to fail, and the upstream times out.
      requests.relay(message.id, incoming).catch(() => {});
    } else if (
      method === "notifications/message" &&
      isWanted(params.level, this.#store.record()?.logLevel ?? "debug")
    ) {
      await this.#deliver(message);
    }
  }

  #askOn(reply?: Reply): Ask {
    return async (request, signal) => {
      if (!isSupported(request, this.#traits.capabilities)) return { outcome: NOT_SUPPORTED };
      return this.#clientRequests.ask(request, (message) => this.#deliver(message, reply), signal);
    };
  }

  /** Sends on a call's own stream if it has one, or else on the client's GET stream. */
  async #deliver(message: RpcNotification | RpcRequest, reply?: Reply): Promise<void> {
    if (reply?.canStream) return reply.notify(message);
    if (this.#feed.isOpen) return this.#feed.send({ message: { jsonrpc: "2.0", ...message } });
    if ("id" in message) throw new UpstreamError("input", "the client has no stream open to be asked on");
  }
}
