import type { RequestPlan } from "../contracts/request-plan.ts";
import type { AuthSettings, Kind, UpstreamProfile } from "../contracts/snapshot.ts";
import type { Lease } from "../platform/memory.ts";
import type { ClientTraits, Outgoing } from "../protocol/era.ts";
import type { Json, JsonObject } from "../protocol/json.ts";
import type { Outcome, RpcNotification, RpcRequest } from "../protocol/jsonrpc.ts";
import type { Filter } from "../protocol/subscriptions.ts";
import type { LazySignal, UpstreamEndpoint } from "./http.ts";

/**
 * One way of talking to an upstream, for calls, polls and subscriptions. It sends everything through the
 * endpoint that it is given, which carries the credentials. Its failures are `UpstreamError`s.
 *
 * To add one, implement this and choose it in `transportOf`. Its `catalog` must report a protocol without
 * sessions: the stateful route and tasks take any other upstream for MCP, and keep an `UpstreamSession` with it.
 */
export interface Transport {
  /** Makes one call, never twice, and closes whatever it opened for it. */
  call(call: UpstreamCall): Promise<Outcome>;
  /** Reads all that the upstream offers into `sink`. */
  catalog(query: CatalogQuery, sink: CatalogSink): Promise<UpstreamDescription>;
  /** Holds one connection for notifications, and resolves when that ends. */
  listen(subscription: Subscription): Promise<void>;
}

/** A notification or a request that an upstream sends besides its answers. */
export interface UpstreamMessage {
  message: RpcNotification | RpcRequest;
  /** Answers it, if it is a request. */
  respond(outcome: Outcome): Promise<void>;
}

/** How a transport keeps in touch with whoever made a request. */
export interface RequestHooks {
  /** A sessionless call may have none, and is then aborted by the end of the Worker's request. */
  signal?: AbortSignal;
  /**
   * Where such a call gets a signal once it does more than one request and its answer: a redirect, or a message
   * from the upstream. The Worker's request may outlast a cancellation, and the call must not go on meanwhile.
   */
  cancellation?: LazySignal;
  /** What the answer is charged to. */
  memory?: Lease;
  /** Awaited after any wait of the transport's own, just before the request leaves. It throws to hold it back. */
  beforeSend?(): void | Promise<void>;
  /** The upstream has accepted the request, and will answer on a stream. */
  onStream?(): void;
  /** Reading waits for it, so nothing piles up. Without it, requests are declined. */
  onMessage?(message: UpstreamMessage): Promise<void>;
}

export interface UpstreamCall extends Outgoing, RequestHooks {
  upstream: UpstreamProfile & { name: string; hasApps?: true };
  endpoint: UpstreamEndpoint;
  client: ClientTraits;
  /** For a tool that is an operation of a REST API. */
  plan?: RequestPlan;
  /** Keeps work alive that the answer need not wait for. */
  defer(work: Promise<unknown>): void;
}

export interface CatalogQuery {
  endpoint: UpstreamEndpoint;
  /** Reaches a public URL that is not the upstream's, with no credential. */
  fetchPublic: UpstreamEndpoint["fetch"];
  /** The upstream's entry in the configuration. */
  settings: { protocol: string; timeoutSeconds: number; openapi?: string; auth?: AuthSettings };
  /** What the last good poll learned, and the kinds of object that it found. */
  profile: Pick<UpstreamProfile, "protocol" | "handshake"> | null;
  kinds: Kind[];
  /** Whether the settings have not been polled yet, so that `profile` may describe another server. */
  first: boolean;
  /** How many polls have failed since the last good one. */
  failures: number;
}

export interface CatalogSink {
  /** What is being read, for the explanation of a failure. The transport sets it. */
  step: string | undefined;
  /** Takes MCP definitions, and gives how many of them were new. Throws once the catalog is over a limit. */
  addPage(kind: Kind, definitions: Json[]): Promise<number>;
  /** Takes one definition that the transport made itself. With a `reason`, it is held back. */
  add(kind: Kind, definition: JsonObject, reason?: string): Promise<void>;
}

export interface UpstreamDescription extends UpstreamProfile {
  serverInfo?: JsonObject;
}

export interface Subscription {
  upstream: { url: string; protocol: string; timeoutSeconds: number };
  /** Asked before each HTTP request, since a subscription may outlive a credential. */
  endpoint(): Promise<UpstreamEndpoint>;
  filter: Filter;
  signal: AbortSignal;
  /** The upstream is listening, and has agreed to these URIs. */
  onOpen(uris: string[]): void;
  onNotification(notification: RpcNotification): void;
}
