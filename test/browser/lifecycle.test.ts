import { expect, test } from "vitest";
import { createTenant } from "../support/harness.ts";
import { openConsole } from "./browser.ts";

test("keys are rotated on the Tokens page, and revoking them shows each token as revoked", async () => {
  const tenant = await createTenant({});
  await tenant.token();
  const { page, press, sees, look } = await openConsole(`${tenant.name}/tokens`);
  await press("Rotate keys");
  await page.getByLabel("Revoke the old keys").check();
  await look("rotate-keys");
  await press("Rotate");
  await sees("revoked the old ones");
  await page.getByRole("cell", { name: "Revoked" }).waitFor();
});

test("a tenant is deleted once its name is typed", async () => {
  const [tenant] = await Promise.all([createTenant({}), createTenant({})]);
  const { page, press, sees, button, look } = await openConsole("");
  await page.getByRole("table").waitFor();
  // Only a long list has a search box, and other tests add to this one.
  for (const box of await page.getByLabel("Search tenants").all()) await box.fill(tenant.name);
  await press(`Delete ${tenant.name}`);
  expect(await button("Delete").isDisabled()).toBe(true);
  await page.getByLabel("Type the tenant's name").fill(tenant.name);
  await look("delete-tenant");
  await press("Delete");
  await sees(`Deleted ${tenant.name}`);
  expect((await tenant.api("GET", "")).status).toBe(404);
});
