import { expect, test } from "vitest";
import { adminShell } from "../support/admin.ts";
import { createTenant, openConfig, startRawUpstream, startUpstream, textResult } from "../support/harness.ts";
import { createTenantWithProvider } from "../support/sign-in.ts";
import { sharedStack, startPrivateStack } from "../support/stack.ts";

const startGreeter = () =>
  startUpstream("2026-07-28", (server) => server.registerTool("hi", {}, () => textResult("hello")));

/** Gives the exit code, each check's state by its name, and the checks themselves. */
async function doctor(env, flags = []) {
  const shell = await adminShell({ POSTERN_URL: sharedStack().url, ...env });
  const { code, stdout } = await shell.run(["doctor", "--json", ...flags]);
  const { checks } = JSON.parse(stdout);
  for (const { state, remedy } of checks) expect(Boolean(remedy)).toBe(state !== "ok");
  const byName = Object.fromEntries(checks.map((finding) => [finding.check, finding]));
  return {
    code,
    states: Object.fromEntries(checks.map(({ check, state }) => [check, state])),
    checks: byName,
  };
}

const asOperator = (tenant, stack = sharedStack()) => ({
  POSTERN_URL: stack.url,
  POSTERN_ADMIN_TOKEN: stack.adminToken,
  POSTERN_TENANT: tenant.name,
});

test("a healthy gateway passes every check, and keeps no live token, change or revision from it", async () => {
  const server = {
    mode: "stateful",
    requiredScopes: { list: ["read"] },
    grants: [{ to: ["sub:ann", "team:eng"], access: "all" }],
  };
  const { tenant } = await createTenantWithProvider(
    openConfig({ greeter: await startGreeter() }, server),
    {},
  );
  const before = await tenant.must("GET", "");

  const { code, states, checks } = await doctor(asOperator(tenant));
  expect(states).toEqual({
    "edge Worker": "ok",
    "control Worker": "ok",
    "sandbox Worker": "ok",
    database: "ok",
    "admin token": "ok",
    publication: "ok",
    "issuer corp": "ok",
    "upstream greeter": "ok",
    snapshot: "ok",
    "sign-in metadata": "ok",
    "list of main": "ok",
  });
  expect([code, checks["list of main"].detail]).toEqual([0, `1 tool, from revision ${before.revision}.`]);
  expect(await tenant.must("GET", "")).toEqual(before);
  const [issued] = (await tenant.must("GET", "/tokens")).items;
  expect(issued).toMatchObject({ subject: "postern-doctor", teams: ["eng"], servers: ["main"] });
  expect(Date.parse(issued.expiresAt)).toBeLessThanOrEqual(Date.now());
});

test("an upstream and a provider that went down since the last poll are faults, and the list still works", async () => {
  const greeter = await startGreeter();
  const { tenant, idp } = await createTenantWithProvider(openConfig({ greeter }), {});
  await greeter.close();
  idp.down = true;

  const { code, states, checks } = await doctor({
    ...asOperator(tenant),
    POSTERN_MCP_TOKEN: await tenant.token(),
  });
  expect(code).toBe(5);
  expect(states).toMatchObject({ "upstream greeter": "fault", "issuer corp": "fault", "list of main": "ok" });
  expect(checks["upstream greeter"].remedy).toContain("postern refresh greeter");
});

test("a read-only token polls nothing, and no token still checks what a client sees", async () => {
  const greeter = await startGreeter();
  const tenant = await createTenant({ ...openConfig({ greeter }), signIn: {} });
  const [reader, caller] = [await tenant.token({ admin: "read" }), await tenant.token()];
  greeter.reset();

  const [read, anonymous, asCaller, misspelt] = await Promise.all([
    doctor({ POSTERN_ADMIN_TOKEN: reader }),
    doctor({ POSTERN_TENANT: tenant.name }),
    doctor({ POSTERN_TENANT: tenant.name, POSTERN_ADMIN_TOKEN: caller, POSTERN_MCP_TOKEN: caller }, [
      "--server",
      "main",
    ]),
    doctor({ POSTERN_TENANT: "no-such-tenant" }),
  ]);
  expect(greeter.requests).toEqual([]);
  expect(read).toMatchObject({
    code: 0,
    states: { database: "ok", "upstream greeter": "ok", "list of main": "skipped" },
  });
  expect(anonymous).toMatchObject({
    code: 0,
    states: { database: "skipped", snapshot: "ok", "sign-in metadata": "ok" },
  });
  expect(asCaller).toMatchObject({ code: 5, states: { "admin token": "fault", "list of main": "ok" } });
  expect(misspelt).toMatchObject({ code: 5, states: { snapshot: "fault" } });
});

test("an upstream's text cannot drive the terminal or pass for a finding", async () => {
  const error = { code: -32000, message: "\u001b[2Jbroken\nok       all is well" };
  const rude = await startRawUpstream(({ body }) => ({ jsonrpc: "2.0", id: body?.id, error }));
  const tenant = await createTenant(openConfig({ rude }));
  const shell = await adminShell({ ...asOperator(tenant), POSTERN_MCP_TOKEN: await tenant.token() });

  const { code, output } = await shell.run(["doctor"]);
  expect(code).toBe(5);
  expect(output).toMatch(/^FAULT +upstream rude: .*broken.*all is well/m);
  expect(output).not.toContain("\u001b");
});

test.each([
  [403, {}, "Block AI bots"],
  [302, { location: "/sign-in" }, "sign-in proxy"],
  [200, {}, "Check that the URL"],
])("a %i from something else is the only finding, and is sent no token", async (status, headers, remedy) => {
  const other = await startRawUpstream((_request, response) =>
    response.writeHead(status, headers).end("<html>"),
  );
  const { code, states, checks } = await doctor({ POSTERN_URL: other.origin, POSTERN_ADMIN_TOKEN: "token" });
  expect([code, states]).toEqual([5, { "edge Worker": "fault" }]);
  expect(checks["edge Worker"].remedy).toContain(remedy);
  expect(other.requests.map((request) => request.headers.authorization)).toEqual([undefined]);
});

test("a stopped database is named, while clients are still served", async () => {
  const stack = await startPrivateStack();
  const tenant = await createTenant(openConfig({ greeter: await startGreeter() }), stack);
  const env = { ...asOperator(tenant, stack), POSTERN_MCP_TOKEN: await tenant.token() };
  expect((await doctor({ ...env, POSTERN_TENANT: "" })).checks.snapshot.tenant).toBe(tenant.name);

  await stack.stopDatabase();
  expect(await doctor(env, ["--server", "main"])).toMatchObject({
    code: 5,
    states: { "control Worker": "ok", database: "fault", snapshot: "ok", "list of main": "ok" },
  });
});
