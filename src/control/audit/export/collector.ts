import type { Destination } from "../../../contracts/snapshot.ts";
import { destinationHeaders } from "../../../keys/destination-headers.ts";
import { PosternError } from "../../../platform/errors.ts";
import { USER_AGENT } from "../../../platform/product.ts";
import { urlProblem } from "../../../platform/url-guard.ts";
import type { Env } from "../../env.ts";

const TIMEOUT_SECONDS = 20;

export type CollectorBindings = Pick<Env, "POSTERN_KEYRING" | "POSTERN_LOCAL">;

/** Its message is for admins. It quotes neither the URL nor the answer, either of which may hold a key. */
class CollectorError extends PosternError {
  readonly code = "collector";
}

/** Posts lines of JSON, in halves if the collector finds them too many. Throws unless it has taken them all. */
export async function postLines(
  env: CollectorBindings,
  tenant: string,
  destination: Destination,
  lines: string[],
): Promise<void> {
  const problem = urlProblem(destination.url, env.POSTERN_LOCAL === "true");
  if (problem) throw new CollectorError(`The collector's URL is refused: ${problem}`);
  const headers = await destinationHeaders(env.POSTERN_KEYRING, tenant, destination);
  headers.set("content-type", "application/x-ndjson");
  if (!headers.has("user-agent")) headers.set("user-agent", USER_AGENT);
  await postInParts(destination.url, headers, lines);
}

async function postInParts(url: string, headers: Headers, lines: string[]): Promise<void> {
  const { ok, status } = await post(url, headers, `${lines.join("\n")}\n`);
  if (ok) return;
  if (status !== 413 || lines.length === 1) {
    const redirect = status >= 300 && status < 400 ? ", a redirect, which is not followed" : "";
    throw new CollectorError(`The collector answered HTTP ${status}${redirect}`);
  }
  const half = Math.ceil(lines.length / 2);
  await postInParts(url, headers, lines.slice(0, half));
  await postInParts(url, headers, lines.slice(half));
}

async function post(url: string, headers: Headers, body: string): Promise<Response> {
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  try {
    const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal });
    await response.body?.cancel();
    return response;
  } catch {
    throw new CollectorError(
      signal.aborted
        ? `The collector did not answer within ${TIMEOUT_SECONDS} seconds`
        : "The collector cannot be reached",
    );
  }
}
