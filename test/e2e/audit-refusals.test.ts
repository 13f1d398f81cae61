import { once } from "node:events";
import { beforeAll, expect, test, vi } from "vitest";
import { WebSocket } from "ws";
import { SUBPROTOCOL } from "../../src/upstream/connector/wire.ts";
import { callApi } from "../support/api.ts";
import { auditEntries } from "../support/audit.ts";
import { callerAt, createTenant, ERAS, openConfig, sharedStack, tenantAt } from "../support/harness.ts";
import { startPolicyUpstream } from "../support/policy-upstream.ts";
import { openSession } from "../support/sessions.ts";

const refusals = (tenant, query = {}) => auditEntries(tenant, { kind: "refusal", ...query });

async function guarded(server = {}) {
  const calc = await startPolicyUpstream("2026-07-28");
  const grants = [{ to: ["team:eng"], access: "all" }];
  return await createTenant(openConfig({ calc }, { grants, ...server }));
}

let tenant;
let tokens;
let flooded;

// Tokens take seconds to expire, and a flood to be counted, so the tests share those waits.
beforeAll(async () => {
  [tenant, flooded] = await Promise.all([guarded({ requiredScopes: { call: ["math"] } }), flood()]);
  const [expired, connector, outsider, unscoped, revoked] = await Promise.all(
    [
      { subject: "eve", teams: ["eng"], expiresInSeconds: 1 },
      { subject: "office", connector: true, expiresInSeconds: 1 },
      { subject: "olga" },
      { subject: "uma", teams: ["eng"] },
      { subject: "rex", teams: ["eng"] },
    ].map((claims) => tenant.must("POST", "/tokens", claims)),
  );
  await tenant.change("DELETE", `/tokens/${revoked.id}`);
  tokens = { expired, connector, outsider, unscoped, revoked };
  await vi.waitUntil(
    () => [expired, connector].every(({ expiresAt }) => Date.now() > Date.parse(expiresAt)),
    30_000,
  );
});

/** A tenant that has refused 80 strangers from 8 networks, and then one caller. */
async function flood() {
  const tenant = await guarded();
  const outsider = await tenant.caller("main");
  const stranger = callerAt(tenant.endpoint("main"), "guess");
  for (let network = 0; network < 8; network++) {
    const headers = { "CF-Connecting-IP": `192.0.2.${network}` };
    await Promise.all(Array.from({ length: 10 }, () => stranger.send("tools/list", {}, { headers })));
  }
  await outsider.send("tools/list");
  return tenant;
}

test.each(ERAS)(
  "a %s client's 401s and 403s are recorded, with a subject only if it is verified",
  async (era) => {
    const { expired, outsider, unscoped, revoked } = tokens;
    const forged = [unscoped, expired].map(({ token }) => `${token.slice(0, -8)}AAAAAAAA`);
    const ip = `192.0.2.${ERAS.indexOf(era)}`;
    const headers = { "CF-Connecting-IP": ip, "User-Agent": "curl/8" };
    for (const token of [
      undefined,
      ...forged,
      expired.token,
      revoked.token,
      outsider.token,
      unscoped.token,
    ]) {
      await callerAt(tenant.endpoint("main"), token).call("sum", {}, { era, headers });
    }

    const mine = () => refusals(tenant, { ip });
    await expect.poll(mine).toHaveLength(7);
    const listed = await mine();
    expect(
      listed.map(({ status, verified, subject, tokenId }) => [status, verified, subject, tokenId]).sort(),
    ).toEqual([
      ...Array(3).fill([401, false, undefined, undefined]),
      [401, true, "eve", expired.id],
      [401, true, "rex", revoked.id],
      [403, true, "olga", outsider.id],
      [403, true, "uma", unscoped.id],
    ]);
    expect(await refusals(tenant, { status: "403", subject: "uma", ip })).toMatchObject([
      { endpoint: "mcp", server: "main", client: "curl/8", reason: "This request requires the scopes: math" },
    ]);
    expect(JSON.stringify(listed)).not.toContain("eyJ");
    expect((await auditEntries(tenant)).map(({ kind }) => kind)).not.toContain("refusal");
  },
);

test("a refusal by a session's object is recorded once", async () => {
  const tenant = await guarded({ mode: "stateful", requiredScopes: { call: ["math"] } });
  const session = await openSession(await tenant.caller("main", { teams: ["eng"] }));
  expect((await session.call("sum")).status).toBe(403);
  await expect.poll(() => refusals(tenant)).toMatchObject([{ status: 403, subject: "alice" }]);
});

test("the API's refusals name the route, and go to the tenant of a verified token", async () => {
  const [tenant, other] = await Promise.all([createTenant({}), createTenant({})]);
  const { id, token } = await tenant.must("POST", "/tokens", { subject: "dana", admin: "read" });
  await tenant.api("DELETE", `/tokens/${token}`, undefined, { token });
  await other.api("GET", "/config", undefined, { token });
  await tenant.must("DELETE", `/tokens/${id}`);
  await callApi(sharedStack(), "GET", "/whoami", undefined, { token });
  await tenant.api("GET", "/secrets", undefined, { token: "guess" });

  await expect.poll(() => refusals(tenant)).toHaveLength(4);
  const listed = await refusals(tenant);
  expect(
    listed.map(({ endpoint, status, route, tokenId }) => [endpoint, status, route, tokenId]).sort(),
  ).toEqual([
    ["api", 401, "GET /api/v1/tenants/{tenant}/secrets", undefined],
    ["api", 401, "GET /api/v1/whoami", id],
    ["api", 403, "DELETE /api/v1/tenants/{tenant}/tokens/{id}", id],
    ["api", 403, "GET /api/v1/tenants/{tenant}/config", id],
  ]);
  expect(await refusals(other)).toEqual([]);
});

test("a connector that is refused is recorded, by name if its token has only expired", async () => {
  for (const token of ["x", tokens.connector.token]) {
    const headers = { authorization: `Bearer ${token}`, "CF-Connecting-IP": "192.0.2.9" };
    await once(new WebSocket(`${tenant.url}/connector`, SUBPROTOCOL, { headers }), "error");
  }
  const mine = () => refusals(tenant, { ip: "192.0.2.9" });
  await expect.poll(mine).toHaveLength(2);
  expect(
    (await mine())
      .map(({ endpoint, status, verified, subject }) => [endpoint, status, verified, subject])
      .sort(),
  ).toEqual([
    ["connector", 401, false, undefined],
    ["connector", 401, true, "office"],
  ]);
});

test("a flood of strangers is counted, and crowds out no verified caller", async () => {
  const accountedFor = async () =>
    (await refusals(flooded)).reduce((sum, { omitted = 1 }) => sum + omitted, 0);
  await expect.poll(accountedFor).toBe(81);
  const listed = await refusals(flooded);
  expect(listed.filter(({ verified, omitted }) => !verified && !omitted)).toHaveLength(60);
  expect(listed.filter(({ verified }) => verified)).toMatchObject([{ subject: "alice", status: 403 }]);
});

test("a tenant does not inherit refusals from before it existed", async () => {
  const tenant = tenantAt(sharedStack(), `t-${crypto.randomUUID()}`);
  expect((await callerAt(tenant.endpoint("main"), "guess").send("tools/list")).status).toBe(401);
  expect((await tenant.api("GET", "/config", undefined, { token: "guess" })).status).toBe(401);
  await tenant.must("PUT", "/config?wait=true", {});
  expect(await refusals(tenant)).toEqual([]);
});
