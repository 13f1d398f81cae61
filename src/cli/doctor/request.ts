import { MiB } from "../../platform/limits.ts";
import { readOrCancel } from "../../platform/read-bytes.ts";
import { eraOf } from "../../protocol/bridge/eras.ts";
import { isObject, type JsonObject } from "../../protocol/json.ts";
import { VERSION_2026 } from "../../protocol/versions.ts";
import { unreachable } from "../gateway/api.ts";
import { DEADLINE_MS } from "./finding.ts";

/** The answer to a request made as a client would make it. It may come from something other than Postern. */
export interface Answer {
  status: number;
  headers: Headers;
  /** Empty unless the body is a JSON object. */
  json: JsonObject;
}

/** More than the largest page of a list. */
const LARGEST_ANSWER = 128 * MiB;

export async function request(url: string, init: RequestInit = {}): Promise<Answer> {
  try {
    const response = await fetch(url, {
      ...init,
      redirect: "manual",
      signal: AbortSignal.timeout(DEADLINE_MS),
    });
    const body = await readOrCancel(response, LARGEST_ANSWER);
    return { status: response.status, headers: response.headers, json: objectIn(body?.text() ?? "") };
  } catch (error) {
    throw unreachable(new URL(url).origin, error);
  }
}

/** MCP 2026 has no handshake, so on either route this is one request, and opens no session. */
export function listTools(endpoint: string, token?: string): Promise<Answer> {
  const method = "tools/list";
  const { params, headers } = eraOf(VERSION_2026).frame({ method, params: {} }, VERSION_2026, {
    capabilities: {},
  });
  return request(endpoint, {
    method: "POST",
    headers: {
      ...headers,
      accept: "application/json",
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });
}

/** The status, and the message of a JSON-RPC error. */
export function describeAnswer({ status, json: { error } }: Answer): string {
  const message =
    isObject(error) && typeof error.message === "string" ? `: ${error.message.slice(0, 300)}` : ".";
  return `It answered ${status}${message}`;
}

function objectIn(text: string): JsonObject {
  try {
    const json: unknown = JSON.parse(text);
    return isObject(json) ? json : {};
  } catch {
    return {};
  }
}
