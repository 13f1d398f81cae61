import { UpstreamError } from "../errors.ts";
import { isConnectorUrl, parseConnectorUrl } from "./address.ts";
import {
  type ConnectorBindings,
  encodeRoute,
  FAILURE_HEADER,
  objectName,
  RELAY_URL,
  ROUTE_HEADER,
} from "./object.ts";
import type { Route } from "./wire.ts";

/** Who sends the requests. */
export interface Sender extends Pick<Route, "subject" | "credential"> {
  tenant: string;
  /** That of the tenant's keys, in the sender's snapshot. */
  epoch?: number;
}

/** A `fetch` that reaches one entry of a connector, and the paths below it. */
export function connectorFetch(
  env: ConnectorBindings,
  upstreamUrl: string,
  { tenant, epoch = 0, ...sender }: Sender,
): (url: string, init: RequestInit) => Promise<Response> {
  const { connector, entry } = parseConnectorUrl(upstreamUrl);
  return async (url, init) => {
    const target = isConnectorUrl(url) ? parseConnectorUrl(url) : undefined;
    if (target?.connector !== connector || target.entry !== entry) {
      throw new UpstreamError("connector", "the request would leave the connector's entry");
    }
    const headers = new Headers(init.headers);
    headers.set(ROUTE_HEADER, encodeRoute({ entry, path: target.path, ...sender }));
    const object = env.CONNECTORS.getByName(objectName(tenant, connector));
    const response = await object.fetch(`${RELAY_URL}?${epoch}`, { ...init, headers, redirect: "manual" });
    if (response.headers.has(FAILURE_HEADER)) throw new UpstreamError("connector", await response.text());
    return response;
  };
}
