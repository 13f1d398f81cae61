import type { Destination } from "../../contracts/snapshot.ts";
import { destinationHeaders } from "../../keys/destination-headers.ts";
import { PosternError } from "../../platform/errors.ts";
import { messageOf } from "../../platform/log.ts";
import { backoff } from "../../platform/pause.ts";
import { fetchSmallJson, SMALL_JSON_TIMEOUT_MS, type SmallJsonAnswer } from "../../platform/small-json.ts";
import { isObject } from "../../protocol/json.ts";
import { limitedBy } from "../../upstream/errors.ts";
import { type Env, isLocal } from "../env.ts";
import { encodeRequest } from "./otlp.ts";

const ATTEMPTS = 3;

/** OTLP forbids a retry after any other status. */
const RETRYABLE = [429, 502, 503, 504];

/** The message holds nothing that the collector sent, since it may quote a header. */
class CollectorError extends PosternError {
  readonly code = "collector";
}

/** Posts one batch over OTLP/HTTP, and tries again while that can end before `deadline`. No redirect is followed. */
export async function postSpans(
  env: Env,
  tenant: string,
  destination: Destination,
  spans: string[],
  deadline: number,
): Promise<void> {
  const given = await destinationHeaders(env.POSTERN_KEYRING, tenant, destination);
  const request = {
    url: destination.url,
    local: isLocal(env),
    method: "POST" as const,
    headers: { ...Object.fromEntries(given), "content-type": "application/json" },
    body: encodeRequest(tenant, spans),
  };

  for (let attempt = 1; ; attempt++) {
    const answer = await fetchSmallJson(request).catch(messageOf);
    const isAnswered = typeof answer !== "string";
    if (isAnswered && answer.status < 300) return requireAllTaken(answer);

    const askedSeconds = isAnswered ? limitedBy(answer)?.retryAfterSeconds : undefined;
    const waitMs = askedSeconds === undefined ? backoff(attempt) : askedSeconds * 1000;
    const hasTime = attempt < ATTEMPTS && Date.now() + waitMs + SMALL_JSON_TIMEOUT_MS < deadline;
    if (!hasTime || (isAnswered && !RETRYABLE.includes(answer.status))) {
      throw new CollectorError(`The collector ${isAnswered ? `answered HTTP ${answer.status}` : answer}`);
    }
    await new Promise((resolve) => setTimeout(resolve, waitMs));
  }
}

function requireAllTaken({ json }: SmallJsonAnswer): void {
  const partial = isObject(json) ? json.partialSuccess : undefined;
  const rejected = isObject(partial) ? Number(partial.rejectedSpans) : 0;
  if (rejected > 0) throw new CollectorError(`The collector rejected ${rejected} of them`);
}
