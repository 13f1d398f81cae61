import { UpstreamError } from "./errors.ts";
import { send, type UpstreamEndpoint } from "./http.ts";
import { connect } from "./mcp/handshake.ts";
import { type Challenge, challengeOf } from "./oauth/challenge.ts";

import { urlBelow } from "./openapi/urls.ts";

const PATIENCE_MS = 15_000;

/**
 * Finds out whether an upstream takes an endpoint's credentials, with requests that change nothing. Gives the
 * challenge with which it refuses them, if it does. Throws an `UpstreamError` if it gives no answer.
 */
export function probe(
  endpoint: UpstreamEndpoint,
  { protocol, openapi }: { protocol: string; openapi?: string },
  path?: string,
): Promise<Challenge | undefined> {
  return openapi === undefined ? probeMcp(endpoint, protocol) : probeRest(endpoint, path);
}

/** An API's base may be forbidden to everyone, so without a path to try only a 401 counts. */
async function probeRest(endpoint: UpstreamEndpoint, path?: string): Promise<Challenge | undefined> {
  const url = path === undefined ? endpoint.url : urlBelow(endpoint.url, path).href;
  const response = await send(
    { ...endpoint, url },
    { method: "GET", headers: {}, signal: AbortSignal.timeout(PATIENCE_MS) },
  ).catch((error) => {
    const hasAnswered = error instanceof UpstreamError && (error.code === "status" || error.status === 429);
    if (path === undefined && hasAnswered) return undefined;
    throw error;
  });
  if (response === undefined) return undefined;
  await response.body?.cancel();
  const { status, ok } = response;
  if (status === 401 || (status === 403 && path !== undefined)) return challengeOf(response);
  if (status >= 500 || (!ok && path !== undefined))
    throw new UpstreamError("status", `the upstream answered HTTP ${status}`, { status });
  return undefined;
}

async function probeMcp(endpoint: UpstreamEndpoint, protocol: string): Promise<Challenge | undefined> {
  let refusal: Response | undefined;
  const fetch: UpstreamEndpoint["fetch"] = async (url, init) => {
    const response = await endpoint.fetch(url, init);
    if (init.method === "POST" && [401, 403].includes(response.status)) refusal = response;
    return response;
  };
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    const { session } = await connect({ ...endpoint, fetch }, protocol, { signal, capabilities: {} });
    // Many servers let anyone make the handshake.
    await session.request("tools/list", {}, { signal }).finally(() => session.close());
    return undefined;
  } catch (error) {
    if (!(error instanceof UpstreamError)) throw error;
    if (refusal !== undefined && error.code === "unauthorized") return challengeOf(refusal);
    // A 2026 server without tools.
    if (error.refusal && error.status === 404) return undefined;
    throw error;
  }
}
