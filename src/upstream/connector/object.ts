import type { Namespace } from "../../platform/objects.ts";
import type { Hello, Route } from "./wire.ts";

/* How both Workers talk to a connector's Durable Object, which lives in the control Worker. */

export type OnlineCopy = Hello & { connectedAt: number };

export interface ConnectorStub {
  fetch(url: string, init: RequestInit): Promise<Response>;
  online(): Promise<OnlineCopy[]>;
  /** Drops each copy whose token no longer holds. Throws if Postgres cannot say. */
  checkTokens(): Promise<void>;
  /** Drops every copy, and deletes all that the object stores. */
  erase(): Promise<void>;
}

export interface ConnectorBindings {
  CONNECTORS: Namespace<ConnectorStub>;
}

export function objectName(tenant: string, connector: string): string {
  return `${tenant}/${connector}`;
}

/** Takes a connector's WebSocket upgrade, whose token the edge has verified. */
export const DIAL_URL = "https://connector/dial";

/** Takes a request to pass on, with its `Route` in a header and the epoch of the tenant's keys as the query. */
export const RELAY_URL = "https://connector/relay";
export const ROUTE_HEADER = "postern-route";

/** Marks an answer that is not the entry's own. Its body says what went wrong. */
export const FAILURE_HEADER = "postern-connector-failure";

export function encodeRoute(route: Route): string {
  return encodeURIComponent(JSON.stringify(route));
}

export function decodeRoute(header: string): Route {
  return JSON.parse(decodeURIComponent(header));
}
