import { POSTERN_INFO } from "../../platform/product.ts";
import type { UpstreamEra } from "../era.ts";
import { withExtension } from "../extensions.ts";
import { isObject, type JsonObject } from "../json.ts";
import { encodeHeaderValue } from "./header-value.ts";
import { mirroredName, mirroredValue } from "./mirrors.ts";
import {
  CLIENT_CAPABILITIES,
  CLIENT_INFO,
  HEADER_MISMATCH,
  LOG_LEVEL,
  PROTOCOL_VERSION,
  TASKS,
  UNSUPPORTED_VERSION,
} from "./names.ts";

export const upstream2026: UpstreamEra = {
  hasSessions: false,
  framingErrors: [HEADER_MISMATCH, UNSUPPORTED_VERSION],

  frame({ method, params, mirrors = [], task }, version, client) {
    const headers: Record<string, string> = { "mcp-protocol-version": version, "mcp-method": method };
    const name = mirroredName(method, params);
    if (name !== undefined) headers["mcp-name"] = encodeHeaderValue(name);
    for (const mirror of mirrors) {
      const value = mirroredValue(mirror, params);
      if (value !== undefined) headers[mirror.header.toLowerCase()] = encodeHeaderValue(String(value));
    }
    const _meta: JsonObject = isObject(params._meta) ? { ...params._meta } : {};
    _meta[PROTOCOL_VERSION] = version;
    _meta[CLIENT_CAPABILITIES] = task ? withExtension(client.capabilities, TASKS, {}) : client.capabilities;
    _meta[CLIENT_INFO] = client.info ?? POSTERN_INFO;
    _meta[LOG_LEVEL] = client.logLevel;
    return { params: { ...params, _meta }, headers };
  },
};
