import { beforeAll, expect, test } from "vitest";
import { startOAuthTenant } from "../support/accounts.ts";
import { adminShell } from "../support/admin.ts";
import { auditEntries, enqueue, recordOf, startAuditCollector } from "../support/audit.ts";
import { startConnector, writeClientConfig } from "../support/connector.ts";
import { createTenant, openConfig, startUpstream, textResult } from "../support/harness.ts";
import { holdNextList, startScriptedCatalog, tool } from "../support/scripted-catalog.ts";
import { OLDER, openSession } from "../support/sessions.ts";
import { oauthClient, statusAt } from "../support/sign-in.ts";
import { sharedStack, startPrivateStack } from "../support/stack.ts";
import { objectRows, tablesWithRows } from "../support/stored.ts";
import { eventually, listenAs, startLiveUpstream } from "../support/streams.ts";
import { callerAt, tenantAt } from "../support/tenant.ts";

const greeter = (name = "hi") =>
  startUpstream("2026-07-28", (server) => server.registerTool(name, {}, () => textResult("hello")));

let stack: Awaited<ReturnType<typeof startPrivateStack>>;

beforeAll(async () => {
  stack = await startPrivateStack({ bindings: { POSTERN_SESSION_IDLE_SECONDS: "4" } });
});

// It comes first, since it looks at all that the stack has stored.
test("a deletion leaves a tombstone and a revision number, and closes all that was open", async () => {
  const policies = [{ use: "audit" }, { use: "approve", on: ["notes/write"], by: ["team:finance"] }];
  const { tenant, config, person, issuer } = await startOAuthTenant({ gateway: stack, server: { policies } });
  const live = await startLiveUpstream(OLDER);
  await tenant.must("PUT", "/secrets/key", { value: "s3cret" });
  config.upstreams.live = { url: live.url, watch: true, auth: { type: "bearer", secret: "key" } };
  config.servers.kept = { ...config.servers.main, mode: "stateful", expose: { live: "all" }, policies: [] };
  const collector = await startAuditCollector();
  collector.answer = () => 503;
  config.export = { audit: { url: collector.url } };
  await tenant.configure(config);
  await callerAt(tenant.endpoint("main"), "guess").send("tools/list");

  const alice = await person("alice");
  await alice.connectAccount();
  expect(await alice.says()).toBe("alice@notes");
  expect(await alice.says("write")).toContain("/approvals/");
  const stream = await listenAs(alice);
  const { token } = await tenant.must("POST", "/tokens", { subject: "office", connector: true });
  const file = await writeClientConfig({ live: { url: live.url } });
  const connector = await startConnector({ url: stack.url, token, file });
  const session = await openSession(callerAt(tenant.endpoint("kept"), alice.token));
  await session.listen();
  expect((await session.call("first")).result).toMatchObject(textResult("first"));
  await eventually(async () => expect(await tablesWithRows(stack)).toContain("people"));
  const accountToken = issuer.issued.at(-2);
  expect(await issuer.provider.AccessToken.find(accountToken)).toBeDefined();

  expect(await tenant.api("DELETE", "")).toMatchObject({ status: 200, body: { finished: true } });
  expect((await alice.send("tools/list")).status).toBe(401);
  expect((await tenant.api("GET", "")).status).toBe(404);
  expect(await issuer.provider.AccessToken.find(accountToken)).toBeUndefined();
  await eventually(() => expect([stream.ended, connector.ended]).toEqual([true, true]));
  expect([...(await stack.kvEntries()).keys()]).toEqual([`${tenant.name}/head`]);
  expect(await tablesWithRows(stack)).toEqual(["schema_migrations"]);

  const sessionsOf = (matches) =>
    live.requests.filter(matches).map(({ headers }) => headers["mcp-session-id"]);
  const [kept] = sessionsOf(({ method }) => method === "tools/call");
  await eventually(() => expect(sessionsOf(({ verb }) => verb === "DELETE")).toContain(kept));
  // Rate limits hold only times, and erase themselves when their window ends. The Scheduler serves every
  // tenant, and keeps a name for as long as a write to it may still commit.
  const isPassing = /^(?:RateLimiter|Scheduler (?:run|chores|tenants|expected_writes)$)/;
  await eventually(async () => {
    const rows = (await objectRows(stack)).filter((row) => !isPassing.test(row));
    expect(rows).toEqual(["Publisher deletion/remains"]);
  });
  expect(stack.logs.filter((line) => /deletion\.|publish\.failed/.test(line))).toEqual([]);
});

test("a new tenant of the name works at once, and honours nothing of the old one's", async () => {
  const policies = [{ use: "rate-limit", calls: 1, seconds: 3600 }];
  const config = async (tool) => ({ ...openConfig({ up: await greeter(tool) }, { policies }), signIn: {} });
  const tenant = await createTenant(await config("old"));
  const alice = await tenant.caller("main");
  const admin = await tenant.token({ admin: "write" });
  const client = await oauthClient(tenant);
  const signIn = await client.signIn({ token: alice.token });
  expect((await alice.call("old")).result).toMatchObject(textResult("hello"));
  expect((await tenant.api("DELETE", "", undefined, { token: admin })).status).toBe(403);

  await tenant.must("DELETE", "");
  const { revision, version } = await tenant.must("PUT", "/config?wait=true", await config("new"));
  expect([version, revision > tenant.revision]).toEqual([1, true]);
  const again = await tenant.caller("main");
  expect(await again.toolNames()).toEqual(["new"]);
  expect((await again.call("new")).result).toMatchObject(textResult("hello"));

  expect((await alice.send("tools/list")).status).toBe(401);
  expect((await tenant.api("GET", "", undefined, { token: admin })).status).toBe(401);
  expect(await statusAt(tenant.endpoint("main"), signIn)).toBe(401);
  expect((await client.refresh(signIn)).error).toBe("invalid_grant");
  expect((await tenant.must("GET", "/people")).items).toEqual([]);

  const stream = await listenAs(again);
  await tenant.must("PUT", "/config", await config("newer"));
  await eventually(() => expect(JSON.stringify(stream.messages)).toContain("tools/list_changed"));
});

test("a poll that ends after the deletion stores nothing, nor in a new tenant of the name", async () => {
  const [early, late, fresh] = await Promise.all([1, 2, 3].map(() => startScriptedCatalog()));
  const tenant = await createTenant(openConfig({ early, late }));
  async function heldPoll(name, upstream) {
    upstream.tools = [tool("leaked")];
    const { arrived, release } = holdNextList(upstream);
    const ended = tenant.api("POST", `/upstreams/${name}/refresh`);
    await arrived;
    return () => {
      release();
      return ended;
    };
  }
  const [endEarly, endLate] = [await heldPoll("early", early), await heldPoll("late", late)];
  await tenant.must("DELETE", "");
  expect((await endEarly()).status).toBe(404);
  expect((await tenant.api("GET", "")).status).toBe(404);

  fresh.tools = [tool("own")];
  const firstPoll = holdNextList(fresh);
  await tenant.must("PUT", "/config", openConfig({ late: fresh }));
  await firstPoll.arrived;
  await endLate();
  const { status } = await tenant.must("GET", "/upstreams/late");
  expect(status).toMatchObject({ state: "unknown", objects: { active: 0 } });
  firstPoll.release();
  await expect.poll((await tenant.caller("main")).toolNames).toEqual(["own"]);
});

test("a deletion that is cut off finishes after a restart by itself, and late records reach no new tenant", async () => {
  const tenant = await createTenant(openConfig({ up: await greeter() }), stack);
  const other = await createTenant(openConfig({ up: await greeter() }), stack);
  await stack.sql("alter table audited_calls rename to out_of_reach");
  tenant.api("DELETE", "").catch(() => {});
  await eventually(() => expect(stack.logs.join()).toContain("deletion.failed"));
  expect((await tenant.must("GET", "")).deleting).toBe(true);
  expect((await tenant.api("PUT", "/config", {})).status).toBe(409);

  await stack.restart();
  await stack.sql("alter table out_of_reach rename to audited_calls");
  await expect.poll(async () => (await tenant.api("GET", "")).status, { timeout: 60_000 }).toBe(404);
  expect(await (await other.caller("main")).toolNames()).toEqual(["hi"]);

  const signIn = {
    kind: "sign-in",
    id: crypto.randomUUID(),
    tenant: tenant.name,
    step: "token",
    outcome: "ok",
  };
  const late = { ...signIn, at: Date.now() };
  const { revision } = await tenant.must("PUT", "/config?wait=true", {});
  await enqueue(stack, [
    late,
    recordOf(tenant, { name: "old" }),
    recordOf(tenant, { name: "new", revision }),
  ]);
  const namesOf = async (kind) => (await auditEntries(tenant, { kind })).map(({ name }) => name);
  await eventually(async () => expect(await namesOf("call")).toEqual(["new"]));
  expect(await namesOf("sign-in")).toEqual([]);
});

test("an account is revoked even if its person's object wakes during the deletion", async () => {
  const { tenant, person, issuer } = await startOAuthTenant({ gateway: stack });
  const alice = await person("alice");
  const timesLogged = (event) =>
    stack.logs.filter((l) => l.includes(event) && l.includes(tenant.name)).length;
  // The first keeps her object waking, and the second stops the deletion before it reaches the accounts.
  await stack.sql("alter table people rename to no_people");
  await alice.connectAccount();
  const accountToken = issuer.issued.at(-2);
  expect(await issuer.provider.AccessToken.find(accountToken)).toMatchObject({ accountId: "alice@notes" });
  await eventually(() => expect(timesLogged("people.index_failed")).toBeGreaterThan(1));
  await stack.sql("alter table tokens rename to no_tokens");
  const deleted = tenant.api("DELETE", "");
  await eventually(() => expect(timesLogged("deletion.failed")).toBeGreaterThan(0));
  const woken = stack.holdAnswerTo(/"tokenPrivateKey" from tenants/);
  await woken.arrived;
  woken.release();
  await stack.sql("alter table no_people rename to people");
  await stack.sql("alter table no_tokens rename to tokens");

  expect((await deleted).status).toBe(200);
  expect(await issuer.provider.AccessToken.find(accountToken)).toBeUndefined();
  await eventually(async () => expect((await objectRows(stack)).join()).not.toContain("Person"));
});

test("the command says when it creates a tenant, and deletes one only when told twice", async () => {
  const { url, adminToken } = sharedStack();
  const tenant = tenantAt(sharedStack(), `typo-${crypto.randomUUID()}`);
  const shell = await adminShell({ POSTERN_URL: url, POSTERN_ADMIN_TOKEN: adminToken });
  const setSecret = () => shell.run(["secret", "set", "key", "--tenant", tenant.name], { input: "s3cret" });
  expect((await setSecret()).output).toContain(`Created the tenant ${tenant.name}`);
  expect((await setSecret()).output).not.toContain("Created");

  const unconfirmed = await shell.run(["tenant", "delete", tenant.name]);
  expect(unconfirmed).toMatchObject({ code: 2, output: expect.stringContaining("--yes") });
  expect(await shell.ok(["tenant", "list"])).toContain(tenant.name);
  expect(await shell.ok(["tenant", "delete", tenant.name, "--yes"])).toContain("Deleted");
  expect((await tenant.api("DELETE", "")).status).toBe(404);
});
