import type { TenantValue } from "../../contracts/snapshot.ts";
import type { TenantConfig } from "../config/schema.ts";
import { fixesValues } from "./shaping.ts";

/**
 * The lowest snapshot format in which a tenant is served safely. An edge Worker that reads only format 1 would
 * leave out an upstream's `headers`, send MCP to a REST API, and let a caller choose an argument that has a fixed value.
 * It would also serve a blocked subject, hide the document's teams from policies, and read the wrong audience.
 * One that reads only format 2 would refuse what earlier keys signed, and accept the task ids of revoked ones.
 */
export function formatFor(
  { upstreams, servers }: TenantConfig,
  { blocked, teams, issuers, keys }: TenantValue,
): number {
  if (keys.previous) return 3;
  const overrides = Object.values(servers)
    .flatMap(({ expose }) => Object.values(expose))
    .flatMap((exposure) => (exposure === "all" ? [] : Object.values(exposure.overrides)));
  const usesUpstreamSettings = Object.values(upstreams).some(({ headers, openapi }) => headers || openapi);
  const usesPeople = blocked || teams || issuers.some(({ claims }) => claims.audience);
  return usesUpstreamSettings || usesPeople || overrides.some(fixesValues) ? 2 : 1;
}
