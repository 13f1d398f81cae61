/**
 * How a call ended.
 *
 * - `ok`: the upstream answered with a result.
 * - `input-required`: the upstream asked the caller for more; the retry is another call.
 * - `task`: the caller was given a task; its end is another record.
 * - `held`: the call waits for a person's approval; the retry is another call.
 * - `error`: the upstream answered with `isError` or a JSON-RPC error.
 * - `failed`: the upstream was down, timed out or sent something malformed.
 * - `invalid`: the arguments did not fit the schema.
 * - `unknown`: no such object, or one that is hidden from the caller.
 * - `denied`: a policy refused the call or its answer, or failed closed.
 * - `limited`: a rate limit refused the call.
 * - `cancelled`: the caller went away.
 */
export const OUTCOMES = [
  "ok",
  "input-required",
  "task",
  "held",
  "error",
  "failed",
  "invalid",
  "unknown",
  "denied",
  "limited",
  "cancelled",
] as const;
export type CallOutcome = (typeof OUTCOMES)[number];

/** What one policy did to a call or, if it only observes, would have done. */
export interface PolicyEffect {
  /** The policy's position in its server's list, from 0. */
  index: number;
  use: string;
  effect: "denied" | "modified" | "failed" | "held" | "approved";
  enforced: boolean;
  reason?: string;
}

/** An audited call, as the edge Worker sends it to the control Worker over the audit queue. */
export interface CallRecord {
  /** A UUID. A queue may deliver a message twice; this makes it one row. */
  id: string;
  requestId: string;
  /** When the call began, in milliseconds since the epoch. */
  at: number;
  durationMs: number;
  tenant: string;
  server: string;
  revision: number;
  subject: string;
  /** The id of Postern's token or sign-in, or an issuer's `jti`. An earlier edge Worker sends none of these five. */
  tokenId?: string;
  teams?: string[];
  /** The name that the client gives itself, or else its `User-Agent`. */
  client?: string;
  ip?: string;
  traceId?: string;
  method: string;
  /** Empty if the outcome is `unknown`. */
  upstream: string;
  /** The upstream's own name or URI. */
  name: string;
  outcome: CallOutcome;
  policies: PolicyEffect[];
  /** JSON text, so that no digit is lost. */
  arguments?: string;
  /** Something was cut or left out to fit the record into a queue message. */
  truncated: boolean;
}
