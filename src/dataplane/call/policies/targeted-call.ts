import type { CallRecord } from "../../../contracts/call-record.ts";
import type { CallReports } from "../../../contracts/scheduler.ts";
import type { Caller, ServerValue } from "../../../contracts/snapshot.ts";
import type { Namespace } from "../../../platform/objects.ts";
import type { Call, HeaderReader } from "../../../protocol/era.ts";
import type { Identity } from "../../admission/identity/identity.ts";

export interface PolicyBindings {
  POSTERN_KEYRING: string;
  RATE_LIMITER: Namespace<{ admit(calls: number, seconds: number): Promise<number> }>;
  AUDIT_QUEUE: Queue<CallRecord>;
  /** Without it, failed calls cause no poll. */
  SCHEDULER?: Namespace<CallReports>;
  CALL_ANALYTICS?: AnalyticsEngineDataset;
}

/** A call to one tool, prompt or resource, by a caller who is authorized for the server. */
export interface TargetedCall {
  env: PolicyBindings;
  context: Pick<ExecutionContext, "waitUntil">;
  /** Made by the first log line or record that needs it. */
  requestId?: string;
  /** Set if the same ending may be reported more than once, and should make one audit record. */
  recordId?: string;
  /** Milliseconds since the epoch. */
  startedAt: number;
  tenant: string;
  revision: number;
  server: ServerValue;
  caller: Caller;
  /** The caller's token and HTTP headers, for an audit record. */
  sender: { identity: Identity; headers: HeaderReader };
  /** The client's request. A stream's check of a URI has none. */
  request?: Call;
  method: string;
  /** Empty if the object is unknown or hidden. */
  upstream: string;
  /** The upstream's own name or URI; for an unknown or hidden object, what the caller asked for. */
  name: string;
}
