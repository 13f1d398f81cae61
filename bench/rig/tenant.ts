import type { Gateway } from "./gateway.ts";
import type { MannerName } from "./upstream.ts";

const TEAM = "support";

export function serverOf(upstream: string, policies: object[] = [], to: string[] = [`team:${TEAM}`]): object {
  const grants = [{ to, access: { tools: [`${upstream}/search_*`] } }];
  return { expose: { [upstream]: "all" }, requiredScopes: { call: ["search"] }, grants, policies };
}

/** A document with an upstream and a server for each manner, both under its name. */
export function configOf(
  upstreamOrigin: string,
  manners: MannerName[],
): Record<"upstreams" | "servers", Record<string, object>> {
  return {
    upstreams: Object.fromEntries(manners.map((name) => [name, { url: `${upstreamOrigin}/${name}` }])),
    servers: Object.fromEntries(manners.map((name) => [name, serverOf(name)])),
  };
}

export function personOf(index: number): string {
  return `person-${index}@example.com`;
}

export function memberToken(gateway: Gateway, index = 0, tenant?: string): Promise<string> {
  return gateway.token({ subject: personOf(index), teams: [TEAM], scopes: ["search"] }, tenant);
}
