import { createTenant } from "../store/tenants.ts";
import type { ApiContext } from "./router.ts";

/** Creates the tenant unless it exists. The answer then says so, since a misspelt name makes a tenant too. */
export async function ensureTenant(c: ApiContext, tenant: string): Promise<void> {
  if (await createTenant(c.var.db, c.env.POSTERN_KEYRING, tenant)) c.header("Postern-Created-Tenant", tenant);
}
