import { beforeAll, expect, test } from "vitest";
import { createTenant, startPrivateStack } from "../support/harness.ts";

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
