import { type AuditFormat, auditText } from "../../../api/audit-text.ts";
import type { AuditEntry } from "../../../api/types.ts";
import { pagesOf } from "../../api/client.ts";

const TYPES = { csv: "text/csv", jsonl: "application/x-ndjson" };
const PAGE_SIZE = "1000";
/** The browser reads the file a moment after the click. */
const KEEP_MS = 60_000;

/** Saves every entry that the filters match. If any page fails, nothing is saved. */
export async function downloadAudit(
  tenant: { name: string; api: string },
  filters: Record<string, string>,
  format: AuditFormat,
): Promise<void> {
  // Without a byte order mark, Excel reads a CSV file in the system's own encoding.
  const parts: BlobPart[] = format === "csv" ? ["\uFEFF"] : [];
  const pages = pagesOf<AuditEntry>(`${tenant.api}/audit`, { ...filters, limit: PAGE_SIZE });
  // A browser can move blobs to disk, which it cannot do with strings.
  for await (const text of auditText(format, pages)) parts.push(new Blob([text]));

  const href = URL.createObjectURL(new Blob(parts, { type: TYPES[format] }));
  const download = `${tenant.name}-audit-${new Date().toISOString().slice(0, 10)}.${format}`;
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
}
