import type { Lease } from "../../platform/memory.ts";
import { isInputRequired } from "../../protocol/bridge/input.ts";
import { parsePayloads } from "../../protocol/decode.ts";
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
export async function release(
  invocation: Invocation,
  given: Outcome,
  tool: Tool | undefined,
  upstreamVersion = invocation.target.upstream.protocol,
): Promise<Ended> {
  const { access, call, policies } = invocation;
  const { era } = call.client;
  const { memory } = invocation.channel;
  let released = policies?.readsAnswer ? await review(policies, given, memory).catch(throwAfterCall) : given;
  if ("deny" in released) return denied(access, call, released.deny);

  const answering = answeringOf(access, call, upstreamVersion, tool?.looseOutput);
  if ("result" in released && released.bulk && era.readsPayloads(released, answering)) {
    released = await parsePayloads(released, memory, RESHAPED_COPIES).catch(throwAfterCall);
  }
  const answer =
    "error" in released
      ? { error: era.upstreamError(released.error, answering) }
      : era.result(isInputRequired(released) ? await wrapState(invocation, released) : released, answering);
  return { outcome: outcomeOf(released), error: invocation.outage, answer };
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
