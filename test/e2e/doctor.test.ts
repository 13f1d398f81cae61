import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../src/local/loopback.ts";
import { adminShell } from "../support/admin.ts";
import { byCheck, examined } from "../support/doctor.ts";
import { createTenant, openConfig, startRawUpstream, startUpstream, textResult } from "../support/harness.ts";
import { createTenantWithProvider } from "../support/sign-in.ts";
import { sharedStack } from "../support/stack.ts";

const startGreeter = () =>
  startUpstream("2026-07-28", (server) => server.registerTool("hi", {}, () => textResult("hello")));

/** Runs the command, and gives its exit code too. */
async function doctor(env, flags = []) {
  const shell = await adminShell({ POSTERN_URL: sharedStack().url, ...env });
  const { code, stdout } = await shell.run(["doctor", "--json", ...flags]);
  return { code, ...byCheck(JSON.parse(stdout).checks) };
}

const examine = (examination) => examined({ origin: sharedStack().url, ...examination });

const asOperator = (tenant) => ({
  POSTERN_URL: sharedStack().url,
  POSTERN_ADMIN_TOKEN: sharedStack().adminToken,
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

  const { states, checks } = await examine({
    token: sharedStack().adminToken,
    tenant: tenant.name,
    mcpToken: await tenant.token(),
  });
  expect(states).toMatchObject({ "upstream greeter": "fault", "issuer corp": "fault", "list of main": "ok" });
  expect(checks["upstream greeter"].remedy).toContain("postern refresh greeter");
});

test("a read-only token polls nothing, and no token still checks what a client sees", async () => {
  const greeter = await startGreeter();
  const tenant = await createTenant({ ...openConfig({ greeter }), signIn: {} });
  const [reader, caller] = [await tenant.token({ admin: "read" }), await tenant.token()];
  greeter.reset();

  const [read, anonymous, asCaller, misspelt] = await Promise.all([
    examine({ token: reader }),
    examine({ tenant: tenant.name }),
    doctor({ POSTERN_TENANT: tenant.name, POSTERN_ADMIN_TOKEN: caller, POSTERN_MCP_TOKEN: caller }, [
      "--server",
      "main",
    ]),
    examine({ tenant: "no-such-tenant" }),
  ]);
  expect(greeter.requests).toEqual([]);
  expect(read).toMatchObject({
    faults: [],
    states: { database: "ok", "upstream greeter": "ok", "list of main": "skipped" },
  });
  expect(anonymous).toMatchObject({
    faults: [],
    states: { database: "skipped", snapshot: "ok", "sign-in metadata": "ok" },
  });
  expect(asCaller).toMatchObject({ code: 5, states: { "admin token": "fault", "list of main": "ok" } });
  expect(misspelt).toMatchObject({ faults: ["snapshot"] });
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
  const { states, checks } = await examine({ origin: other.origin, token: "token" });
  expect(states).toEqual({ "edge Worker": "fault" });
  expect(checks["edge Worker"].remedy).toContain(remedy);
  expect(other.requests.map((request) => request.headers.authorization)).toEqual([undefined]);
});

test.each([
  [503, "fault"],
  [404, "skipped"],
])("a %i for the sandbox Worker makes its check %s", async (status, state) => {
  const statuses = { "/t": 404, "/healthz": 200, "/healthz/sandbox": status };
  const edge = await listen((request, response) =>
    response.writeHead(statuses[request.url]).end('{"jsonrpc":"2.0"}'),
  );
  onTestFinished(edge.close);
  expect((await examine({ origin: edge.origin })).states).toMatchObject({
    "control Worker": "ok",
    "sandbox Worker": state,
  });
});
