import type { Span } from "../platform/span.ts";
import type { JsonObject } from "./json.ts";
import type { Outcome, RpcError, RpcRequest, Success } from "./jsonrpc.ts";

/** What a client says about itself: once in 2025, with each request in 2026. */
export interface ClientTraits {
  capabilities: JsonObject;
  info?: JsonObject;
  /** The least severe log message that it wants. Without one, it wants none. */
  logLevel?: string;
}

/** A tool argument that travels in a header too. */
export interface Mirror {
  header: string;
  path: string[];
}

export interface Outgoing {
  method: string;
  params: JsonObject;
  mirrors?: Mirror[];
  /** Set if the request may be answered with a task, or is about one. It holds what a 2025 client asks of that, its `ttl`. */
  task?: JsonObject;
}

/** How Postern speaks to an upstream of one era. */
export interface UpstreamEra {
  /** Whether the era has `initialize`, and with it sessions, resumable streams and explicit cancellation. */
  hasSessions: boolean;
  /** The codes that fault how a request was carried. Such an error is Postern's to hear, not its client's. */
  framingErrors: number[];
  /** The params and headers that carry a request. */
  frame(
    request: Outgoing,
    version: string,
    client: ClientTraits,
  ): { params: JsonObject; headers: Record<string, string> };
}

export type HeaderReader = Pick<Headers, "get">;

/** The sender of one request. */
export interface Client extends ClientTraits {
  version: string;
  era: ClientEra;
  /** Whether it would take a task in answer to this request. */
  takesTask?: boolean;
}

/** What a client asks for. It need not have come as an HTTP request. */
export interface Call {
  method: string;
  params: JsonObject;
  client: Client;
  /** The headers that must mirror the arguments, if it did. */
  headers?: HeaderReader;
  /** Set if `call_tool` or a script makes it. It is then a model's, and needs the result itself. */
  inner?: boolean;
  /** For a script's call, which has no `_meta` of its own, the call of `run_code`. */
  outer?: Call;
  /** Whether it is only for a tool with `readOnlyHint`. */
  readOnly?: boolean;
  /** Set while it is being answered, if its tenant exports traces. */
  span?: Span;
}

/** What an era must know to put an answer into its own form. */
export interface Answering {
  method: string;
  client: Client;
  serverInfo: JsonObject;
  /** The version in which an upstream answered. Absent for Postern's own answers. */
  upstreamVersion?: string;
  /** Whether the tool's output schema describes something other than an object. */
  looseOutput?: boolean;
}

/** How Postern speaks to a client of one era. */
export interface ClientEra {
  name: string;
  /** Whether its clients begin with `initialize`, listen on a GET stream and take requests from a server. */
  hasSessions: boolean;
  /** Checks all that the era asks of a request, and throws a `Refusal` if it falls short. */
  admit(request: RpcRequest, headers: HeaderReader): Omit<Client, "era">;
  /** Throws a `Refusal` unless the headers say what the arguments do. */
  checkMirrors(mirrors: Mirror[], params: JsonObject, headers: HeaderReader): void;
  /** Whether an answer asks something of the client that it can be asked only within a session. */
  needsSession(outcome: Outcome): boolean;
  /** The error for an upstream's request that the client is known to have no capability for. */
  missingCapability(asked: string, client: Client): RpcError | undefined;
  toolDefinition(json: string): string;
  result(success: Success, answering: Answering): Success;
  /** Whether `result` would parse what a large result holds as bytes. */
  readsPayloads(success: Success, answering: Answering): boolean;
  upstreamError(error: RpcError, answering: Answering): RpcError;
  resourceNotFoundCode: number;
  /** The error codes that need an HTTP status other than 200. */
  errorStatuses: ReadonlyMap<number, number>;
}
