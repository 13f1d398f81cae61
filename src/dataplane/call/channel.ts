import type { UpstreamSettings } from "../../contracts/snapshot.ts";
import type { Lease } from "../../platform/memory.ts";
import type { Timers } from "../../platform/timers.ts";
import type { Outcome, RequestId, RpcNotification } from "../../protocol/jsonrpc.ts";
import type { UpstreamCall, UpstreamMessage } from "../../upstream/transport.ts";
import type { Access } from "../admission/authorize.ts";

/** How a call stays in touch with its client. `Reply` is the channel of a call that came over HTTP. */
export interface Channel {
  /** Fires when the call should stop: the client has left or cancelled, or `cancel` was called. */
  readonly signal: AbortSignal;
  /** As `signal.aborted`, but it makes no signal. */
  readonly isCancelled: boolean;
  cancel(reason?: unknown): void;
  /** Waits while the client is behind. */
  notify(notification: RpcNotification): Promise<void>;
  /** Puts an upstream's request to the client. Outside a session it refuses, with the code `needs-state`. */
  ask: Ask;

  /** The JSON-RPC id of the client's request, if the call is one. */
  readonly id?: RequestId;
  readonly timers: Timers;
  /** What the call's messages are charged to. */
  readonly memory: Lease;
  /** Present on the stateful route. */
  readonly session?: CallSession;

  /** The call must be cancelled properly even if its client leaves at once. Otherwise the runtime may just drop it. */
  watchClient(): void;
  /**
   * Runs `work`, and rejects as soon as the call is cancelled. It saves passing `fetch` a signal, which is costly:
   * the runtime closes the upstream's connection when the client's request ends. Where that request is kept alive,
   * as in a session or after `watchClient`, it runs nothing and gives undefined, and the caller must use `signal`.
   */
  unlessCancelled?<T>(work: () => Promise<T>): Promise<T> | undefined;
  /** The call has passed every check, and is about to go upstream. */
  onSend(): void | Promise<void>;
  /** The upstream has accepted the call, so a slow answer may begin before it is known. */
  keepAlive(): void;
}

/** What a session does for a call. It is all that differs between the two routes. */
export interface CallSession {
  /** Takes the call upstream, in a session that is kept if the upstream has sessions. */
  send(call: OutboundCall): Promise<Outcome>;
  /** Absent if the client's era has no requests from server to client. */
  ask?: Ask;
}

export type Ask = (request: RpcNotification, signal: AbortSignal) => Promise<ClientAnswer>;

export interface ClientAnswer {
  outcome: Outcome;
  /** That of the HTTP request which brought the answer. Absent if the gateway answered in the client's place. */
  access?: Access;
}

/** A call as a transport takes it, and who makes it. */
export interface OutboundCall extends UpstreamCall {
  access: Access;
  upstream: UpstreamSettings;
  signal: AbortSignal;
  /** Set if `access` may be out of date. Such a request can use a kept session, but not open or replace one. */
  isCleanup?: boolean;
  onMessage(message: IncomingMessage): Promise<void>;
}

/** An `OutboundCall` before it is given its channel's signal, which it may never need. */
export type UnsignalledCall = Omit<OutboundCall, "signal">;

/** An upstream's message on its way to a client. */
export interface IncomingMessage extends UpstreamMessage {
  /** A kept session sends the answer with `access`, whose token may be newer than the one that began the call. */
  respond(outcome: Outcome, access?: Access): Promise<void>;
  /** Whether it has been through the policies. */
  screened?: boolean;
}
