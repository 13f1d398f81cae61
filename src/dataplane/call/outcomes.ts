import { messageOf } from "../../platform/log.ts";
import type { Call } from "../../protocol/era.ts";
import { httpRefusal, INTERNAL_ERROR, type Outcome, Refusal } from "../../protocol/jsonrpc.ts";
import { AccountNeeded, CredentialError } from "../../upstream/credentials/index.ts";
import { ArgumentError, malformed, UpstreamError } from "../../upstream/errors.ts";
import type { Access } from "../admission/authorize.ts";
import { resourceUrl } from "../admission/identity/endpoint.ts";
import { refusalFor } from "../failures.ts";
import { accountLink } from "./account-link.ts";
import { Superseded } from "./invocation.ts";
import { ownResult } from "./own-result.ts";
import type { Denial } from "./policies/index.ts";
import type { Ending } from "./records/report.ts";

/* What the client is told, and what is recorded, when a call ends without an upstream's answer. */

const DENIED = 403;

/** How a call ended: for the records, and for the client. */
export interface Ended extends Ending {
  answer: Outcome | Refusal;
}

/** A model reads a tool's error and can act on it. It never sees a JSON-RPC error. */
export function toolError(access: Access, call: Call, text: string): Outcome {
  return ownResult(access, call, { content: [{ type: "text", text }], isError: true });
}

export function invalidArguments(access: Access, call: Call, problem: string): Ended {
  return { outcome: "invalid", answer: toolError(access, call, `Invalid arguments: ${problem}`) };
}

export function denied(access: Access, call: Call, { message, retryAfterSeconds }: Denial): Ended {
  if (retryAfterSeconds !== undefined) {
    return {
      outcome: "limited",
      answer: httpRefusal(429, message, { "retry-after": String(retryAfterSeconds) }),
    };
  }
  const answer =
    call.method === "tools/call" ? toolError(access, call, message) : new Refusal(DENIED, message);
  return { outcome: "denied", answer };
}

/** The ending for what was thrown on the way. */
export function interrupted(access: Access, call: Call, error: unknown): Ended {
  if (error instanceof Refusal) {
    return { outcome: error.status === 401 || error.status === 403 ? "denied" : "invalid", answer: error };
  }
  if (error instanceof Superseded) {
    return {
      outcome: "failed",
      reason: error.message,
      answer: httpRefusal(503, error.message, { "retry-after": "1" }),
    };
  }
  if (error instanceof ArgumentError) return invalidArguments(access, call, error.message);
  if (error instanceof AccountNeeded) return withoutAccount(access, call, error);
  if (error instanceof CredentialError) {
    const answer = failure(access, call, "the gateway has no usable credentials for the upstream");
    return { outcome: "failed", reason: error.message, error, answer };
  }
  // Only the unparsed payload of a large result can still turn out not to be JSON.
  if (error instanceof SyntaxError) return interrupted(access, call, malformed());
  if (!(error instanceof UpstreamError)) {
    return {
      outcome: "failed",
      reason: messageOf(error),
      answer: refusalFor(error, resourceUrl(access.endpoint)),
    };
  }
  const missing = error.asked && call.client.era.missingCapability(error.asked, call.client);
  if (missing) return { outcome: "invalid", answer: { error: missing } };
  return {
    outcome: error.code === "cancelled" ? "cancelled" : "failed",
    reason: error.cause ? `${error.message}: ${messageOf(error.cause)}` : error.message,
    error,
    answer: failure(access, call, error.message),
  };
}

function withoutAccount(access: Access, call: Call, error: AccountNeeded): Ended {
  if (!error.personal) {
    const cause = `${error.message}; an admin has to connect one`;
    return { outcome: "failed", reason: error.message, error, answer: failure(access, call, cause) };
  }
  const link = accountLink(access, call, error);
  if (typeof link !== "string") return { outcome: "input-required", answer: link };
  const answer =
    call.method === "tools/call"
      ? toolError(access, call, link)
      : { error: { code: INTERNAL_ERROR, message: link } };
  return { outcome: "input-required", answer };
}

export function failure(access: Access, call: Call, cause: string): Outcome {
  if (call.method === "tools/call") return toolError(access, call, `Tool execution failed: ${cause}`);
  return { error: { code: INTERNAL_ERROR, message: `Request failed: ${cause}` } };
}
