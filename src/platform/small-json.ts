import { PosternError } from "./errors.ts";
import { USER_AGENT } from "./product.ts";
import { readOrCancel } from "./read-bytes.ts";
import { urlProblem } from "./url-guard.ts";

export const SMALL_JSON_TIMEOUT_MS = 5000;
const MAX_KIB = 256;
const USUAL_HEADERS = { accept: "application/json", "user-agent": USER_AGENT };

export interface SmallJsonRequest {
  url: string;
  local: boolean;
  method?: "POST";
  headers?: Record<string, string>;
  body?: URLSearchParams | string;
  timeoutMs?: number;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface SmallJsonAnswer {
  status: number;
  headers: Headers;
  /** Undefined if the body is not JSON. */
  json: unknown;
}

/** The message is a predicate ("did not answer...") and holds nothing that the other side sent. */
export class SmallJsonError extends PosternError {
  readonly code = "fetch-failed";
}

/** One request to an endpoint that a tenant named: guarded, bounded in time and size, never redirected. */
export async function fetchSmallJson(request: SmallJsonRequest): Promise<SmallJsonAnswer> {
  const {
    url,
    local,
    method,
    headers,
    body,
    timeoutMs = SMALL_JSON_TIMEOUT_MS,
    fetch: send = fetch,
  } = request;
  const problem = urlProblem(url, local);
  if (problem !== undefined) throw new SmallJsonError(`has a URL that is refused (${problem})`);

  const signal = AbortSignal.timeout(timeoutMs);
  try {
    const init = { method, headers: { ...USUAL_HEADERS, ...headers }, body, signal };
    const response = await send(url, { ...init, redirect: "manual" });
    const bytes = await readOrCancel(response, MAX_KIB * 1024);
    if (bytes === undefined) throw new SmallJsonError(`answered with more than ${MAX_KIB} KiB`);
    return { status: response.status, headers: response.headers, json: parse(bytes.text()) };
  } catch (error) {
    if (error instanceof SmallJsonError) throw error;
    throw new SmallJsonError(
      signal.aborted ? `did not answer within ${timeoutMs / 1000} seconds` : "could not be reached",
    );
  }
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
