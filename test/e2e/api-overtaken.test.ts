import { beforeAll, describe, expect, test } from "vitest";
import { createAccountTenant, startGuardedUpstream } from "../support/accounts.ts";
import { createTenant, openConfig, startPrivateStack } from "../support/harness.ts";
import { createTenantWithProvider, oauthClient } from "../support/sign-in.ts";

/* An admin's write that was let in, and that a revocation, a block or a deletion overtakes before it commits. */

const LAST_CHECK = /as blocked/;

let stack: Awaited<ReturnType<typeof startPrivateStack>>;

beforeAll(async () => {
  stack = await startPrivateStack();
});

/** Stops the write after each of these statements in turn. Gives a function that lets it end, and gives the status. */
async function pausedWrite(tenant, [method, path, body], statements) {
  const token = await tenant.token({ subject: "mallory", admin: "write" });
  let held = stack.holdAnswerTo(statements[0]);
  const answer = tenant.api(method, path, body, { token });
  await held.arrived;
  for (const statement of statements.slice(1)) {
    held.release();
    held = stack.holdAnswerTo(statement);
    await held.arrived;
  }
  return async () => {
    held.release();
    return (await answer).status;
  };
}

test("no token is issued under the new keys for a token that the old ones signed", async () => {
  const tenant = await createTenant({}, stack);
  const write = ["POST", "/tokens", { subject: "eve", admin: "write" }];
  const finish = await pausedWrite(tenant, write, [LAST_CHECK, LAST_CHECK]);
  await tenant.must("POST", "/keys/rotate", { revoke: true });
  expect(await finish()).toBe(401);
  const { items } = await tenant.must("GET", "/tokens");
  expect(items.filter(({ revokedAt }) => !revokedAt)).toEqual([]);
});

test("no token is issued for an admin who is blocked meanwhile", async () => {
  const tenant = await createTenant({}, stack);
  const write = ["POST", "/tokens", { subject: "eve", admin: "write" }];
  const finish = await pausedWrite(tenant, write, [LAST_CHECK, LAST_CHECK]);
  await tenant.must("PUT", "/people/mallory/block");
  expect(await finish()).toBe(401);
  const { items } = await tenant.must("GET", "/tokens");
  expect(items.map(({ subject }) => subject)).toEqual(["mallory"]);
});

const OVERTAKERS = {
  "a block": (tenant) => tenant.must("PUT", "/people/mallory/block"),
  "a revocation of the keys": (tenant) => tenant.must("POST", "/keys/rotate", { revoke: true }),
  "a revocation of the token": async (tenant) => {
    const { items } = await tenant.must("GET", "/tokens");
    await tenant.must("DELETE", `/tokens/${items[0].id}`);
  },
};

describe.each(Object.keys(OVERTAKERS))("after %s", (name) => {
  test.each([
    ["PUT", "/config", { leaseSeconds: 600 }],
    ["PUT", "/secrets/key", { value: "s3cret" }],
    ["PUT", "/people/alice/block", {}],
    ["POST", "/keys/rotate", {}],
  ])("%s %s saves nothing", async (...write) => {
    const tenant = await createTenant({}, stack);
    const finish = await pausedWrite(tenant, write, [LAST_CHECK, LAST_CHECK]);
    await OVERTAKERS[name](tenant);
    expect(await finish()).toBe(401);
    const query = "select action from changes where tenant = $1 and actor = 'sub:mallory'";
    expect(await stack.sql(query, [tenant.name])).toEqual([]);
  });
});

test("an account that is disconnected while its admin is blocked is on record", async () => {
  const upstream = await startGuardedUpstream("2026-07-28", async () => "admin");
  const auth = { type: "personal-key" };
  const { tenant, connectAsAdmin } = await createAccountTenant(upstream, auth, { gateway: stack });
  await connectAsAdmin({ key: "key-of-admin" });
  const finish = await pausedWrite(tenant, ["DELETE", "/upstreams/notes/account"], [LAST_CHECK]);
  await tenant.must("PUT", "/people/mallory/block");
  const status = await finish();
  const { connected } = await tenant.must("GET", "/upstreams/notes/account");
  const query = "select action from changes where tenant = $1 and actor = 'sub:mallory'";
  expect([status, connected, await stack.sql(query, [tenant.name])]).toEqual([
    200,
    false,
    [{ action: "account.disconnect" }],
  ]);
});

test("an admin can still revoke their own token", async () => {
  const tenant = await createTenant({}, stack);
  const { id, token } = await tenant.must("POST", "/tokens", { subject: "alice", admin: "write" });
  expect((await tenant.api("DELETE", `/tokens/${id}`, undefined, { token })).status).toBe(200);
  expect((await tenant.api("GET", "", undefined, { token })).status).toBe(401);
});

test("a sign-in that a block overtakes gets no admin token", async () => {
  const admins = [{ to: ["sub:alice"], access: "write" }];
  const { tenant } = await createTenantWithProvider({ ...openConfig({}), admins }, { alice: {} }, stack);
  const command = await oauthClient(tenant, { id: "postern-command" });
  const code = await command.code({ login: "alice" }, { resource: undefined });
  const held = stack.holdAnswerTo(/^select from blocks/);
  const proof = { clientId: "postern-command", code, codeVerifier: command.verifier };
  const answer = tenant.api("POST", "/login", proof, { token: "" });
  await held.arrived;
  await tenant.must("PUT", "/people/alice/block");
  held.release();
  expect((await answer).status).toBe(401);
  const { items } = await tenant.must("GET", "/tokens");
  expect(items.filter(({ subject }) => subject === "alice")).toEqual([]);
});

test("an edit that lost a race is not tried again once the keys are revoked", async () => {
  const tenant = await createTenant({}, stack);
  const write = ["PUT", "/config", { leaseSeconds: 600 }];
  const finish = await pausedWrite(tenant, write, [LAST_CHECK, LAST_CHECK, /select name from secrets/]);
  await tenant.must("POST", "/keys/rotate", { revoke: true });
  await tenant.must("PUT", "/config", { leaseSeconds: 700 });
  expect(await finish()).toBe(401);
  expect(await tenant.must("GET", "/config")).toEqual({ leaseSeconds: 700 });
});

test.each([
  ["/config", {}],
  ["/secrets/key", { value: "s3cret" }],
])("a PUT of %s does not bring back a deleted tenant", async (path, body) => {
  const tenant = await createTenant({}, stack);
  const finish = await pausedWrite(tenant, ["PUT", path, body], [LAST_CHECK, LAST_CHECK]);
  await tenant.must("DELETE", "");
  expect(await finish()).toBe(404);
  expect((await tenant.api("GET", "")).status).toBe(404);
});
