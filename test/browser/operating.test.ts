import { expect, test } from "vitest";
import { callerAt, startPrivateStack } from "../support/harness.ts";
import { tool } from "../support/scripted-catalog.ts";
import { openConsole } from "./browser.ts";
import { createCalcTenant } from "./calc.ts";

test.each(["stateless", "stateful"])(
  "a tool is tried as the viewed caller on the %s route, every digit intact",
  async (mode) => {
    const policies = [{ use: "set-arguments", values: { who: "caller.subject" } }];
    const { tenant, calc } = await createCalcTenant({ mode, policies });
    const { page, field, press, sees, button } = await openConsole(`${tenant.name}/servers/math/view-as`);
    await field("Subject").fill("bob");
    await press("View");
    await sees("Granted to team:eng");
    await sees("No grant gives it to this caller");
    expect(await button("Try diff").count()).toBe(0);

    await press("Try sum");
    await press("Call tool");
    await sees("Invalid arguments");
    await field("a").fill("9007199254740993");
    await field("region (optional)").fill("Zürich");
    await field("note (optional)").fill("No quotes");
    const sent = page.waitForRequest("**/mcp");
    await press("Call tool");
    await sees(/^done$/);

    expect((await sent).postData()).toContain('"a":9007199254740993');
    const call = calc.requests.find(({ method }) => method === "tools/call");
    expect(call.params.arguments).toMatchObject({ region: "Zürich", note: "No quotes", who: "bob" });
    const [token] = (await tenant.must("GET", "/tokens")).items;
    expect(token).toMatchObject({ subject: "bob", teams: ["eng"], servers: ["math"] });
    expect(Date.parse(token.expiresAt) - Date.now()).toBeLessThanOrEqual(61_000);
  },
);

test("drift is shown side by side, and only what is approved is served", async () => {
  const { tenant, calc } = await createCalcTenant({}, { changes: "review" });
  const { page, press, sees, button } = await openConsole(`${tenant.name}/upstreams/calc/review`);
  await press("Approve diff");
  await button("Approve diff").waitFor({ state: "detached" });
  const active = await tenant.must("GET", "/upstreams/calc/catalog?state=active");
  expect(active.items.map(({ name }) => name)).toEqual(["diff"]);

  calc.tools = [tool("diff", { inputSchema: { type: "object", required: ["password"] } })];
  await press("Check now");
  await sees("inputSchema.required");
  expect(await page.locator("ins").last().textContent()).toContain("password");
});

test("an upstream that answers polls but fails calls is shown so, until a call succeeds", async () => {
  const gateway = await startPrivateStack();
  const { tenant, calc } = await createCalcTenant({}, {}, gateway);
  const caller = await tenant.caller("math", { teams: ["eng"] });
  const failedCall = async () => (await tenant.must("GET", "/upstreams/calc")).status.failedCall;
  calc.methods["tools/call"] = () => new Response(null, { status: 503 });
  await caller.call("sum", { a: 1 });
  await expect.poll(failedCall).toBeDefined();

  const { page, sees } = await openConsole(`${tenant.name}/upstreams/calc`, { gateway });
  await sees("Calls failing");
  await sees("the upstream answered HTTP 503");

  delete calc.methods["tools/call"];
  await caller.call("sum", { a: 1 });
  await expect.poll(failedCall).toBeUndefined();
  await page.reload();
  await sees("Healthy");
  expect(await page.getByText("a call has failed").count()).toBe(0);
});

test("a token is shown once, and revoking it locks its holder out", async () => {
  const { tenant } = await createCalcTenant();
  const { page, field, press, sees } = await openConsole(`${tenant.name}/tokens`);
  await press("New token");
  await field("Subject").fill("carol");
  await field("Teams").fill("eng");
  await press("Issue token");
  const carol = callerAt(tenant.endpoint("math"), await page.locator("pre").textContent());
  expect(await carol.toolNames()).toEqual(["sum"]);

  await page.keyboard.press("Escape");
  await press("Revoke the token of carol");
  await press("Revoke");
  await sees(/^Revoked$/);
  await expect.poll(async () => (await carol.send("tools/list")).status).toBe(401);
});

test("usage says that it counts audited calls only, and counts once auditing is turned on", async () => {
  const { tenant } = await createCalcTenant();
  const { page, field, press, follow, sees } = await openConsole(`${tenant.name}/usage`);
  await sees("Not every call to math is audited");
  await press("Turn on auditing");
  await press("Audit math");
  await page.getByRole("dialog").waitFor({ state: "detached" });

  await tenant.served((await tenant.must("GET", "")).revision);
  await (await tenant.caller("math", { teams: ["eng"] })).call("sum", { a: 1 });
  await expect.poll(async () => (await tenant.must("GET", "/usage")).total.calls).toBe(1);
  await press("Refresh");
  await sees("calc/sum");

  await follow("Audit log");
  await sees("Saved server math");
  await field("Show").selectOption("Calls");
  await expect
    .poll(() => page.locator("tbody tr").allTextContents())
    .toEqual([expect.stringMatching(/calc\/sum.*alice/)]);
});
