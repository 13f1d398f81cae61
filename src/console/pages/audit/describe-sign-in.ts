import type { AuditEntry } from "../../../api/types.ts";
import { revealed } from "../../format.ts";

const STEPS = {
  authorize: "Sign-in",
  token: "Token request",
  refresh: "Refresh",
  revoke: "Sign-out",
  connect: "Account connected",
  disconnect: "Account disconnected",
};

/** An audited sign-in in one line, with the cause if it failed. */
export function describeSignIn({ step, client, reason }: Extract<AuditEntry, { kind: "sign-in" }>): string {
  return revealed(`${STEPS[step]}${client ? ` (${client})` : ""}${reason ? `: ${reason}` : ""}`);
}
