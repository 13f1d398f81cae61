import type { UpstreamObjects } from "../people/accounts/address.ts";
import type { ApprovalObjects } from "../people/approvals/approvals.ts";
import type { People } from "../people/person/address.ts";
import type { ConnectorBindings } from "../upstream/connector/object.ts";
import type { ObjectBindings } from "./objects.ts";
import type { DatabaseBindings } from "./store/database.ts";

/** The control Worker's bindings, secrets and variables. */
export interface Env extends ConnectorBindings, DatabaseBindings, ObjectBindings {
  SCHEDULER: ObjectBindings["SCHEDULER"];
  SNAPSHOTS: KVNamespace;
  PEOPLE: People;
  APPROVALS: ApprovalObjects;
  UPSTREAM_ACCOUNTS: UpstreamObjects;
  POLLS: Queue;
  /** The operator's bearer token. While it is unset, nobody is the operator. */
  POSTERN_ADMIN_TOKEN?: string;
  POSTERN_KEYRING: string;
  /** The edge Worker's public origin. */
  POSTERN_ORIGIN: string;
  /** How many days audited calls are kept. 30 if unset. */
  POSTERN_AUDIT_DAYS?: string;
  /** The mTLS bindings that the operator gives to tenants, as comma-separated `TENANT:BINDING` pairs. */
  POSTERN_CLIENT_CERTIFICATES?: string;
  /** "true" only under the local launcher. */
  POSTERN_LOCAL?: string;
  /** New at each start of the local launcher. */
  POSTERN_LOCAL_RUN?: string;
}
