import type { Answering, Client, ClientEra } from "../era.ts";
import { isExactNumber, isObject, type JsonObject } from "../json.ts";
import { INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, type RpcError, type Success } from "../jsonrpc.ts";
import { RESOURCE_NOT_FOUND, URL_ELICITATION_REQUIRED } from "../rev2025/names.ts";
import { admit, checkMirrors } from "../rev2026/admit.ts";
import { MISSING_CAPABILITY, SERVER_INFO } from "../rev2026/names.ts";
import { VERSION_2026 } from "../versions.ts";
import { CAPABILITY_FOR } from "./input.ts";

const CACHEABLE = new Set([
  "server/discover",
  "tools/list",
  "prompts/list",
  "resources/list",
  "resources/templates/list",
  "resources/read",
]);

/** The codes that only the specification may give a meaning. */
const RESERVED = { lowest: -32099, highest: -32020 };

const STATUSES = new Map([
  [METHOD_NOT_FOUND, 404],
  [MISSING_CAPABILITY, 400],
]);

function result({ result: given, bulk }: Success, answering: Answering): Success {
  const typed = answering.upstreamVersion === VERSION_2026 && typeof given.resultType === "string";
  const _meta: JsonObject = isObject(given._meta) ? { ...given._meta } : {};
  _meta[SERVER_INFO] = answering.serverInfo;
  const result: JsonObject = { ...given, resultType: typed ? given.resultType : "complete", _meta };
  if (result.resultType === "complete" && CACHEABLE.has(answering.method)) {
    result.ttlMs = Math.max(0, Math.floor(doubleOf(given.ttlMs)));
    result.cacheScope = "private";
  } else if (given.cacheScope !== undefined) {
    result.cacheScope = "private";
  }
  return { result, bulk };
}

function doubleOf(value: unknown): number {
  const number = isExactNumber(value) ? Number(value.rawJSON) : value;
  return typeof number === "number" ? Math.min(number, Number.MAX_SAFE_INTEGER) : 0;
}

function upstreamError(error: RpcError, { method, upstreamVersion }: Answering): RpcError {
  if (error.code === RESOURCE_NOT_FOUND) {
    return { ...error, code: method === "resources/read" ? INVALID_PARAMS : INTERNAL_ERROR };
  }
  const reserved = error.code >= RESERVED.lowest && error.code <= RESERVED.highest;
  return reserved && upstreamVersion !== VERSION_2026 ? { ...error, code: INTERNAL_ERROR } : error;
}

function missingCapability(asked: string, { capabilities }: Client): RpcError | undefined {
  const needed = CAPABILITY_FOR.get(asked);
  if (needed === undefined || isObject(capabilities[needed])) return undefined;
  const message = `The request needs the client capability "${needed}"`;
  return { code: MISSING_CAPABILITY, message, data: { requiredCapabilities: { [needed]: {} } } };
}

export const client2026: ClientEra = {
  name: "2026",
  hasSessions: false,
  admit,
  checkMirrors,
  needsSession: (outcome) => "error" in outcome && outcome.error.code === URL_ELICITATION_REQUIRED,
  missingCapability,
  toolDefinition: (json) => json,
  result,
  readsPayloads: () => false,
  upstreamError,
  resourceNotFoundCode: INVALID_PARAMS,
  errorStatuses: STATUSES,
};
