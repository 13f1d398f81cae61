import type { Lease } from "../../platform/memory.ts";
import { isInputRequired } from "../../protocol/bridge/input.ts";
import { parsePayloads } from "../../protocol/decode.ts";
import type { Answering } from "../../protocol/era.ts";
import { isRpcError, type Outcome } from "../../protocol/jsonrpc.ts";
import { malformed, throwAfterCall } from "../../upstream/errors.ts";
import type { Invocation } from "./invocation.ts";
import { denied, type Ended } from "./outcomes.ts";
import { answeringOf } from "./own-result.ts";
import type { CallPolicies, Denial } from "./policies/index.ts";
import { outcomeOf } from "./records/report.ts";
import { wrapState } from "./request-state.ts";
import type { Tool } from "./tools.ts";

/** A result that is only put into the client's era is held as parsed and as written again. */
const RESHAPED_COPIES = 2;

/** Takes an answer, in the form of `upstreamVersion`, through the post-call policies and into the client's era. */
export function release(
  invocation: Invocation,
  given: Outcome,
  tool: Tool | undefined,
  upstreamVersion = invocation.target.upstream.protocol,
): Ended | Promise<Ended> {
  const { access, call, channel, policies } = invocation;
  const answering = answeringOf(access, call, upstreamVersion, tool?.looseOutput);
  if (!policies?.readsAnswer) return translate(invocation, given, answering);
  return review(policies, given, channel.memory).then(
    (verdict) =>
      "deny" in verdict ? denied(access, call, verdict.deny) : translate(invocation, verdict, answering),
    throwAfterCall,
  );
}

function translate(invocation: Invocation, released: Outcome, answering: Answering): Ended | Promise<Ended> {
  const { era } = invocation.call.client;
  const ending = (answer: Outcome): Ended => ({
    outcome: outcomeOf(released),
    error: invocation.outage,
    answer,
  });
  if ("error" in released) return ending({ error: era.upstreamError(released.error, answering) });
  if (released.bulk && era.readsPayloads(released, answering)) {
    return parsePayloads(released, invocation.channel.memory, RESHAPED_COPIES).then(
      (whole) => translate(invocation, whole, answering),
      throwAfterCall,
    );
  }
  if (!isInputRequired(released)) return ending(era.result(released, answering));
  return wrapState(invocation, released).then((wrapped) => ending(era.result(wrapped, answering)));
}

async function review(
  policies: CallPolicies,
  given: Outcome,
  memory: Lease,
): Promise<Outcome | { deny: Denial }> {
  const verdict = await policies.after("error" in given ? given : await parsePayloads(given, memory), memory);
  if (!("error" in verdict)) return verdict;
  if (!isRpcError(verdict.error)) throw malformed();
  return { error: verdict.error };
}
