import { USER_AGENT } from "../platform/product.ts";
import { connectionError, limitedBy, UpstreamError } from "./errors.ts";
import { sharedHeaders } from "./shared-headers.ts";

const MOST_REDIRECTS = 3;

/** Where an upstream is, and what every request to it carries. */
export interface UpstreamEndpoint {
  url: string;
  /** Names are in lower case. */
  headers: Record<string, string>;
  fetch(url: string, init: RequestInit): Promise<Response>;
  /** Masks the credential in text from the upstream. Use it before shortening, storing or logging that text. */
  mask(text: string): string;
  /** The id of the connected account whose token it sends, if it sends one. */
  account?: string;
}

/** A signal that is made only when it is read, since making one is costly. */
export interface LazySignal {
  readonly signal: AbortSignal;
}

export interface HttpRequest {
  method: "GET" | "POST" | "DELETE";
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal | undefined;
  /** Gives the signal for a redirect, if the request has none. */
  cancellation?: LazySignal;
}

/**
 * Sends one request. It follows only redirects that keep the method and the origin, and so the credential. An
 * answer that asks for patience is thrown.
 */
export async function send(endpoint: UpstreamEndpoint, request: HttpRequest): Promise<Response> {
  const { method, headers: own, body } = request;
  let { signal } = request;
  let url = endpoint.url;
  const kind = `${url} ${own["mcp-name"] ?? own["mcp-protocol-version"]}`;
  try {
    const headers = sharedHeaders(kind, { "user-agent": USER_AGENT, ...endpoint.headers, ...own });
    for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
      const response = await endpoint.fetch(url, { method, headers, body, signal, redirect: "manual" });
      const { status } = response;
      if (status < 300) return response;
      const limited = limitedBy(response);
      if (status >= 400 && !limited) return response;
      await response.body?.cancel();
      if (limited) throw limited;
      url = redirectTarget(response, url);
      signal ??= request.cancellation?.signal;
    }
  } catch (error) {
    throw connectionError(error, signal);
  }
  throw new UpstreamError("status", `the upstream redirected more than ${MOST_REDIRECTS} times`);
}

function redirectTarget({ status, headers }: Response, from: string): string {
  const location = headers.get("location");
  const target = location === null ? null : URL.parse(location, from);
  if ((status === 307 || status === 308) && target?.origin === new URL(from).origin) return target.href;
  const message = `the upstream redirected (HTTP ${status}); only 307 and 308 within its origin are followed`;
  throw new UpstreamError("status", message, { status });
}
