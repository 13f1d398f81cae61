import { LIMITS } from "../../platform/limits.ts";
import { BackgroundLease, Cache, type Lease, OutOfMemory } from "../../platform/memory.ts";
import { pause } from "../../platform/pause.ts";
import { POSTERN_INFO } from "../../platform/product.ts";
import { eraOf } from "../../protocol/bridge/eras.ts";
import type { ClientTraits, Outgoing, UpstreamEra } from "../../protocol/era.ts";
import type { JsonObject } from "../../protocol/json.ts";
import {
  METHOD_NOT_FOUND,
  type Outcome,
  type RequestId,
  type RpcNotification,
} from "../../protocol/jsonrpc.ts";
import { EventDecoder } from "../../protocol/sse.ts";
import { SESSION_OPTIONAL_HEADER } from "../connector/wire.ts";
import { maskedJson } from "../credentials/mask.ts";
import { connectionError, isLimited, malformed, retryAfterMs, UpstreamError } from "../errors.ts";
import { type HttpRequest, send, type UpstreamEndpoint } from "../http.ts";
import type { RequestHooks, UpstreamMessage } from "../transport.ts";
import { Inbox } from "./inbox.ts";
import {
  CLOUDFLARE_TIMEOUT,
  isEventStream,
  type Receiver,
  readAnswer,
  readResumedAnswer,
  readStream,
} from "./response.ts";

/** The time allowed for a message whose answer nobody needs. */
const CLOSING_MS = 5000;
const RESUME_MS = { least: 100, usual: 1000 };

/** How long a GET stream is given to open. Some servers send no headers until they have an event. */
const OPENING_MS = 1000;

/** With these a proxy has given up on a call, which the server behind it is still running. */
const PROXY_TIMEOUTS = [504, CLOUDFLARE_TIMEOUT];

/** An expired credential, and a stream that the upstream still takes for open. */
const PASSING_STATUSES = [401, 409];

/** The URLs that have answered on their GET stream. Some drop an answer unless that is open before the request. */
const answersOnStream = new Cache<object>(64 * 1024);

const POST_HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };

/** Plain data, so that a session can be stored and taken up again. */
export interface SessionState {
  protocol: string;
  id?: string;
  /** What `initialize` set. A load balancer may need them to find the server that has the session. */
  cookies?: string[];
  client?: ClientTraits;
  /** Whether it was opened some time ago, so that the upstream may have forgotten it. */
  resumed?: boolean;
  /** A poll's answers are not charged to the memory budget, since the control Worker reads large catalogs in turn. */
  isPoll?: boolean;
}

export interface RequestOptions extends RequestHooks, Pick<Outgoing, "mirrors" | "task"> {
  /** Given by whoever holds the session's GET stream open. */
  inbox?: Inbox;
}

export interface ListenOptions extends RequestHooks {
  inbox?: Inbox;
  onPing?(): void;
}

export function declineRequests({ respond }: UpstreamMessage): Promise<void> {
  return respond({ error: { code: METHOD_NOT_FOUND, message: "Method not found" } });
}

/** A conversation with one upstream, in either era. It never sends a request twice. */
export class UpstreamSession {
  protocol: string;
  id: string | undefined;
  cookies: string[];
  /** Whether the upstream said that it also answers outside a session, as a connector does for its programs. */
  isOptional = false;

  readonly #endpoint: UpstreamEndpoint;
  readonly #era: UpstreamEra;
  readonly #client: ClientTraits;
  readonly #resumed: boolean;
  readonly #isPoll: boolean;
  readonly #cancellations: Promise<void>[] = [];

  constructor(endpoint: UpstreamEndpoint, state: SessionState) {
    this.protocol = state.protocol;
    this.id = state.id;
    this.cookies = state.cookies ?? [];
    this.#endpoint = endpoint;
    this.#era = eraOf(state.protocol);
    this.#client = state.client ?? { capabilities: {} };
    this.#resumed = state.resumed === true && state.id !== undefined;
    this.#isPoll = state.isPoll === true;
  }

  /** Makes 2025's handshake and gives its result. Call `close` even if this throws. */
  async open(signal?: AbortSignal, memory?: Lease): Promise<JsonObject> {
    const { capabilities, info: clientInfo = POSTERN_INFO } = this.#client;
    const params = { protocolVersion: this.protocol, capabilities, clientInfo };
    const outcome = await this.request("initialize", params, { signal, memory });
    if ("error" in outcome) {
      throw new UpstreamError("status", "the upstream refused to initialize", { refusal: outcome.error });
    }
    const { protocolVersion } = outcome.result;
    if (typeof protocolVersion !== "string" || !/^[\w.-]+$/.test(protocolVersion)) throw malformed();
    this.protocol = protocolVersion;
    await this.#tell({ method: "notifications/initialized" }, signal);
    return outcome.result;
  }

  /** Gives the upstream's result or error, and throws an `UpstreamError` if there is neither. */
  async request(method: string, params: JsonObject, options: RequestOptions): Promise<Outcome> {
    const { signal, cancellation, mirrors, task } = options;
    // A server without sessions may tell the requests of all its clients apart by id alone.
    const id = 1 + Math.floor(Math.random() * 2 ** 30);
    const framed = this.#era.frame({ method, params, mirrors, task }, this.protocol, this.#client);
    const body = JSON.stringify({ jsonrpc: "2.0", id, method, params: framed.params });
    const headers = { ...POST_HEADERS, ...framed.headers };
    const mayUseStream = this.#era.hasSessions && method !== "initialize";
    const listensFirst = mayUseStream && !options.inbox && answersOnStream.get(this.#endpoint.url);
    if (listensFirst)
      return this.#withStream(options, (inbox) => this.request(method, params, { ...options, inbox }));

    const confirming = options.beforeSend?.();
    if (confirming) await confirming;
    const ownMemory = options.memory || this.#isPoll ? undefined : new BackgroundLease();
    const memory = options.memory ?? ownMemory;
    options.inbox?.expect(id);
    try {
      const response = await this.#send({ method: "POST", headers, body, signal, cancellation });
      if (method === "initialize") this.#join(response.headers);
      if (isEventStream(response)) return await this.#follow(response, id, options, memory);
      if (mayUseStream && response.status === 202)
        return await this.#answerAfter202(response, id, options, memory);
      return await (this.#resumed ? readResumedAnswer : readAnswer)(response, id, memory);
    } catch (cause) {
      // The call itself has not been made, so its client can be told to try again.
      if (method === "initialize" && cause instanceof OutOfMemory && !cause.isPermanent) throw cause;
      const error = connectionError(cause, signal);
      // A server that fails before it has read the id answers without one. A 404 is about the session.
      if (error.refusal && error.status !== 404 && method !== "initialize") return { error: error.refusal };
      const mayBeRunning = error.status === undefined || PROXY_TIMEOUTS.includes(error.status);
      if (mayBeRunning && method !== "initialize") this.#cancel(id);
      throw error;
    } finally {
      options.inbox?.forget(id);
      ownMemory?.close();
    }
  }

  /** Answers a request that the upstream made. */
  respond(id: RequestId, outcome: Outcome, signal?: AbortSignal): Promise<void> {
    return this.#tell({ id, ...("error" in outcome ? outcome : { result: outcome.result }) }, signal);
  }

  notify(notification: RpcNotification, signal: AbortSignal): Promise<void> {
    return this.#tell(notification, signal);
  }

  /** Reads a 2025 session's GET stream to its end. It is "refused" if the upstream has none to offer. */
  async listen(hooks: ListenOptions, onOpen: () => void): Promise<"ended" | "refused"> {
    const opened = Promise.withResolvers<void>();
    void opened.promise.then(onOpen);
    const timer = setTimeout(opened.resolve, OPENING_MS);
    const headers = { accept: "text/event-stream", "mcp-protocol-version": this.protocol };
    const response = await this.#send({ method: "GET", headers, signal: hooks.signal }).finally(() =>
      clearTimeout(timer),
    );
    if (!isEventStream(response)) {
      await response.body?.cancel();
      return PASSING_STATUSES.includes(response.status) || response.status >= 500 ? "ended" : "refused";
    }
    opened.resolve();
    const events = new EventDecoder(LIMITS.upstreamMessageBytes);
    const memory = this.#isPoll ? undefined : new BackgroundLease();
    try {
      await readStream(response, 0, events, this.#receiver(hooks), memory, (answer) =>
        hooks.inbox?.take(answer),
      );
    } finally {
      memory?.close();
    }
    return "ended";
  }

  /** Resolves once the upstream has been told of every request that was given up. */
  async settled(): Promise<void> {
    await Promise.all(this.#cancellations);
  }

  /** Ends the session, if the upstream keeps one. It never throws: there is nothing more to try. */
  async close(): Promise<void> {
    await this.settled();
    if (this.id === undefined) return;
    const headers = { "mcp-protocol-version": this.protocol };
    await this.#send({ method: "DELETE", headers, signal: AbortSignal.timeout(CLOSING_MS) })
      .then((response) => response.body?.cancel())
      .catch(() => {});
    this.id = undefined;
  }

  #join(headers: Headers): void {
    this.isOptional = headers.has(SESSION_OPTIONAL_HEADER);
    // A header that was sent twice arrives joined by ", ", and an id may hold no space.
    this.id = headers.get("mcp-session-id")?.split(", ", 1)[0];
    this.cookies = headers.getSetCookie().flatMap((cookie) => cookie.split(";", 1));
  }

  async #answerAfter202(
    response: Response,
    id: number,
    options: RequestOptions,
    memory?: Lease,
  ): Promise<Outcome> {
    // Some servers give the answer itself that status.
    const given = await readAnswer(response, id, memory).catch((error) => {
      if (error instanceof OutOfMemory) throw error;
    });
    if (given) return given;
    options.onStream?.();
    const { inbox, signal } = options;
    if (inbox) return inbox.answerTo(id, signal);
    answersOnStream.set(this.#endpoint.url, {}, 0);
    return this.#withStream(options, (opened) => opened.answerTo(id, signal), id);
  }

  /** Holds the GET stream open around one request. `sent` is its id, if it has left already. */
  async #withStream(
    hooks: RequestHooks,
    request: (inbox: Inbox) => Promise<Outcome>,
    sent?: number,
  ): Promise<Outcome> {
    const inbox = new Inbox();
    if (sent !== undefined) inbox.expect(sent);
    const stop = new AbortController();
    const opened = Promise.withResolvers<void>();
    const signal = hooks.signal ? AbortSignal.any([hooks.signal, stop.signal]) : stop.signal;
    void this.listen({ ...hooks, signal, inbox }, opened.resolve)
      .then(() => new UpstreamError("malformed", "the upstream accepted the request, but sent no answer"))
      .catch((error) => connectionError(error, signal))
      .then((error) => opened.resolve(inbox.close(error)));
    await opened.promise;
    return request(inbox).finally(() => stop.abort());
  }

  /** A 2025 upstream may end a stream early and expect to be asked for the rest of it. */
  async #follow(first: Response, id: number, options: RequestOptions, memory?: Lease): Promise<Outcome> {
    const { signal } = options;
    const events = new EventDecoder(LIMITS.upstreamMessageBytes);
    const receive = this.#receiver(options);
    options.onStream?.();
    let response = first;
    while (isEventStream(response)) {
      const outcome = await readStream(response, id, events, receive, memory);
      if (outcome) return outcome;
      if (!this.#era.hasSessions || !events.lastEventId) break;
      const waitMs = Math.max(events.retryMs ?? RESUME_MS.usual, RESUME_MS.least);
      response = await this.#resume(events.lastEventId, waitMs, signal);
    }
    throw new UpstreamError("malformed", "the upstream ended its stream without an answer");
  }

  /** Asks for the rest of a stream, and again for as long as the upstream asks for patience. */
  async #resume(lastEventId: string, waitMs: number, signal?: AbortSignal): Promise<Response> {
    await pause(waitMs, signal);
    const headers = {
      accept: "text/event-stream",
      "mcp-protocol-version": this.protocol,
      "last-event-id": lastEventId,
    };
    return this.#send({ method: "GET", headers, signal }).catch((error) => {
      if (!isLimited(error)) throw error;
      return this.#resume(lastEventId, Math.max(retryAfterMs(error), RESUME_MS.usual), signal);
    });
  }

  /** Answers pings itself. Anything else goes on with the credential masked, since upstreams quote it in logs. */
  #receiver({ signal, cancellation, onMessage = declineRequests, onPing }: ListenOptions): Receiver {
    return async (message) => {
      const late = signal ? undefined : cancellation?.signal;
      const respond = async (outcome: Outcome): Promise<void> => {
        if ("id" in message) await this.respond(message.id, outcome, signal ?? late);
      };
      if (message.method === "ping") {
        onPing?.();
        await respond({ result: {} });
      } else {
        await onMessage({ message: maskedJson(message, this.#endpoint.mask), respond });
      }
      // The stream was fetched without this signal, so only its reader can close it.
      late?.throwIfAborted();
    };
  }

  /** In 2026, dropping the connection says it all. */
  #cancel(requestId: number): void {
    if (!this.#era.hasSessions) return;
    const notification = { method: "notifications/cancelled", params: { requestId } };
    this.#cancellations.push(this.#tell(notification, AbortSignal.timeout(CLOSING_MS)).catch(() => {}));
  }

  async #tell(message: JsonObject, signal?: AbortSignal): Promise<void> {
    const headers = { ...POST_HEADERS, "mcp-protocol-version": this.protocol };
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    const response = await this.#send({ method: "POST", headers, body, signal });
    await response.body?.cancel().catch(() => {});
  }

  #send(request: HttpRequest): Promise<Response> {
    if (this.id !== undefined) request.headers["mcp-session-id"] = this.id;
    if (this.cookies.length > 0) {
      request.headers.cookie = [this.#endpoint.headers.cookie ?? [], this.cookies].flat().join("; ");
    }
    return send(this.#endpoint, request);
  }
}
