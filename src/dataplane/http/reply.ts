import { LIMITS } from "../../platform/limits.ts";
import { Lease } from "../../platform/memory.ts";
import { Timers } from "../../platform/timers.ts";
import { type Accepted, acceptedForms } from "../../protocol/accept.ts";
import {
  asEvent,
  byteLengthOf,
  encodeAnswer,
  encodeNotification,
  type Pieces,
  sizeOf,
} from "../../protocol/encode.ts";
import type { ClientEra } from "../../protocol/era.ts";
import type { Outcome, Refusal, RequestId, RpcNotification, RpcRequest } from "../../protocol/jsonrpc.ts";
import { connectionError, needsState } from "../../upstream/errors.ts";
import type { CallSession, Channel, ClientAnswer } from "../call/channel.ts";
import type { Revision } from "../snapshots/revision.ts";
import { BodyStream, MessageBody, type OutgoingBody } from "./body-stream.ts";
import { JSON_HEADERS, responseInit, STREAM_HEADERS } from "./response-init.ts";
import { wholeBody } from "./whole-body.ts";

/** A request that lasts this long is slow: it is watched for its client's leaving, and may get heartbeats. */
const TICK_MS = 1000;

/** The local runtime notices that a client has left only when it writes, so there the wait for a status ends. */
const LOCAL_STATUS_WAIT_MS = 2500;

/** The first write to a closed connection succeeds, and a session's writes pass through the edge Worker. */
const PROBE = { writes: 4, pauseMs: 25 };

export interface ReplySettings {
  /** The `Accept` header. */
  accept: string | null;
  execution: Pick<ExecutionContext, "waitUntil">;
  tenant: string;
  local: boolean;
}

/**
 * The answer to one HTTP request, and the channel of its call. It is one JSON object, unless something is
 * sent before it. Whatever a quick request does not need is set up only once the request turns out slow.
 */
export class Reply implements Channel {
  readonly response: Promise<Response>;
  readonly accepted: Accepted;
  readonly timers: Timers;
  readonly memory: Lease;
  /* These three are filled in as the request becomes known, so that an early refusal has what there is. */
  revision: Revision | undefined;
  id: RequestId | undefined;
  era: ClientEra | undefined;
  session: CallSession | undefined;
  /** Whether the call goes on if the client leaves. */
  outlivesClient = false;
  /** Runs every second until the answer. */
  onTick: (() => void) | undefined;

  readonly #request: Request;
  readonly #settings: ReplySettings;
  readonly #respond: (response: Response) => void;
  #headers: Record<string, string> | undefined;
  #cancellation: AbortController | undefined;
  /** Ends the wait of `unlessCancelled`. */
  #giveUp: ((error: Error) => void) | undefined;
  #stream: BodyStream | undefined;
  /** Set once the client is being watched. */
  #stopWatching: (() => void) | undefined;
  #heartbeatsFrom = Number.POSITIVE_INFINITY;
  #isSlow = false;
  #isGone = false;
  #isAnswered = false;

  constructor(request: Request, settings: ReplySettings) {
    const { promise, resolve } = Promise.withResolvers<Response>();
    this.response = promise;
    this.accepted = acceptedForms(settings.accept);
    this.timers = new Timers(settings.execution);
    this.memory = new Lease(settings.tenant);
    this.#request = request;
    this.#settings = settings;
    this.#respond = resolve;
    this.timers.after(TICK_MS, () => this.#tick());
  }

  addHeaders(headers: Record<string, string> | undefined): void {
    if (headers) this.#headers = { ...this.#headers, ...headers };
  }

  get signal(): AbortSignal {
    this.#cancellation ??= new AbortController();
    return this.#cancellation.signal;
  }

  get isCancelled(): boolean {
    return this.#cancellation?.signal.aborted === true;
  }

  /** Whether the last message has been sent, or is on its way. */
  get isAnswered(): boolean {
    return this.#isAnswered;
  }

  cancel(reason?: unknown): void {
    this.#cancellation ??= new AbortController();
    this.#cancellation.abort(reason);
    this.#giveUp?.(connectionError(reason, this.signal));
    this.#stream?.release();
  }

  unlessCancelled<T>(work: () => Promise<T>): Promise<T> | undefined {
    if (this.session || this.#stopWatching || this.#cancellation) return undefined;
    return new Promise((resolve, reject) => {
      this.#giveUp = reject;
      work().then(resolve, reject);
    });
  }

  /** Cancels a request that needs no answer any more, and ends its stream without one. */
  abandon(): void {
    this.cancel();
    if (this.accepted.stream) this.#end(this.#open(), []);
    else this.#finish();
  }

  watchClient(): void {
    if (this.#stopWatching) return;
    const { signal } = this.#request;
    const { promise: answered, resolve } = Promise.withResolvers<void>();
    const left = (): void => this.#left();
    this.#settings.execution.waitUntil(answered);
    this.#stopWatching = () => {
      // The runtime's hold on a listener would keep all of this request alive until a full collection.
      signal.removeEventListener("abort", left);
      resolve();
    };
    if (signal.aborted) left();
    else signal.addEventListener("abort", left);
  }

  /** Heartbeats fix the status at 200, so they wait while the upstream's error could need another. */
  onSend(): void | Promise<void> {
    const statusIsOpen = (this.era?.errorStatuses.size ?? 0) > 0;
    if (statusIsOpen && !this.#settings.local) return;
    this.#heartbeatsFrom = Math.min(
      this.#heartbeatsFrom,
      statusIsOpen ? Date.now() + LOCAL_STATUS_WAIT_MS : 0,
    );
    if (this.#isSlow && !this.outlivesClient) return this.#probe();
  }

  keepAlive(): void {
    this.#heartbeatsFrom = 0;
  }

  /** Whether a message sent now would reach the client. */
  get canStream(): boolean {
    return this.accepted.stream && !this.#isGone && !this.isCancelled;
  }

  /** A client that takes no stream misses the message. */
  notify(message: RpcNotification | RpcRequest): Promise<void> {
    return this.send(asEvent(encodeNotification(message)));
  }

  /** Sends events that are already encoded, and waits while the client is behind. */
  async send(events: Pieces): Promise<void> {
    if (!this.canStream) return;
    const stream = this.#open();
    stream.write(events);
    if (stream.backedUp) await stream.drained();
  }

  async ask(request: RpcNotification, signal: AbortSignal): Promise<ClientAnswer> {
    const { method } = request;
    if (!this.session?.ask)
      throw needsState(`the upstream asked the client for ${method.slice(0, 64)}`, method);
    this.keepAlive();
    return this.session.ask(request, signal);
  }

  answer(outcome: Outcome, status = this.#statusOf(outcome)): void {
    if (this.#isAnswered) return;
    const json = encodeAnswer(this.id, outcome);
    const isStream = this.#stream !== undefined || (status === 200 && !this.accepted.json);
    const isEvent = isStream && this.accepted.stream;
    const message = isEvent ? asEvent(json) : json;
    const headers = isEvent ? STREAM_HEADERS : JSON_HEADERS;
    const whole = this.#stream ? undefined : wholeBody(message);
    if (this.#stream) {
      this.#end(this.#stream, message);
    } else if (whole) {
      this.#isAnswered = true;
      this.#begin(status, whole, headers);
      this.#finish();
    } else {
      const outgoing = new MessageBody(byteLengthOf(message));
      this.#begin(status, outgoing.body, headers);
      this.#end(outgoing, message);
    }
  }

  refuse({ error, status, headers }: Refusal): void {
    this.addHeaders(headers);
    this.answer({ error }, status);
  }

  acknowledge(status: 202 | 204, headers?: Record<string, string>): void {
    this.#finish();
    this.#begin(status, null, headers);
  }

  /** Answers with a response that was made elsewhere, and already has its headers. */
  forward(response: Response): void {
    this.#finish();
    this.#respond(response);
  }

  #tick(): void {
    this.timers.after(TICK_MS, () => this.#tick());
    this.#isSlow = true;
    this.memory.renew();
    this.watchClient();
    if (this.#stream && hasStalled(this.#stream)) {
      this.#stream.drop();
      this.#left();
    }
    if (Date.now() >= this.#heartbeatsFrom) this.#beat();
    this.onTick?.();
  }

  /** Writes what means nothing: a comment in an event stream, white space ahead of JSON. */
  #beat(): void {
    const stream = this.#open();
    if (!stream.backedUp) stream.write([this.accepted.stream ? ":\n\n" : " "]);
  }

  /** Finds out whether a client that has been kept waiting is still there, which may take writing to it. */
  async #probe(): Promise<void> {
    this.keepAlive();
    for (let write = 0; write < PROBE.writes && !this.#isGone; write++) {
      this.#beat();
      await scheduler.wait(PROBE.pauseMs);
    }
  }

  #left(): void {
    this.#isGone = true;
    if (this.outlivesClient) this.#stream?.release();
    else this.cancel();
  }

  /** Sends the last message, which stays charged until the client has taken it, has left or has stopped reading. */
  #end(outgoing: OutgoingBody, message: Pieces): void {
    if (this.#isAnswered) return;
    this.#isAnswered = true;
    this.timers.cancelAll();
    // Earlier messages may still be unsent. Otherwise this one is all that is left of the request.
    if (!this.#stream?.backedUp) this.memory.release();
    this.memory.settle();
    this.memory.add(sizeOf(message));

    const watch = (): void => {
      this.memory.renew();
      if (hasStalled(outgoing) || this.#request.signal.aborted) outgoing.drop();
      else this.timers.after(TICK_MS, watch);
    };
    this.timers.after(TICK_MS, watch);
    // Without this, the runtime may drop the request when its client leaves, and the charge would have to lapse.
    this.#settings.execution.waitUntil(outgoing.end(message).then(() => this.#finish()));
  }

  #finish(): void {
    this.timers.cancelAll();
    this.memory.close();
    this.#stopWatching?.();
  }

  #statusOf(outcome: Outcome): number {
    return "error" in outcome ? (this.era?.errorStatuses.get(outcome.error.code) ?? 200) : 200;
  }

  #open(): BodyStream {
    if (this.#stream) return this.#stream;
    this.#stream = new BodyStream(() => this.#left());
    this.#begin(200, this.#stream.body, this.accepted.stream ? STREAM_HEADERS : JSON_HEADERS);
    return this.#stream;
  }

  #begin(status: number, body: BodyInit | null, headers?: Record<string, string>): void {
    this.#respond(new Response(body, responseInit(status, this.revision, headers, this.#headers)));
  }
}

function hasStalled({ stalledSince }: OutgoingBody): boolean {
  return Date.now() - stalledSince >= LIMITS.readerSeconds * 1000;
}
