import { createTenant, isDeleting } from "../store/tenants.ts";
import { notFound } from "./problem.ts";
import type { ApiContext } from "./router.ts";

/** Creates the tenant unless it exists. The answer then says so, since a misspelt name makes a tenant too. */
export async function ensureTenant(c: ApiContext, tenant: string): Promise<void> {
  // A tenant's own admin creates none: theirs exists, or has been deleted since they were let in.
  if (c.var.admin.tenant !== undefined) {
    if ((await isDeleting(c.var.db, tenant)) !== false) throw notFound("tenant", tenant);
    return;
  }
  if (await createTenant(c.var.db, c.env.POSTERN_KEYRING, tenant)) c.header("Postern-Created-Tenant", tenant);
}
