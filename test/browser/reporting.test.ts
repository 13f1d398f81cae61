import { readFile } from "node:fs/promises";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { startAuditCollector } from "../support/audit.ts";
import { createTenant } from "../support/harness.ts";
import { rpcError, startScriptedCatalog, tool } from "../support/scripted-catalog.ts";
import { openConsole } from "./browser.ts";
import { createCalcTenant, MATH } from "./calc.ts";
import { returnToTab } from "./network.ts";

const rowsOf = (page) => page.locator("tbody tr").allTextContents();

test("no upstream that is withheld whole counts as healthy, and each has its banner", async () => {
  const { url } = await startScriptedCatalog({ tools: [tool("sum")] });
  const pinned = Object.fromEntries([..."abcd"].map((name) => [name, { url, version: "9" }]));
  const tenant = await createTenant({
    upstreams: { ...pinned, held: { url, changes: "review" }, fine: { url } },
  });
  const { page, sees } = await openConsole(tenant.name);
  await sees("1 of 6");
  expect(await page.getByRole("link", { name: /^(Inspect|Review)$/ }).count()).toBe(5);
});

test("tokens are told apart by label, and Tokens and Usage catch up when their tab is chosen again", async () => {
  const { tenant } = await createCalcTenant({ policies: [{ use: "audit" }] });
  const { page, field, press, follow, sees, button } = await openConsole(`${tenant.name}/tokens`);
  await press("New token");
  await field("Subject").fill("alice");
  await field("Label").fill("laptop");
  await press("Issue token");
  await sees("Copy it now");
  await press("Close");
  await button("Revoke the token of alice (laptop)").waitFor();
  const caller = await tenant.caller("math", { teams: ["eng"], label: "CI" });
  await returnToTab(page);
  await button("Revoke the token of alice (CI)").waitFor();

  await follow("Usage");
  await sees("No audited calls");
  await caller.call("sum", { a: 1 });
  await expect.poll(async () => (await tenant.must("GET", "/usage")).total.calls).toBe(1);
  await returnToTab(page);
  await sees("calc/sum");
});

test("a write that makes no revision, or changes nothing, does not claim to be published", async () => {
  const { tenant, calc } = await createCalcTenant();
  const { field, sees, publish } = await openConsole(`${tenant.name}/upstreams/calc/settings`);
  await field("Seconds between polls").fill("900");
  await publish();
  await sees("there is no new revision");

  await field("Seconds between polls").fill("901");
  await tenant.must("PUT", "/upstreams/calc", { pollSeconds: 901, url: calc.url });
  await publish();
  await sees("Nothing changed");
});

test("replacing a key says whether the upstream works with it, and an echoed key is not shown", async () => {
  const calc = await startScriptedCatalog({ version: "1.0 for right-key-123" });
  calc.methods["tools/list"] = (request, http) =>
    http.headers.get("Authorization") === "Bearer right-key-123"
      ? { tools: [] }
      : rpcError(-1, "No", 401)(request);
  const tenant = await createTenant({});
  await tenant.must("PUT", "/secrets/key", { value: "first-key" });
  await tenant.must("PUT", "/upstreams/calc?wait=true", {
    url: calc.url,
    auth: { type: "bearer", secret: "key" },
  });
  const { field, press, follow, sees, look } = await openConsole(`${tenant.name}/secrets`);
  for (const [value, verdict] of [
    ["wrong-key", "refused the credentials"],
    ["right-key-123", "answers with this value"],
  ]) {
    await press("Replace key");
    await field("Value").fill(value);
    await press("Save secret");
    await sees(verdict);
    await look(value);
    await press("Close");
  }
  await follow("Upstreams");
  await follow("calc");
  await sees("1.0 for [credential]");
});

test("a name that two upstreams offer comes with its remedy", async () => {
  const { tenant, calc } = await createCalcTenant();
  await tenant.must("PUT", "/upstreams/twin?wait=true", { url: calc.url });
  await tenant.must("PUT", "/servers/math?wait=true", { ...MATH, expose: { calc: "all", twin: "all" } });
  const { page, follow, sees, publish } = await openConsole(`${tenant.name}/servers/math`);
  await sees("a prefix or a new name");
  await follow("Set a prefix or rename");
  const twin = page.getByRole("group", { name: "twin" });
  await twin.getByText("Prefix and overrides").click();
  await twin.getByLabel("Prefix").fill("twin_");
  await publish();
  expect(await page.getByText("collides").count()).toBe(0);
});

test("the audit log is filtered by admin, tool and time", async () => {
  const { tenant } = await createCalcTenant({
    policies: [{ use: "audit" }],
    grants: [{ to: ["any"], access: "all" }],
  });
  const token = await tenant.token({ subject: "dana", admin: "write" });
  await tenant.api("PUT", "/secrets/key", { value: "x" }, { token });
  const caller = await tenant.caller("math");
  await Promise.all([caller.call("sum", { a: 1 }), caller.call("diff")]);
  await expect.poll(async () => (await tenant.must("GET", "/usage")).total.calls).toBe(2);

  const { page, field, sees } = await openConsole(`${tenant.name}/audit`);
  await field("Admin").fill("dana");
  await expect.poll(() => rowsOf(page)).toEqual([expect.stringContaining("Set secret key")]);
  await field("Admin").fill("");
  await field("Tool").fill("calc/diff");
  await field("From").fill("2001-01-01T00:00");
  await expect.poll(() => rowsOf(page)).toEqual([expect.stringContaining("calc/diff")]);
  await field("Until").fill("2002-01-01T00:00");
  await sees("Nothing matches");
});

test("the audit log shows its export's lag and refusals, and saves what the filters match", async () => {
  const collector = await startAuditCollector();
  collector.answer = () => 503;
  const tenant = await createTenant({ export: { audit: { url: collector.url } } });
  await tenant.api("GET", "/config", undefined, { token: "guess", headers: { "User-Agent": "=cmd()" } });
  await expect
    .poll(async () => (await tenant.must("GET", "")).auditExport)
    .toMatchObject({ waiting: 2, error: expect.any(String) });

  const { page, field, look, press, sees } = await openConsole(`${tenant.name}/audit`);
  await sees(/2 records waiting.*HTTP 503/);
  await page.getByText("More filters").click();
  await field("Refused with").selectOption("401");
  await sees("This is not an admin token");
  await look("audit-refusals");
  async function saved(button) {
    const [download] = await Promise.all([page.waitForEvent("download"), press(button)]);
    return await readFile(await download.path(), "utf8");
  }
  expect(parse(await saved("Download CSV"), { bom: true, columns: true })).toMatchObject([
    { kind: "refusal", status: "401", client: "'=cmd()" },
  ]);
  expect(JSON.parse(await saved("Download JSON lines"))).toMatchObject({ status: 401, client: "=cmd()" });
});

test("a secret cannot be named .., and no request goes astray for it", async () => {
  const tenant = await createTenant({});
  const { page, field, press, sees } = await openConsole(`${tenant.name}/secrets`);
  const writes = [];
  page.on("request", (request) => request.method() === "GET" || writes.push(request.url()));
  await press("New secret");
  await field("Secret name").fill("..");
  await field("Value").fill("x");
  await press("Save secret");
  await sees("A name starts with a letter or digit");
  expect(writes).toEqual([]);
});
