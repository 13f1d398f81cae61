import type { ComponentChildren, VNode } from "preact";
import { describeLag } from "../../../api/audit-text.ts";
import type { AuditExportStatus } from "../../../api/types.ts";
import { fromNow, revealed } from "../../format.ts";
import { Notice } from "../../ui/notice.tsx";

/** How far the collector of `export.audit` is behind. */
export function ExportLag({
  status,
  action,
}: {
  status: AuditExportStatus;
  action?: ComponentChildren;
}): VNode {
  const { error, deliveredAt, retryAt } = status;
  return (
    <Notice tone={error === null ? "info" : "bad"} action={action}>
      <strong>Audit export</strong>: {revealed(describeLag(status))}
      {deliveredAt && ` Last delivery ${fromNow(deliveredAt)}.`}
      {retryAt && ` Next attempt ${fromNow(retryAt)}.`}
    </Notice>
  );
}
