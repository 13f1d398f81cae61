import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { adminShell } from "../support/admin.ts";
import { spawnCommand } from "../support/command.ts";
import { callerAt, createTenant, openConfig, sharedStack } from "../support/harness.ts";
import { startAnswering } from "../support/secured.ts";
import { openSession } from "../support/sessions.ts";
import { createTenantWithProvider, oauthClient, statusAt } from "../support/sign-in.ts";
import { listenAs } from "../support/streams.ts";
import { newVisitor } from "../support/visitor.ts";

const alice = { login: "alice" };
const admins = [
  { to: ["team:platform"], access: "write" },
  { to: ["sub:bob"], access: "read" },
];

async function setUp(config = {}) {
  const people = { alice: { email: "alice@corp.example", groups: ["eng"] }, bob: {}, carol: {} };
  const teams = { platform: ["sub:alice"] };
  const made = await createTenantWithProvider({ ...openConfig({}), teams, admins, ...config }, people);
  const { tenant } = made;
  const command = await oauthClient(tenant, { id: "postern-command" });
  const trade = (code, codeVerifier = command.verifier) =>
    tenant.api("POST", "/login", { clientId: "postern-command", code, codeVerifier }, { token: "" });
  return {
    ...made,
    command,
    trade,
    client: await oauthClient(tenant),
    main: tenant.endpoint("main"),
    login: async (login) => (await trade(await command.code({ login }, { resource: undefined }))).body.token,
    reads: async (token) => (await tenant.api("GET", "/config", undefined, { token })).status,
  };
}

describe("people", () => {
  test("are listed with their teams and clients, page by page", async () => {
    const { tenant, client } = await setUp();
    await client.signIn(alice);
    await client.signIn({ login: "carol" });
    await tenant.must("PUT", `/people/${encodeURIComponent("b/ö %")}/block`);

    const shown = await tenant.must("GET", "/people/alice");
    expect(shown).toMatchObject({
      subject: "alice",
      name: "alice@corp.example",
      teams: ["eng", "platform"],
      clients: [{ name: "Test", servers: ["main"] }],
      accounts: [],
      blocked: false,
    });
    await expect
      .poll(async () => (await tenant.must("GET", "/people")).items)
      .toMatchObject([shown, { subject: "b/ö %", blocked: true }, { subject: "carol" }]);
    const { nextCursor } = await tenant.must("GET", "/people?limit=2");
    expect((await tenant.must("GET", `/people?cursor=${nextCursor}`)).items).toMatchObject([
      { subject: "carol" },
    ]);
    expect((await tenant.api("GET", "/people/nobody")).status).toBe(404);
  });

  test("once blocked are refused with any token, and no rollback lets them back", async () => {
    const { tenant, client, main } = await setUp();
    const tokens = await client.signIn(alice);
    const [own, bobs] = [await tenant.caller("main"), await tenant.caller("main", { subject: "bob" })];
    const visitor = newVisitor();
    await visitor.signIn(tenant.url, alice);
    const stream = await listenAs(callerAt(main, tokens.access_token));

    const before = tenant.revision;
    await tenant.change("PUT", "/people/alice/block");
    await tenant.change("POST", `/revisions/${before}/rollback`);
    await expect.poll(() => stream.ended).toBe(true);
    expect(await tenant.must("POST", "/servers/main/explain", { subject: "alice" })).toMatchObject({
      authorized: false,
      blocked: true,
    });
    expect([
      await statusAt(main, tokens),
      (await own.send("tools/list")).status,
      (await bobs.send("tools/list")).status,
    ]).toEqual([401, 401, 200]);
    expect((await visitor.open(tenant.url)).text).toContain("Sign in to");
    expect((await newVisitor().signIn(client.authorizeUrl(), alice)).text).toContain("blocked your account");

    await tenant.change("DELETE", "/people/alice/block");
    expect([await statusAt(main, tokens), (await own.send("tools/list")).status]).toEqual([401, 200]);
    expect((await client.refresh(tokens)).error).toBe("invalid_grant");
    expect(await statusAt(main, await client.signIn(alice))).toBe(200);
  });

  test("once blocked lose their sessions for good", async () => {
    const calc = await startAnswering("2025-11-25");
    const tenant = await createTenant(openConfig({ calc }, { mode: "stateful" }));
    const session = await openSession(await tenant.caller("main"));
    await session.call("answer");

    await tenant.change("PUT", "/people/alice/block");
    expect((await session.call("answer")).status).toBe(401);
    await tenant.change("DELETE", "/people/alice/block");
    expect((await session.call("answer")).status).toBe(404);
    expect((await (await openSession(await tenant.caller("main"))).call("answer")).status).toBe(200);
  });

  test("once erased are gone with their sign-ins, and may sign in afresh", async () => {
    const { tenant, client, main, login, reads } = await setUp();
    const tokens = await client.signIn(alice);
    const admin = await login("alice");
    await expect.poll(async () => (await tenant.must("GET", "/people")).items).toHaveLength(1);

    await tenant.change("DELETE", "/people/alice");
    expect((await tenant.must("GET", "/people")).items).toEqual([]);
    expect((await tenant.api("GET", "/people/alice")).status).toBe(404);
    expect([await statusAt(main, tokens), await reads(admin)]).toEqual([401, 401]);
    expect((await client.refresh(tokens)).error).toBe("invalid_grant");
    expect(await statusAt(main, await client.signIn(alice))).toBe(200);
  });
});

test("teams apply to any token, and explain knows them", async () => {
  const config = openConfig({}, { grants: [{ to: ["team:eng"], access: "all" }] });
  const tenant = await createTenant({ ...config, teams: { eng: ["role:developer"] } });
  for (const [roles, status] of [
    [["developer"], 200],
    [[], 403],
  ]) {
    expect((await (await tenant.caller("main", { roles })).send("tools/list")).status).toBe(status);
    expect((await tenant.must("POST", "/servers/main/explain", { subject: "alice", roles })).authorized).toBe(
      status === 200,
    );
  }
});

describe("an admin", () => {
  test("signs in with the access that admins gives them, and the audit log names them", async () => {
    const { tenant, command, login, reads } = await setUp();
    const [writer, reader] = [await login("alice"), await login("bob")];
    const write = async (token) =>
      (await tenant.api("PUT", "/secrets/key", { value: "v" }, { token })).status;
    expect([await write(reader), await reads(reader)]).toEqual([403, 200]);
    expect(await write(writer)).toBeLessThan(300);
    expect((await tenant.must("GET", "/audit?action=secret.put")).items[0].actor).toBe("sub:alice");
    expect((await newVisitor().signIn(command.authorizeUrl(), { login: "carol" })).text).toContain(
      "not an admin here",
    );
  });

  test("gets nothing for MCP by that, nor an MCP client anything for the API", async () => {
    const { tenant, command, trade, client, main, login } = await setUp();
    expect(await statusAt(main, { access_token: await login("alice") })).toBe(401);
    expect((await trade(await client.code(alice), client.verifier)).status).toBe(401);

    const code = await command.code(alice);
    expect((await command.redeem(code)).error).toBe("invalid_grant");
    expect((await trade(code, client.verifier)).status).toBe(401);
    expect([(await trade(code)).status, (await trade(code)).status]).toEqual([201, 401]);

    const console = await oauthClient(tenant, { id: "postern-console" });
    expect(
      (await newVisitor().open(console.authorizeUrl({ redirect_uri: "http://127.0.0.1/console" }))).status,
    ).toBe(400);
  });

  test("cannot sign in by pasting a token", async () => {
    const tenant = await createTenant({ ...openConfig({}), signIn: {}, admins });
    const command = await oauthClient(tenant, { id: "postern-command" });
    expect(
      (await newVisitor().open(command.authorizeUrl())).url.searchParams.get("error_description"),
    ).toContain("Use an admin token");
  });

  test("loses access as soon as the document stops giving it", async () => {
    const { tenant, document, login, reads } = await setUp();
    const token = await login("alice");
    await tenant.must("PUT", "/config", { ...document, admins: [{ to: ["team:eng"], access: "read" }] });
    expect((await tenant.api("PUT", "/config", document, { token })).status).toBe(403);
    await tenant.must("PUT", "/config", { ...document, teams: {} });
    expect(await reads(token)).toBe(401);
  });

  test("who is blocked loses the admin tokens that they issued, and those issued with them", async () => {
    const { tenant, login, reads } = await setUp();
    const issue = async (token, subject) =>
      (await tenant.api("POST", "/tokens", { subject, admin: "write" }, { token })).body.token;
    const own = await login("alice");
    const child = await issue(own, "ci");
    const grandchild = await issue(child, "spare");
    const [named, unrelated] = [
      await tenant.token({ admin: "write" }),
      await tenant.token({ subject: "ci", admin: "write" }),
    ];
    const statuses = () => Promise.all([own, child, grandchild, named, unrelated].map(reads));

    await tenant.must("PUT", "/people/alice/block");
    expect(await statuses()).toEqual([401, 401, 401, 401, 200]);
    await tenant.must("DELETE", "/people/alice/block");
    expect(await statuses()).toEqual([401, 401, 401, 200, 200]);
  });
});

test("postern login signs in through the browser, and later commands act as that person until logout", async () => {
  const { tenant, client, reads } = await setUp();
  await client.signIn({ login: "carol" });
  const { cwd } = await adminShell();
  const env = { XDG_STATE_HOME: cwd };
  const shell = await adminShell(env);

  const running = spawnCommand(["login", "--url", sharedStack().url, "--tenant", tenant.name], { env, cwd });
  const [, url] = await vi.waitUntil(() => running.output.match(/Sign in at (\S+)\n/), { timeout: 60_000 });
  await fetch((await newVisitor().signIn(url, alice)).url);
  expect(await running.exited, running.output).toBe(0);
  const saved = join(cwd, "postern/login.json");
  const { token } = JSON.parse(await readFile(saved, "utf8"));
  expect((await stat(saved)).mode & 0o777).toBe(0o600);
  expect(running.output).not.toContain(token);

  expect(await shell.ok(["people", "show", "carol"])).toMatch(/carol.*active.*Test +main/s);
  await shell.ok(["people", "block", "carol"]);
  expect(await shell.ok(["people", "list"])).toMatch(/carol .*blocked/);
  expect((await tenant.must("GET", "/audit?action=person.block")).items).toMatchObject([
    { actor: "sub:alice", target: "carol" },
  ]);

  expect((await shell.run(["people", "block", "carlo"])).output).toContain(
    "warning: Nobody has signed in or been given a token as carlo.",
  );

  await shell.ok(["logout"]);
  expect(await reads(token)).toBe(401);
});

test("failed logins of admins are audited, and limited in rate", async () => {
  const { tenant, trade, login, reads } = await setUp();
  expect(await reads(await login("alice"))).toBe(200);
  expect(await trade("forged")).toMatchObject({
    status: 401,
    body: { detail: expect.stringContaining("Sign in again") },
  });
  await vi.waitFor(
    async () => expect(JSON.stringify(await tenant.must("GET", "/audit?kind=sign-in"))).toContain('"failed"'),
    15_000,
  );
  const answers = await Promise.all(Array.from({ length: 160 }, () => trade("forged")));
  expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([401, 429]));
});
