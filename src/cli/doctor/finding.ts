import { Failure } from "../failure.ts";

/** What one check found. */
export interface Finding {
  check: string;
  state: "ok" | "warning" | "fault" | "skipped";
  detail: string;
  /** What to do about it, or what would let a skipped check run. */
  remedy?: string;
}

export type Outcome = Omit<Finding, "check">;

/** How long the gateway may take over one request. It allows for a Neon compute that has to wake. */
export const DEADLINE_MS = 10_000;

export const READ_CONTROL_LOG =
  "Read the control Worker's log: `npx wrangler tail NAME-control`, or the output of `postern dev`.";
export const READ_EDGE_LOG =
  "Read the edge Worker's log: `npx wrangler tail NAME`, or the output of `postern dev`.";

export const ok = (detail: string): Outcome => ({ state: "ok", detail });
export const warning = (detail: string, remedy: string): Outcome => ({ state: "warning", detail, remedy });
export const fault = (detail: string, remedy: string): Outcome => ({ state: "fault", detail, remedy });
export const skipped = (detail: string, remedy: string): Outcome => ({ state: "skipped", detail, remedy });

/** Runs one check. A request that fails is that check's fault, with this remedy, and the other checks go on. */
export async function attempt(check: string, remedy: string, run: () => Promise<Outcome>): Promise<Finding> {
  try {
    return { check, ...(await run()) };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { check, ...fault(error.message, remedy) };
  }
}
