import { HEADROOM, type Lease, PATIENCE_MS } from "../../platform/memory.ts";
import { eraOf } from "../../protocol/bridge/eras.ts";
import { withoutResponse } from "../../protocol/bridge/url-elicitation.ts";
import { parsePayloads } from "../../protocol/decode.ts";
import type { JsonObject } from "../../protocol/json.ts";
import type { Outcome } from "../../protocol/jsonrpc.ts";
import { maskedJson } from "../../upstream/credentials/index.ts";
import { unmasked } from "../../upstream/credentials/mask.ts";
import { needsState, throwAfterCall, UpstreamError } from "../../upstream/errors.ts";
import type { UpstreamEndpoint } from "../../upstream/http.ts";
import { transportOf } from "../../upstream/transports.ts";
import { deliverInSpan } from "../traces/upstream-span.ts";
import { CONNECT_REQUEST } from "./account-link.ts";
import type { Channel, OutboundCall, UnsignalledCall } from "./channel.ts";
import { Deadline } from "./deadline.ts";
import { endpointFor, plainEndpointFor } from "./endpoint.ts";
import { confirm, type Invocation } from "./invocation.ts";
import { MessageRelay } from "./message-relay.ts";
import type { Tool } from "./tools.ts";

/** A plain call has only `tool`. The others are for the requests about its task. */
export interface SendOptions {
  tool?: Tool;
  method?: string;
  /** One that several requests share, and that its maker clears. */
  deadline?: Deadline;
  /** Takes the request upstream, in place of the session or the transport. */
  via?(outbound: OutboundCall): Promise<Outcome>;
}

/** Starts the time that a call's upstream has. */
export function deadlineOf({ channel, target }: Invocation): Deadline {
  const timeOut = (): void => channel.cancel(new DOMException("The upstream timed out", "TimeoutError"));
  return new Deadline(channel.timers, target.upstream.timeoutSeconds * 1000, timeOut);
}

/** Makes the one upstream request, within its timeout and for as long as the client waits. */
export async function send(
  invocation: Invocation,
  params: JsonObject,
  options: SendOptions,
): Promise<Outcome> {
  const { access, call, channel, delivery } = invocation;
  const { upstream } = invocation.target;
  const era = eraOf(upstream.protocol);
  // A closed connection cancels nothing at an upstream with sessions. It has to be told.
  if (era.hasSessions) channel.watchClient();

  const beforeSend = (): void | Promise<void> => confirm(invocation);
  // Not even a token endpoint or a handshake hears of a call that has lost its authority.
  const confirming = beforeSend();
  if (confirming) await confirming;
  const endpoint = plainEndpointFor(access, upstream) ?? (await endpointFor(access, upstream, beforeSend));
  const probing = channel.onSend();
  if (probing) await probing;

  const { memory } = channel;
  memory.patienceMs = PATIENCE_MS.answer;
  if (invocation.policies?.readsAnswer) memory.headroom = HEADROOM.parsed;

  const deadline = options.deadline ?? deadlineOf(invocation);
  const relay = new MessageRelay(invocation, deadline);
  const outbound: UnsignalledCall = {
    access,
    upstream,
    endpoint,
    method: options.method ?? call.method,
    params: endpoint.account === undefined ? params : withoutResponse(params, CONNECT_REQUEST),
    mirrors: options.tool?.upstreamMirrors,
    plan: options.tool?.plan,
    client: call.client,
    memory,
    cancellation: channel,
    defer: (work) => access.execution.waitUntil(work),
    beforeSend,
    onStream: () => channel.keepAlive(),
    onMessage: (message) => relay.receive(message),
  };
  if (delivery) delivery.begun = true;
  let outcome: Outcome;
  try {
    outcome = await (call.span
      ? deliverInSpan(call.span, outbound, (continued) => deliver(continued, channel, options))
      : deliver(outbound, channel, options));
  } finally {
    if (!options.deadline) deadline.clear();
    relay.close();
  }

  if (delivery) delivery.answered = true;
  if ("outage" in outcome) invocation.outage = outcome.outage;
  if (call.client.era.needsSession(outcome)) throw needsState("the upstream needs input from the client");
  if ("error" in outcome && era.framingErrors.includes(outcome.error.code)) {
    throw new UpstreamError("status", `the upstream refused the gateway's request (${outcome.error.code})`);
  }
  return withoutCredential(outcome, endpoint, memory);
}

/** Hands a request to its session or transport, with an `AbortSignal` only if the channel cannot do without. */
function deliver(outbound: UnsignalledCall, channel: Channel, { via }: SendOptions): Promise<Outcome> {
  const transport = transportOf(outbound.upstream);
  const unsignalled = via ? undefined : channel.unlessCancelled?.(() => transport.call(outbound));
  if (unsignalled) return unsignalled;

  const { signal, memory, session } = channel;
  memory.signal = signal;
  const signalled = { ...outbound, signal };
  if (via) return via(signalled);
  return session ? session.send(signalled) : transport.call(signalled);
}

/** Upstreams quote a credential when they complain of it. A successful result is theirs to fill. */
function withoutCredential(
  outcome: Outcome,
  { mask }: UpstreamEndpoint,
  memory: Lease,
): Outcome | Promise<Outcome> {
  if (mask === unmasked) return outcome;
  if ("error" in outcome) return maskedJson(outcome, mask);
  if (outcome.result.isError !== true) return outcome;
  return parsePayloads(outcome, memory).then((whole) => maskedJson(whole, mask), throwAfterCall);
}
