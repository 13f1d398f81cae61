import * as z from "zod";
import type { ObjectBindings } from "../../objects.ts";
import type { Database } from "../../store/database.ts";
import { readBacklog } from "./outbox.ts";

export const exportStatusSchema = z
  .object({
    waiting: z.int().describe("How many records the collector has yet to take."),
    lagSeconds: z.int().describe("How long the oldest of them has waited."),
    deliveredAt: z.iso.datetime().nullable().describe("When the collector last took a batch."),
    error: z.string().nullable().describe("Why the last attempt failed, if it did."),
    retryAt: z.iso.datetime().nullable(),
  })
  .meta({ id: "AuditExportStatus", description: "How far `export.audit` is behind." });

/** Undefined if the tenant has no export. */
export async function exportStatus(
  db: Database,
  relays: ObjectBindings["AUDIT_RELAYS"],
  tenant: string,
): Promise<z.output<typeof exportStatusSchema> | undefined> {
  const stored = await readBacklog(db, tenant);
  if (!stored) return undefined;
  const { unsent, deliveredAt, error, retryAt } = await relays.getByName(tenant).exportProgress();
  const unsentSeconds = unsent.since === undefined ? 0 : Math.round((Date.now() - unsent.since) / 1000);
  return {
    waiting: stored.waiting + unsent.count,
    lagSeconds: Math.max(stored.lagSeconds, unsentSeconds),
    deliveredAt: timeOf(deliveredAt),
    error: error ?? null,
    retryAt: timeOf(retryAt),
  };
}

function timeOf(time: number | undefined): string | null {
  return time === undefined ? null : new Date(time).toISOString();
}
