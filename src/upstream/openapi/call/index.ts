import { USER_AGENT } from "../../../platform/product.ts";
import { isObject } from "../../../protocol/json.ts";
import type { Outcome } from "../../../protocol/jsonrpc.ts";
import { connectionError, UpstreamError } from "../../errors.ts";
import type { UpstreamCall } from "../../transport.ts";
import { headerKey } from "../header-key.ts";
import { buildRequest } from "./request.ts";
import { resultOf } from "./response.ts";

/** What a proxy answers for an API that is down. Any other status is the operation's own answer. */
const OUT_OF_SERVICE = new Set([502, 503, 504, 521, 522, 523, 530]);

/**
 * Makes a tool call as one HTTP request, by the tool's plan. A redirect is an answer like any other, since
 * following it could leave the API's base or repeat the call. Throws `ArgumentError` before anything is sent.
 */
export async function call(request: UpstreamCall): Promise<Outcome> {
  const { plan, params, endpoint, signal, memory } = request;
  if (!plan) throw new UpstreamError("unsupported", "a REST API has nothing but tools");
  const args = isObject(params.arguments) ? params.arguments : {};
  const { url, method, headers: own, body } = buildRequest(plan, args, endpoint.url);
  if (body) await memory?.take(body.length);

  // The plan may be older than the settings, and so have an argument for a header that they now set.
  const fixed = new Set(Object.keys(endpoint.headers).map(headerKey));
  const free = Object.entries(own).filter(([name]) => !fixed.has(headerKey(name)));
  const headers = { "user-agent": USER_AGENT, ...Object.fromEntries(free), ...endpoint.headers };

  await request.beforeSend?.();
  try {
    const response = await endpoint.fetch(url, { method, headers, body, signal, redirect: "manual" });
    const result = await resultOf(response, memory);
    const { status } = response;
    if (!OUT_OF_SERVICE.has(status)) return { result };
    return {
      result,
      outage: new UpstreamError("status", `the upstream answered HTTP ${status}`, { status }),
    };
  } catch (error) {
    throw connectionError(error, signal);
  }
}
