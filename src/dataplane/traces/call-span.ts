import { randomId, SAMPLED, Span } from "../../platform/span.ts";
import type { Call } from "../../protocol/era.ts";
import type { Outcome, RequestId } from "../../protocol/jsonrpc.ts";
import { contextInHeaders, parentOf } from "../../protocol/trace-context.ts";
import type { Access } from "../admission/authorize.ts";
import type { Target } from "../admission/view/index.ts";
import type { Channel } from "../call/channel.ts";
import type { CallPolicies } from "../call/policies/index.ts";
import { gatewayToolOf } from "../call/targets.ts";
import { errorAttributes, outcomeAttributes, requestAttributes, spanNameOf } from "./attributes.ts";
import { exportSpans } from "./exporter.ts";

type Answer<Given = Outcome | Promise<Outcome>> = (access: Access, call: Call, channel: Channel) => Given;

/**
 * Gives a call a span, in `call.span`, for as long as it is being answered. A tenant without traces pays one
 * test. A call that has a span already is a further round of its request, and stays in that.
 */
export function traced<Given extends Outcome | Promise<Outcome>>(
  answer: Answer<Given>,
): Answer<Given | Promise<Outcome>> {
  return (access, call, channel) => {
    const { traces } = access.view.server;
    if (!traces || call.span) return answer(access, call, channel);

    const span = serverSpan(access, call, channel, traces.sample);
    const { recording } = span;
    // Or the runtime may drop a call that its client has left, and the spans with it.
    if (recording) channel.watchClient();
    const answering = answerIn(span, answer, access, call, channel);
    return recording ? answering.finally(() => exportSpans(access, traces, recording)) : answering;
  };
}

/** The same for a call that `call_tool` or a script makes. It brings the span of the call that makes it. */
export function tracedInner(answer: Answer<Promise<Outcome>>): Answer<Promise<Outcome>> {
  return (access, call, channel) => {
    const span = call.span?.child(call.method, "internal", requestAttributes(call.method, call.params));
    return span ? answerIn(span, answer, access, call, channel) : answer(access, call, channel);
  };
}

/**
 * Says what a call turned out to be for, and has its policies traced. Only now is its span named for its target, so
 * that callers cannot make up span names. A URI that no catalog lists is left out, since it holds arguments.
 */
export function noteTarget(
  span: Span,
  { method, params }: Call,
  { upstream, object }: Target,
  policies?: CallPolicies,
): void {
  policies?.traceUnder(span);
  span.name = spanNameOf(method, params);
  span.set({
    "postern.upstream": upstream.name,
    "mcp.resource.uri": object?.kind === "resource" ? object.name : undefined,
  });
}

async function answerIn(
  span: Span,
  answer: Answer,
  access: Access,
  call: Call,
  channel: Channel,
): Promise<Outcome> {
  try {
    const outcome = await answer(access, { ...call, span }, channel);
    span.end(outcomeAttributes(outcome, span.kind));
    return outcome;
  } catch (error) {
    span.end(errorAttributes(error, span.kind));
    throw error;
  }
}

function serverSpan({ headers, view, identity }: Access, call: Call, channel: Channel, sample: number): Span {
  const { method, params, client } = call;
  const caller = parentOf(call, headers);
  const traceId = caller?.traceId ?? randomId(32);
  const isSampled = (!caller || (caller.flags & SAMPLED) !== 0) && isInSample(traceId, sample);
  // A trace that begins here has no parent span, but one that is not recorded still needs an id to pass on.
  const parent = caller ?? { traceId, spanId: isSampled ? "" : randomId(16), flags: isSampled ? SAMPLED : 0 };

  const attributes = {
    ...requestAttributes(method, params),
    "mcp.protocol.version": client.version,
    "jsonrpc.request.id": textOf(channel.id),
    "network.protocol.name": "http",
    "enduser.id": identity.caller.subject,
    "postern.server": view.server.name,
  };
  const name = gatewayToolOf(view, call) ? spanNameOf(method, params) : method;
  const span = new Span(name, "server", attributes, parent, isSampled ? [] : undefined);
  const transport = contextInHeaders(headers);
  if (transport?.spanId !== caller?.spanId) span.link = transport;
  return span;
}

/** Decided by the random end of the id, as OpenTelemetry's samplers do, so a trace has all its calls or none. */
export function isInSample(traceId: string, sample: number): boolean {
  return Number.parseInt(traceId.slice(-14, -1), 16) / 2 ** 52 >= 1 - sample;
}

function textOf(id: RequestId | undefined): string | undefined {
  return typeof id === "string" ? id : JSON.stringify(id);
}
