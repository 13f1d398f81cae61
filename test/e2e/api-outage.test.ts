import { beforeAll, expect, test } from "vitest";
import { examined } from "../support/doctor.ts";
import { createTenant, openConfig, startPrivateStack } from "../support/harness.ts";
import { startScriptedCatalog, tool } from "../support/scripted-catalog.ts";

const open = { grants: [{ to: ["any"], access: "all" }] };

let stack;
beforeAll(async () => {
  stack = await startPrivateStack();
});

test("with the database down the API answers 503, and doctor names it, while MCP traffic and the health check go on", async () => {
  const document = openConfig({ up: await startScriptedCatalog({ tools: [tool("a")] }) });
  const tenant = await createTenant(document, stack);
  const alice = await tenant.caller("main");
  const token = await tenant.token({ admin: "write" });
  const asOperator = { origin: stack.url, token: stack.adminToken, mcpToken: alice.token };
  // Given no tenant, doctor checks all that there are.
  expect((await examined(asOperator)).checks.snapshot.tenant).toBe(tenant.name);

  await stack.stopDatabase();
  const answers = [
    await tenant.api("PUT", "/config", {}),
    await tenant.api("GET", "/config", undefined, { token }),
  ];
  const [listed, health] = [await alice.send("tools/list"), await fetch(`${stack.url}/healthz`)];
  const { states } = await examined({ ...asOperator, tenant: tenant.name, server: "main" });
  await stack.startDatabase();

  expect(states).toMatchObject({
    "control Worker": "ok",
    database: "fault",
    snapshot: "ok",
    "list of main": "ok",
  });
  for (const { headers, body } of answers) {
    expect(body).toMatchObject({ status: 503, detail: expect.stringContaining("database is unavailable") });
    expect(headers.get("Retry-After")).toBe("5");
  }
  expect([listed.status, health.status]).toEqual([200, 200]);
  expect(await tenant.must("GET", "/config")).toEqual(document);
});

test("a write that fails halfway leaves no change, no record and nothing to publish", async () => {
  const tenant = await createTenant({}, stack);
  const state = async () => [await tenant.must("GET", ""), await tenant.must("GET", "/audit")];
  const before = await state();

  await stack.sql("alter table grants add constraint refuse check (server <> 'doomed')");
  expect((await tenant.api("PUT", "/servers/doomed", open)).status).toBe(500);
  expect(await state()).toEqual(before);
});
