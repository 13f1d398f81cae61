import { ByteString } from "../platform/byte-string.ts";
import { LIMITS } from "../platform/limits.ts";
import { isObject, type Json, parseJson } from "./json.ts";
import {
  INVALID_PARAMS,
  INVALID_REQUEST,
  isRequestId,
  isRpcError,
  type Outcome,
  PARSE_ERROR,
  Refusal,
  type RequestId,
  type RpcNotification,
  type RpcRequest,
} from "./jsonrpc.ts";
import { shapeOf } from "./scan.ts";

const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

function badRequest(code: number, message: string): Refusal {
  return new Refusal(code, message, { status: 400 });
}

function notJson(): Refusal {
  return badRequest(PARSE_ERROR, "Parse error: the body is not JSON in UTF-8");
}

/** Throws a `Refusal` unless the bytes are UTF-8. */
export function textOfBody(body: ArrayBuffer | ByteString): string {
  try {
    return body instanceof ByteString ? body.text(decoder) : decoder.decode(body);
  } catch {
    throw notJson();
  }
}

export function parseBody(text: string, shape = shapeOf(text)): Json {
  if (shape.depth > LIMITS.requestDepth) {
    throw badRequest(
      INVALID_REQUEST,
      `The request is nested deeper than the limit of ${LIMITS.requestDepth}`,
    );
  }
  try {
    return parseJson(text, shape);
  } catch {
    throw notJson();
  }
}

/** The id to answer with, which even an invalid message may have. */
export function idOf(message: Json): RequestId | undefined {
  return isObject(message) && isRequestId(message.id) ? message.id : undefined;
}

export type RpcResponse = { id: RequestId; outcome: Outcome };

/** A 2025 client's answer to a request that it was sent, if that is what the message is. */
export function responseIn(message: Json): RpcResponse | undefined {
  if (!isObject(message) || message.jsonrpc !== "2.0" || message.method !== undefined) return undefined;
  const { id, result, error } = message;
  if (!isRequestId(id)) return undefined;
  if (isRpcError(error)) return { id, outcome: { error } };
  return isObject(result) ? { id, outcome: { result } } : undefined;
}

/** Some clients write null for an object that they leave out, and PHP writes an empty one as `[]`. The official SDKs refuse both. */
function meansNone(value: Json | undefined): boolean {
  return value === null || (Array.isArray(value) && value.length === 0);
}

export function checkedMessage(message: Json): RpcRequest | RpcNotification {
  if (Array.isArray(message)) {
    throw badRequest(INVALID_REQUEST, "JSON-RPC batches are not supported: send one message per request");
  }
  if (!isObject(message) || message.jsonrpc !== "2.0") {
    throw badRequest(INVALID_REQUEST, 'The body must be an object with "jsonrpc": "2.0"');
  }
  const { id, method } = message;
  const params = message.params ?? {};
  if (typeof method !== "string") throw badRequest(INVALID_REQUEST, '"method" must be a string');
  if (!isObject(params)) throw badRequest(INVALID_REQUEST, '"params" must be an object');
  for (const name of ["_meta", "arguments"]) if (meansNone(params[name])) delete params[name];
  if (!isObject(params._meta ?? {})) throw badRequest(INVALID_PARAMS, '"params._meta" must be an object');
  if (id === undefined) return { method, params };
  if (!isRequestId(id)) throw badRequest(INVALID_REQUEST, '"id" must be a string or an integer');
  return { id, method, params };
}
