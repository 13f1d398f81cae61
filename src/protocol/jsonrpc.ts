import type { Blocks } from "../platform/blocks.ts";
import { PosternError } from "../platform/errors.ts";
import { type ExactNumber, isObject, type Json, type JsonObject } from "./json.ts";

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

export type RequestId = string | number | ExactNumber;
export type RpcRequest = { id: RequestId; method: string; params: JsonObject };
export type RpcNotification = { method: string; params: JsonObject };
export type RpcError = { code: number; message: string; data?: Json };

/** A member of a result that is JSON already: text of Postern's own, or the bytes that an upstream sent. */
export type BulkMember = [name: string, json: string | Blocks];

/**
 * The whole result is `result` plus `bulk`; `wholeResult` joins them. `outage` is for the gateway alone, and marks
 * a tool error that stands for the upstream being out of service.
 */
export type Success = { result: JsonObject; bulk?: BulkMember[]; outage?: Error };
export type Outcome = Success | { error: RpcError };

interface RefusalOptions {
  data?: Json;
  /** Without one, the client's era chooses the HTTP status. */
  status?: number;
  headers?: Record<string, string>;
}

/** Ends a request with a JSON-RPC error. */
export class Refusal extends PosternError {
  readonly code: number;
  readonly error: RpcError;
  readonly status: number | undefined;
  readonly headers: Record<string, string> | undefined;

  constructor(code: number, message: string, { data, status, headers }: RefusalOptions = {}) {
    super(message);
    this.code = code;
    this.error = { code, message, data };
    this.status = status;
    this.headers = headers;
  }
}

/** A refusal at the level of HTTP. Its status is its code too, which keeps clear of JSON-RPC's own range. */
export function httpRefusal(status: number, message: string, headers?: Record<string, string>): Refusal {
  return new Refusal(status, message, { status, headers });
}

/** JSON-RPC allows any number; MCP asks for an integer, however long. */
export function isRequestId(value: unknown): value is RequestId {
  if (JSON.isRawJSON(value)) return Number.isInteger(Number(value.rawJSON));
  return typeof value === "string" || Number.isInteger(value);
}

export function isRpcError(value: unknown): value is RpcError {
  return isObject(value) && Number.isInteger(value.code) && typeof value.message === "string";
}
