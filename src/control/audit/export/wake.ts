import { logFailure, messageOf } from "../../../platform/log.ts";
import type { ObjectBindings } from "../../objects.ts";
import type { Database, Statement } from "../../store/database.ts";

/* Whoever stores a record tells the tenant's `AuditRelay`, which therefore never has to poll. */

type Relays = Pick<ObjectBindings, "AUDIT_RELAYS">;

/** Leaves most of an invocation's 1,000 operations to the rest of the cron tick. */
const TENANTS_PER_SWEEP = 100;

/** Gives `{ tenant }` for each of these that has an export. */
export function exportingAmong(db: Database, tenants: string[]): Statement {
  return db`select tenant from audit_exports where tenant = any (${[...new Set(tenants)]}::text[])`;
}

/** Never throws: the records are safe in the outbox, where `resumeExports` finds them. */
export async function wakeExports(env: Relays, rows: Record<string, string>[]): Promise<void> {
  await Promise.all(
    rows.map(({ tenant = "" }) =>
      attempt(tenant, () => env.AUDIT_RELAYS.getByName(tenant).wakeExport(tenant)),
    ),
  );
}

/** For after an admin's write, which is a record, and may have changed the export or its secrets. Never throws. */
export function reloadExport(db: Database, env: Relays, tenant: string): Promise<void> {
  return attempt(tenant, async () => {
    const exporting = await exportingAmong(db, [tenant]);
    await env.AUDIT_RELAYS.getByName(tenant).reloadExport(tenant, exporting.length > 0);
  });
}

/** Restarts the exports that have records waiting, in case whoever stored them died before saying so. Never throws. */
export function resumeExports(db: Database, env: Relays): Promise<void> {
  return attempt(undefined, async () => {
    const behind = await db`
      select tenant from audit_exports where exists (select from audit_outbox where tenant = audit_exports.tenant)
      order by random() limit ${TENANTS_PER_SWEEP}`;
    await Promise.all(
      behind.map(({ tenant }) =>
        attempt(tenant, () => env.AUDIT_RELAYS.getByName(tenant).reloadExport(tenant, true)),
      ),
    );
  });
}

async function attempt(tenant: string | undefined, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    logFailure("audit.export_unannounced", { tenant, error: messageOf(error) });
  }
}
