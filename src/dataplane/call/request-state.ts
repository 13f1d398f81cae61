import { hashOf } from "../../platform/hash.ts";
import type { JsonObject } from "../../protocol/json.ts";
import { INVALID_PARAMS, Refusal, type Success } from "../../protocol/jsonrpc.ts";
import { claimOf, isSigned, sign } from "../admission/signing.ts";
import type { Invocation } from "./invocation.ts";

/*
 * An upstream that sees one shared credential cannot tell whose state it is given back. So the state
 * travels as EXPIRY.SIGNATURE.STATE, signed for one caller and one target.
 */

/** Long enough for a person to fill in a form or sign in somewhere. */
const LIFETIME_MS = 60 * 60 * 1000;
const ENVELOPE = /^([1-9]\d{0,14})\.([\w-]+)\./;

/** Goes before the state of an approved call. Its id lets one more round of that call through. */
const ROUND = /^approved:[\da-f-]{36}:/;

export function withRound(success: Success): Success {
  const { requestState: state } = success.result;
  const requestState = `approved:${crypto.randomUUID()}:${typeof state === "string" ? state : ""}`;
  return { ...success, result: { ...success.result, requestState } };
}

/** Covers the upstream's state too: without that, the next round would start the call afresh. */
export async function roundOf({ requestState }: JsonObject): Promise<string | undefined> {
  return typeof requestState === "string" && ROUND.test(requestState) ? hashOf(requestState) : undefined;
}

function stateClaim({ access, call, target }: Invocation, expiresAt: number, state: string): string {
  const subject = [call.method, target.upstream.name, target.original];
  return claimOf(access, "request-state", ...subject, expiresAt, state);
}

export async function wrapState(invocation: Invocation, success: Success): Promise<Success> {
  const { resultType, requestState: state } = success.result;
  if (resultType !== "input_required" || typeof state !== "string") return success;
  const expiresAt = Date.now() + LIFETIME_MS;
  const signature = await sign(invocation.access, stateClaim(invocation, expiresAt, state));
  const requestState = `${expiresAt}.${signature}.${state}`;
  return { ...success, result: { ...success.result, requestState } };
}

export async function unwrapState(invocation: Invocation, params: JsonObject): Promise<JsonObject> {
  if (params.requestState === undefined || params.requestState === null) return params;

  const wrapped = typeof params.requestState === "string" ? params.requestState.replace(ROUND, "") : "";
  if (wrapped === "" && typeof params.requestState === "string" && ROUND.test(params.requestState))
    return { ...params, requestState: undefined };
  const [envelope, expiry, signature] = ENVELOPE.exec(wrapped) ?? [];
  const expiresAt = Number(expiry);
  const requestState = wrapped.slice(envelope?.length);
  const claim = stateClaim(invocation, expiresAt, requestState);
  if (!signature || !(await isSigned(invocation.access, claim, signature))) {
    throw new Refusal(
      INVALID_PARAMS,
      "Invalid requestState: it was not issued to this caller for this request",
    );
  }
  if (Date.now() >= expiresAt) throw new Refusal(INVALID_PARAMS, "Invalid requestState: it has expired");
  return { ...params, requestState };
}
