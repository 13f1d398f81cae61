import { PosternError } from "../../platform/errors.ts";
import type { Attributes, SpanKind } from "../../platform/span.ts";
import type { JsonObject } from "../../protocol/json.ts";
import {
  INVALID_PARAMS,
  INVALID_REQUEST,
  METHOD_NOT_FOUND,
  type Outcome,
  PARSE_ERROR,
  Refusal,
} from "../../protocol/jsonrpc.ts";

/*
 * OpenTelemetry's semantic conventions for MCP. Spans leave out the status description that those suggest,
 * since an error's message may quote an argument, a result or a credential.
 */

const RESOURCE_NOT_FOUND = -32002;

/** The codes that fault the caller. They fail a client's span, but not a server's. */
const CALLERS_FAULTS = [PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, RESOURCE_NOT_FOUND];

/** The tool or prompt that a request names. Its span is named for that too. */
export function targetNameOf(method: string, { name }: JsonObject): string | undefined {
  return (method === "tools/call" || method === "prompts/get") && typeof name === "string" ? name : undefined;
}

export function spanNameOf(method: string, params: JsonObject): string {
  const name = targetNameOf(method, params);
  return name === undefined ? method : `${method} ${name}`;
}

export function requestAttributes(method: string, params: JsonObject): Attributes {
  const isToolCall = method === "tools/call";
  return {
    "mcp.method.name": method,
    "gen_ai.operation.name": isToolCall ? "execute_tool" : undefined,
    [isToolCall ? "gen_ai.tool.name" : "gen_ai.prompt.name"]: targetNameOf(method, params),
  };
}

export function outcomeAttributes(outcome: Outcome, kind: SpanKind): Attributes {
  if ("result" in outcome) return outcome.result.isError === true ? { "error.type": "tool_error" } : {};
  const { code } = outcome.error;
  const hasFailed = kind === "client" || !CALLERS_FAULTS.includes(code);
  return { "rpc.response.status_code": String(code), "error.type": hasFailed ? String(code) : undefined };
}

/** For a step that threw. A server's `Refusal` is its answer. */
export function errorAttributes(error: unknown, kind: SpanKind): Attributes {
  if (error instanceof Refusal && kind !== "client") return outcomeAttributes(error, kind);
  return { "error.type": error instanceof PosternError ? String(error.code) : "_OTHER" };
}
