import type { Attributes, Span } from "../../platform/span.ts";
import { isObject } from "../../protocol/json.ts";
import type { Outcome } from "../../protocol/jsonrpc.ts";
import { traceparentOf } from "../../protocol/trace-context.ts";
import { isConnectorUrl, parseConnectorUrl } from "../../upstream/connector/address.ts";
import type { UnsignalledCall } from "../call/channel.ts";
import { errorAttributes, outcomeAttributes, requestAttributes, spanNameOf } from "./attributes.ts";

/** Has `deliver` take a request upstream within a span of its own, which the upstream is told to continue. */
export async function deliverInSpan(
  parent: Span,
  outbound: UnsignalledCall,
  deliver: (outbound: UnsignalledCall) => Promise<Outcome>,
): Promise<Outcome> {
  const span = clientSpan(parent, outbound);
  try {
    const outcome = await deliver(continuing(span, outbound));
    span.end(outcomeAttributes(outcome, "client"));
    return outcome;
  } catch (error) {
    span.end(errorAttributes(error, "client"));
    throw error;
  }
}

/** A REST API's span follows the conventions for HTTP, but has the path's template in place of the URL. */
function clientSpan(parent: Span, { upstream, method, params, plan }: UnsignalledCall): Span {
  const peer = { "postern.upstream": upstream.name, ...addressOf(upstream.url) };
  if (plan) {
    const request = { "http.request.method": plan.method, "url.template": plan.path };
    return parent.child(`${plan.method} ${plan.path}`, "client", { ...request, ...peer });
  }
  // A task's answer to its upstream has no method.
  if (!method) return parent.child("response", "client", peer);
  const request = { ...requestAttributes(method, params), "mcp.protocol.version": upstream.protocol };
  return parent.child(spanNameOf(method, params), "client", { ...request, ...peer });
}

/** A URL's path and query are left out, since some upstreams take their key there. */
function addressOf(url: string): Attributes {
  if (isConnectorUrl(url)) return { "postern.connector": parseConnectorUrl(url).connector };
  const { hostname, port, protocol } = new URL(url);
  return { "server.address": hostname, "server.port": Number(port) || (protocol === "https:" ? 443 : 80) };
}

/** Replaces the caller's trace context in both places. A `tracestate` goes only with the trace that it came with. */
function continuing({ context }: Span, outbound: UnsignalledCall): UnsignalledCall {
  const { params, endpoint } = outbound;
  const traceparent = traceparentOf(context);
  const tracestate = context.state;
  const { tracestate: _, ...headers } = endpoint.headers;
  return {
    ...outbound,
    params: { ...params, _meta: { ...(isObject(params._meta) && params._meta), traceparent, tracestate } },
    endpoint: { ...endpoint, headers: { ...headers, traceparent, ...(tracestate && { tracestate }) } },
  };
}
