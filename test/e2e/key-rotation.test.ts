import { randomBytes } from "node:crypto";
import { createLocalJWKSet, jwtVerify } from "jose";
import { beforeAll, expect, test } from "vitest";
import { LIMITS } from "../../src/platform/limits.ts";
import { connectAt, startOAuthTenant } from "../support/accounts.ts";
import { adminShell } from "../support/admin.ts";
import { startConnector, writeClientConfig } from "../support/connector.ts";
import { createTenant, openConfig, textResult } from "../support/harness.ts";
import { answerTo, startScriptedUpstream } from "../support/scripted-calls.ts";
import { NEWER, openSession, sessionOf } from "../support/sessions.ts";
import { oauthClient, statusAt } from "../support/sign-in.ts";
import { sharedStack, startPrivateStack } from "../support/stack.ts";
import { eventually } from "../support/streams.ts";
import { taskServer2026 } from "../support/task-servers.ts";
import { callerAt } from "../support/tenant.ts";
import { startFetchUpstream } from "../support/upstreams.ts";
import { newVisitor } from "../support/visitor.ts";

const WITH_TASKS = { capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } } };
const rotate = (tenant, body?) => tenant.must("POST", "/keys/rotate?wait=true", body);

const [first, second] = [0, 1].map(() => randomBytes(32).toString("base64url"));
let stack: Awaited<ReturnType<typeof startPrivateStack>>;

beforeAll(async () => {
  stack = await startPrivateStack({ bindings: { POSTERN_KEYRING: first } });
});

/** A tenant, and one of each thing that its keys sign. `works` says which of them still do. */
async function tenantWithSignedThings() {
  const asker = await startScriptedUpstream(NEWER);
  asker.onCall = (request) => {
    const asking = { resultType: "input_required", requestState: "step 1" };
    return answerTo(request, request.body.params.requestState ? textResult("done") : asking);
  };
  const endless = { taskSupport: "required", run: () => new Promise(() => {}) };
  const jobs = await startFetchUpstream(taskServer2026({ endless }));
  const config = { ...openConfig({ asker, jobs }, { pageSize: 1 }), signIn: {} };
  config.upstreams.asker.auth = { type: "identity" };
  config.servers.kept = { ...config.servers.main, mode: "stateful" };
  const tenant = await createTenant(config);

  const alice = await tenant.caller("main");
  const admin = await tenant.token({ admin: "read" });
  const client = await oauthClient(tenant);
  const signIn = await client.signIn({ token: alice.token });
  const session = await openSession(callerAt(tenant.endpoint("kept"), alice.token));
  const { nextCursor: cursor } = (await alice.send("tools/list")).result;
  const { requestState } = (await alice.call("work")).result;
  const assertion = asker.requests.at(-1).headers.authorization.replace("Bearer ", "");
  const { taskId } = (await alice.call("endless", {}, WITH_TASKS)).result;

  async function works() {
    const renewed = await tenant.caller("main");
    expect((await renewed.send("tools/list")).status).toBe(200);
    const jwks = await (await fetch(`${tenant.url}/.well-known/jwks.json`)).json();
    const sameSession = sessionOf(callerAt(tenant.endpoint("kept"), renewed.token), session.id);
    return {
      token: (await alice.send("tools/list")).status === 200,
      admin: (await tenant.api("GET", "", undefined, { token: admin })).status === 200,
      accessToken: (await statusAt(tenant.endpoint("main"), signIn)) === 200,
      refreshToken: (await client.refresh(signIn)).status === 200,
      session: (await sameSession.send("ping")).status === 200,
      cursor: !(await renewed.send("tools/list", { cursor })).error,
      requestState: !(await renewed.send("tools/call", { name: "work", requestState })).error,
      task: !(await renewed.send("tasks/get", { taskId }, WITH_TASKS)).error,
      assertion: await jwtVerify(assertion, createLocalJWKSet(jwks)).then(Boolean, () => false),
    };
  }
  return { tenant, asker, works };
}

const namesOf = (outcomes, wanted) => Object.keys(outcomes).filter((name) => outcomes[name] === wanted);

test("all that the old keys signed outlives rotations, and none of it a revocation", async () => {
  const { tenant, asker, works } = await tenantWithSignedThings();
  await rotate(tenant);
  const between = await openSession(await tenant.caller("kept"));
  const { token } = await tenant.must("POST", "/tokens", { subject: "office", connector: true });
  const file = await writeClientConfig({ unused: { url: asker.url } });
  const connector = await startConnector({ url: sharedStack().url, token, file });
  expect(await rotate(tenant, {})).toMatchObject({ previousKeys: 2 });
  expect(namesOf(await works(), false)).toEqual([]);
  expect((await between.send("ping")).status).toBe(200);
  expect(connector.ended).toBe(false);

  expect(await rotate(tenant, { revoke: true })).toMatchObject({ previousKeys: 0 });
  const { items: tokens } = await tenant.must("GET", "/tokens");
  expect(tokens.filter(({ revokedAt }) => !revokedAt)).toEqual([]);
  expect(namesOf(await works(), true)).toEqual([]);
  expect((await tenant.must("GET", "/people/alice")).clients).toEqual([]);
  await eventually(() => expect(connector.ended).toBe(true));
  const { items } = await tenant.must("GET", "/audit?kind=change");
  expect(items.map(({ action }) => action).filter((action) => action.startsWith("keys."))).toEqual([
    "keys.revoke",
    "keys.rotate",
    "keys.rotate",
  ]);
});

test("accounts but no connect link outlive a revocation, and old keys a new keyring, in a tenant from before key ids", async () => {
  const { tenant, person, connectAsAdmin } = await startOAuthTenant({ gateway: stack });
  await stack.sql("update tenants set keys = (keys::jsonb - 'people' - 'id' - 'epoch')::json");
  await tenant.change("PUT", "/secrets/republish", { value: "x" });
  await connectAsAdmin();
  const alice = await person("alice");
  await alice.connectAccount();
  const signIn = await (await oauthClient(tenant)).signIn({ token: alice.token });

  await rotate(tenant);
  await stack.restart({ bindings: { POSTERN_KEYRING: `${second},${first}` } });
  await stack.api("POST", "/keyring/reseal?wait=true");
  await stack.restart({ bindings: { POSTERN_KEYRING: second } });
  expect(await statusAt(tenant.endpoint("main"), signIn)).toBe(200);
  expect(await alice.says()).toBe("alice@notes");

  const newLink = async () => (await tenant.must("POST", "/upstreams/notes/connect")).url;
  let isHalfway = true;
  const browser = newVisitor(({ pathname }) => isHalfway && pathname.endsWith("/notes/callback"));
  const { url: callback } = await connectAt(browser, await newLink(), { login: "mallory" });
  const unused = await newLink();
  await tenant.served((await rotate(tenant, { revoke: true })).revision);
  isHalfway = false;
  expect((await browser.open(callback)).status).toBe(400);
  expect((await browser.open(unused)).status).toBe(404);
  expect((await browser.open(await newLink())).status).toBe(200);
  expect(await (await person("alice")).says()).toBe("alice@notes");
  expect([...(await stack.kvEntries()).values()].join()).not.toMatch(/"revoked\\?":\[\\?"/);
});

test("at the limit the oldest keys are dropped, once no sign-in or token can need them", async () => {
  const tenant = await createTenant({ signIn: { days: 7 } }, stack);
  const { id } = await tenant.must("POST", "/tokens", { subject: "old" });
  await tenant.must("POST", "/keys/rotate");
  const token = await tenant.token({ admin: "read" });
  for (let count = 1; count < LIMITS.previousKeys; count++) await tenant.must("POST", "/keys/rotate");
  const refusal = async () => JSON.stringify(await tenant.api("POST", "/keys/rotate"));
  async function firstRotationWas(daysAgo) {
    const at = Date.now() - daysAgo * 86_400_000;
    const update = "update tenants set keys = jsonb_set(keys::jsonb, $1, $2)::json where name = $3";
    await stack.sql(update, [`{previous,${LIMITS.previousKeys - 2},id}`, at, tenant.name]);
    await stack.sql("update tokens set created_at = $1 where id = $2", [new Date(at - 1000), id]);
  }
  expect((await tenant.api("GET", "", undefined, { token })).status).toBe(200);

  await firstRotationWas(7);
  expect(await refusal()).toMatch(/409.*limit of 20.*in use until/);
  await firstRotationWas(9);
  expect(await refusal()).toMatch(new RegExp(`409.*such as ${id}\\)`));
  await tenant.must("DELETE", `/tokens/${id}`);
  expect(await tenant.must("POST", "/keys/rotate")).toMatchObject({
    previousKeys: LIMITS.previousKeys,
    warnings: [expect.stringContaining("must register again")],
  });
});

test("a misspelt body and a read-only admin are refused, and the command asks before it revokes", async () => {
  const tenant = await createTenant({});
  const token = await tenant.token({ admin: "read" });
  expect((await tenant.api("POST", "/keys/rotate", {}, { token })).status).toBe(403);
  expect((await tenant.api("POST", "/keys/rotate", { revoked: true })).status).toBe(422);
  const asForm = { headers: { "Content-Type": "application/x-www-form-urlencoded" } };
  expect((await tenant.api("POST", "/keys/rotate", { revoke: true }, asForm)).status).toBe(415);

  const { url, adminToken } = sharedStack();
  const shell = await adminShell({
    POSTERN_URL: url,
    POSTERN_ADMIN_TOKEN: adminToken,
    POSTERN_TENANT: tenant.name,
  });
  expect(await shell.ok(["keys", "rotate"])).toContain("Still accepted: 1 earlier set.");
  expect((await shell.run(["keys", "rotate", "--revoke"])).code).toBe(2);
  expect((await tenant.api("GET", "", undefined, { token })).status).toBe(200);
  expect(await shell.json(["keys", "rotate", "--revoke", "--yes"])).toMatchObject({ previousKeys: 0 });
});
