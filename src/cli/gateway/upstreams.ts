import type { ShownUpstream } from "../../api/types.ts";
import { count, table } from "../terminal.ts";

type Checked = Pick<ShownUpstream, "name" | "status">;

export function isHealthy({ status }: Checked): boolean {
  return status.state === "up" && !status.withheld;
}

export function describeHealth(upstreams: Checked[]): string {
  const healthy = upstreams.filter(isHealthy);
  const objects = healthy.reduce((sum, { status }) => sum + status.objects.active, 0);
  return `Upstreams up: ${healthy.length} of ${upstreams.length}, offering ${count(objects, "object")}.`;
}

export function upstreamTable(upstreams: Checked[]): string[] {
  const rows = upstreams.map(({ name, status: { state, protocol, objects, error, failedCall } }) => [
    name,
    state,
    protocol ?? "-",
    objects.active,
    objects.pending,
    objects.invalid,
    error ?? (failedCall ? `A call failed at ${failedCall.at}: ${failedCall.error}` : ""),
  ]);
  return table(["UPSTREAM", "STATE", "PROTOCOL", "ACTIVE", "PENDING", "INVALID", "ERROR"], rows);
}
