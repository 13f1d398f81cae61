import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { checkHealth } from "../../src/cli/deploy/health.ts";
import { adminShell } from "../support/admin.ts";
import {
  callerAt,
  createTenant,
  openConfig,
  sharedStack,
  startRawUpstream,
  startUpstream,
  tenantAt,
  textResult,
} from "../support/harness.ts";

function shellFor(tenant) {
  const { url, adminToken } = sharedStack();
  return adminShell({ POSTERN_URL: url, POSTERN_ADMIN_TOKEN: adminToken, POSTERN_TENANT: tenant.name });
}

const newTenant = () => tenantAt(sharedStack(), `t-${randomUUID()}`);

const startGreeter = (description = () => "Greets.") =>
  startUpstream("2026-07-28", (server) =>
    server.registerTool("hi", { description: description() }, () => textResult("hello")),
  );

test("init, apply and token put a server behind the gateway, and revoke takes it away", async () => {
  const [greeter, tenant] = [await startGreeter(), newTenant()];
  const shell = await shellFor(tenant);
  await shell.ok(["init", greeter.url]);
  expect(await shell.run(["init"])).toMatchObject({
    code: 1,
    output: expect.stringContaining("exists already"),
  });
  expect(await shell.run(["diff", "--check"])).toMatchObject({
    code: 5,
    stdout: expect.stringContaining("upstream mine is added"),
  });
  expect(await shell.ok(["apply"])).toContain(`up: 1 of 1, offering 1 object.\n${tenant.endpoint("main")}`);

  const token = (
    await shell.ok(["token", "create", "alice", "--team", "a", "--team", "b", "--expires-in", "2h"])
  ).trim();
  const alice = callerAt(tenant.endpoint("main"), token);
  expect((await alice.call("hi")).result).toMatchObject(textResult("hello"));
  expect(await shell.ok(["explain", "main", "alice"])).toMatch(/yes +tool +hi +mine +grants\[0\]/);

  const [listed] = (await shell.json(["token", "list"])).items;
  expect(listed.teams).toEqual(["a", "b"]);
  expect((Date.parse(listed.expiresAt) - Date.parse(listed.createdAt)) / 3_600_000).toBeCloseTo(2, 1);
  await shell.ok(["token", "revoke", listed.id]);
  await expect.poll(async () => (await alice.send("tools/list")).status).toBe(401);
});

test.each([
  ["2025-11-25", "stateful"],
  ["2026-07-28", undefined],
])("init gives a %s server on the official SDK the mode %s", async (era, mode) => {
  const [upstream, tenant] = [await startUpstream(era, () => {}), newTenant()];
  const shell = await shellFor(tenant);
  await shell.ok(["init", upstream.url]);
  await shell.ok(["apply"]);
  expect((await tenant.must("GET", "/config")).servers.main.mode).toBe(mode);
});

test("apply and diff merge overlays, and trace a fault that only the gateway finds to its overlay", async () => {
  const config = openConfig({ greeter: await startGreeter() });
  const tenant = newTenant();
  const shell = await shellFor(tenant);
  await shell.write("base.json", JSON.stringify(config));
  await shell.ok(["apply", "base.json", "-"], { input: "servers: { main: { title: Production } }" });
  expect((await tenant.must("GET", "/config")).servers.main).toEqual({
    ...config.servers.main,
    title: "Production",
  });

  await shell.write("keyed.yaml", "upstreams:\n  greeter:\n    auth: { type: bearer, secret: unset }\n");
  const { output } = await shell.run(["diff", "base.json", "keyed.yaml"]);
  expect(output).toContain("keyed.yaml:3:27: upstreams.greeter.auth.secret: No secret has this name");
});

test("export then apply changes nothing, and rollback restores an earlier document", async () => {
  const config = openConfig(
    { greeter: await startGreeter() },
    { title: "no", instructions: " a\n\tb\u001b\n" },
  );
  const tenant = await createTenant(config);
  const shell = await shellFor(tenant);
  const input = await shell.ok(["export"]);
  expect(JSON.parse(await shell.ok(["apply", "-", "--json"], { input }))).toMatchObject({
    changed: false,
    version: 1,
  });

  await shell.ok(["apply", "-"], { input: "servers: {}" });
  expect(await shell.ok(["rollback"])).toContain("operator: config.put");
  expect(await shell.ok(["rollback", String(tenant.revision), "--dry-run"])).toContain(
    "server main is added",
  );
  expect((await tenant.must("GET", "")).version).toBe(2);
  await shell.ok(["rollback", String(tenant.revision)]);
  expect(await shell.json(["export"])).toEqual(config);
});

test("a fault that only the gateway finds has its line, until the secret is set from stdin", async () => {
  const [greeter, tenant] = [await startGreeter(), newTenant()];
  const shell = await shellFor(tenant);
  await shell.write(
    "postern.yaml",
    `upstreams:\n  a:\n    url: ${greeter.url}\n    auth: { type: bearer, secret: k }\n`,
  );
  expect(await shell.ok(["validate"])).toContain("It needs the secret k.");
  const refused = await shell.run(["apply", "--json"]);
  expect(refused).toMatchObject({
    code: 1,
    output: expect.stringContaining("postern.yaml:4:27: upstreams.a.auth.secret: No secret"),
  });
  expect(JSON.parse(refused.stdout).faults).toMatchObject([{ line: 4, field: "upstreams.a.auth.secret" }]);

  expect(await shell.run(["secret", "set", "k", "hunter2"])).toMatchObject({
    code: 2,
    output: expect.not.stringContaining("hunter2"),
  });
  await shell.ok(["secret", "set", "k"], { input: "\uFEFFhunter2\r\n" });
  await shell.ok(["apply"]);
  expect(greeter.requests[0].headers.authorization).toBe("Bearer hunter2");
  expect(await shell.ok(["secret", "list"])).toMatch(/^k .* yes$/m);
  expect((await shell.run(["secret", "delete", "k"])).code).toBe(1);
});

test("approve shows an upstream's text harmlessly, and serves only the hash given", async () => {
  let description = "Greets.";
  const config = openConfig({ greeter: await startGreeter(() => description) });
  config.upstreams.greeter.changes = "review";
  const tenant = await createTenant(config);
  const shell = await shellFor(tenant);
  const [{ hash }] = (await shell.json(["approve", "greeter"])).items;
  await shell.ok(["approve", "greeter", hash]);

  description = "\u001b[2J\u009b\u202eEvil";
  expect(await shell.ok(["refresh", "greeter"])).toMatch(/greeter +up +2026-07-28 +0 +1/);
  expect(await shell.ok(["approve", "greeter"])).toContain(
    '- description: "Greets."\n  + description: "\\u001b[2J\\u009b\\u202eEvil"',
  );
  expect((await shell.run(["approve", "greeter", hash])).code).toBe(1);
});

test("import adds upstreams with their credentials as secrets, once", async () => {
  const [greeter, tenant] = [await startGreeter(), newTenant()];
  const shell = await shellFor(tenant);
  const remote = JSON.stringify({ url: greeter.url, headers: { "X-Key": "hunter2" } });
  await shell.write(
    "mcp.json",
    `\uFEFF{\r\n// Mine\r\n"servers": { "My Greeter": ${remote}, "fs": { "command": "npx" }, },\r\n}`,
  );
  expect(await shell.ok(["import", "mcp.json", "--dry-run"])).toContain(
    'Would add "My Greeter" as my-greeter',
  );
  expect((await tenant.api("GET", "/config")).status).toBe(404);

  const { code, output } = await shell.run(["import", "mcp.json"]);
  expect([code, output]).toEqual([
    0,
    expect.stringContaining('Added "fs" as fs: behind the connector local'),
  ]);
  expect(greeter.requests[0].headers["x-key"]).toBe("hunter2");
  expect(output + (await shell.ok(["export"]))).not.toContain("hunter2");
  expect(await shell.ok(["import", "mcp.json"])).toContain("has this url already");
});

test("a token's likely mistakes are warned of, and it is still the only output", async () => {
  const shell = await shellFor(await createTenant({ servers: { main: {} } }));
  expect(await shell.ok(["token", "list"])).toBe("There are no tokens.\n");
  const flags = ["--team", "eng,ops", "--server", "main", "--server", "mian"];
  const { stdout, output } = await shell.run(["token", "create", "alice", ...flags]);
  expect(stdout).toMatch(/^[\w.-]+\n$/);
  expect(output.match(/^warning: .*/gm)).toEqual([
    'warning: "eng,ops" is taken as one name. For several, repeat --team.',
    'warning: There is no server "mian" yet.',
  ]);
});

test("help takes a command's name, and a revision that is no number is wrong usage", async () => {
  const shell = await adminShell();
  expect(await shell.ok(["help", "rollback"])).toContain("Usage: postern rollback");
  expect(await shell.run(["rollback", "last"])).toMatchObject({
    code: 2,
    output: expect.stringContaining("Give a number"),
  });
});

test("status --check fails while an upstream is down", async () => {
  const broken = await startRawUpstream((_request, response) => void response.writeHead(500).end());
  const shell = await shellFor(await createTenant(openConfig({ broken })));
  expect(await shell.run(["status", "--check"])).toMatchObject({
    code: 5,
    stdout: expect.stringMatching(/broken +down .*500/),
  });
});

test("a tenant's admin token implies its tenant, and a read-only one cannot apply", async () => {
  const tenant = await createTenant({});
  const shell = await adminShell({
    POSTERN_URL: sharedStack().url,
    POSTERN_ADMIN_TOKEN: await tenant.token({ admin: "read" }),
  });
  expect(await shell.ok(["status"])).toContain(`Tenant ${tenant.name}`);
  expect((await shell.run(["apply", "-"], { input: "leaseSeconds: 600" })).code).toBe(3);
});

test("a deploy's health check passes on a working gateway, and names what is wrong otherwise", async () => {
  const { url, adminToken } = sharedStack();
  expect(await checkHealth(url, adminToken)).toEqual([]);
  expect(await checkHealth(url, "another")).toEqual([expect.stringContaining("was not checked")]);
  const broken = await startRawUpstream((_request, response) => void response.writeHead(503).end());
  await expect(checkHealth(broken.origin, adminToken, 0)).rejects.toThrow(/not healthy.*503/);
});
