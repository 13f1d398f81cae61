import type { Sandbox } from "../contracts/sandbox.ts";
import type { Fallback } from "../contracts/snapshot.ts";
import type { UpstreamObjects } from "../people/accounts/address.ts";
import type { ApprovalObjects } from "../people/approvals/approvals.ts";
import type { People } from "../people/person/address.ts";
import type { RefusalBindings } from "../refusals/report.ts";
import type { ConnectorBindings } from "../upstream/connector/object.ts";
import type { PolicyBindings } from "./call/policies/targeted-call.ts";
import type { SessionBindings } from "./sessions/objects.ts";

/** The edge Worker's bindings, as wrangler.toml declares them. */
export interface Env extends ConnectorBindings, PolicyBindings, RefusalBindings, SessionBindings {
  SNAPSHOTS: KVNamespace;
  SNAPSHOT_FALLBACK: Fallback;
  CONTROL: Fetcher;
  SANDBOX: Sandbox & Pick<Fetcher, "fetch">;
  HUBS: DurableObjectNamespace;
  PEOPLE: People;
  APPROVALS: ApprovalObjects;
  UPSTREAM_ACCOUNTS: UpstreamObjects;
  POSTERN_KEYRING: string;
  POSTERN_CLIENT_CERTIFICATES?: string;
  /** "true" only under the local launcher. */
  POSTERN_LOCAL?: string;
}

export function isLocal(env: Pick<Env, "POSTERN_LOCAL">): boolean {
  return env.POSTERN_LOCAL === "true";
}
