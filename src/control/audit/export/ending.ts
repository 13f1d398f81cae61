import type { TenantDocument } from "../../config/document.ts";
import type { TenantConfig } from "../../config/schema.ts";
import { type Change, recordChange } from "../../store/changes.ts";
import type { Database, Statement } from "../../store/database.ts";
import { auditEntries, type Entry } from "../entries.ts";

/* A collector is told who took the export away from it, so that an admin cannot do that unseen. */

const ACTION = "export.end";

function urlIn(document: TenantDocument): string | undefined {
  return (document as Partial<TenantConfig>).export?.audit?.url;
}

/** A change of its own, if an edit removes `export.audit` or gives it another URL. */
export function recordExportEnd(
  db: Database,
  { tenant, actor }: Change,
  before: TenantDocument,
  after: TenantDocument,
): Statement[] {
  if (urlIn(before) === undefined || urlIn(before) === urlIn(after)) return [];
  return [recordChange(db, crypto.randomUUID(), { tenant, actor, action: ACTION, publishes: false })];
}

/** The latest such change. A tenant that is being deleted may have none. */
export async function readExportEnd(db: Database, tenant: string): Promise<Entry | undefined> {
  return (await auditEntries(db, tenant, { kind: "change", action: ACTION, limit: 1 })).items[0];
}
