import { describeLag } from "../../api/audit-text.ts";
import type { TenantStatus } from "../../api/types.ts";
import type { Api } from "../gateway/api.ts";
import { attempt, type Finding, fault, ok, READ_CONTROL_LOG, warning } from "./finding.ts";

/** A working export is seconds behind, unless it is catching up. */
const MOST_LAG_SECONDS = 600;

/** Whether the collector of `export.audit` takes what it is sent. */
export function checkAuditExport(tenant: Api): Promise<Finding> {
  return attempt("audit export", READ_CONTROL_LOG, async () => {
    const { auditExport } = await tenant.send<TenantStatus>("GET");
    if (!auditExport) return ok("There is none.");
    const detail = `It has ${describeLag(auditExport)}`;
    if (auditExport.error !== null) {
      return fault(
        detail,
        "Check the collector, and the url and headers of `export.audit`. The records are kept.",
      );
    }
    return auditExport.lagSeconds > MOST_LAG_SECONDS
      ? warning(detail, "If the lag in `postern status` does not shrink, the collector is too slow.")
      : ok(detail);
  });
}
