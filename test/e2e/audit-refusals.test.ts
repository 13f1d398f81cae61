import { expect, test } from "vitest";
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

test.each(ERAS)(
  "a %s client's 401s and 403s are recorded, with a subject only if it is verified",
  async (era) => {
    const tenant = await guarded({ requiredScopes: { call: ["math"] } });
    const mint = (claims) => tenant.must("POST", "/tokens", claims);
    const [outsider, unscoped, revoked] = await Promise.all(
      [{ subject: "olga" }, { subject: "uma", teams: ["eng"] }, { subject: "rex", teams: ["eng"] }].map(mint),
    );
    await tenant.change("DELETE", `/tokens/${revoked.id}`);
    const forged = `${unscoped.token.slice(0, -8)}AAAAAAAA`;
    const headers = { "CF-Connecting-IP": "192.0.2.7", "User-Agent": "curl/8" };
    for (const token of [undefined, forged, revoked.token, outsider.token, unscoped.token]) {
      await callerAt(tenant.endpoint("main"), token).call("sum", {}, { era, headers });
    }

    const mine = () => refusals(tenant, { ip: "192.0.2.7" });
    await expect.poll(mine).toHaveLength(5);
    const listed = await mine();
    expect(
      listed.map(({ status, verified, subject, tokenId }) => [status, verified, subject, tokenId]).sort(),
    ).toEqual([
      [401, false, undefined, undefined],
      [401, false, undefined, undefined],
      [401, true, "rex", revoked.id],
      [403, true, "olga", outsider.id],
      [403, true, "uma", unscoped.id],
    ]);
    expect(await refusals(tenant, { status: "403", subject: "uma" })).toMatchObject([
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

test("a connector that is refused is recorded", async () => {
  const { WebSocket } = await import("ws");
  const { SUBPROTOCOL } = await import("../../src/upstream/connector/wire.ts");
  const tenant = await createTenant({});
  const socket = new WebSocket(`${tenant.url}/connector`, SUBPROTOCOL, {
    headers: { authorization: "Bearer x" },
  });
  await new Promise((resolve) => socket.once("error", resolve));
  await expect
    .poll(() => refusals(tenant))
    .toMatchObject([{ endpoint: "connector", status: 401, verified: false }]);
});

test("a flood of strangers is counted, and crowds out no verified caller", async () => {
  const tenant = await guarded();
  const outsider = await tenant.caller("main");
  const stranger = callerAt(tenant.endpoint("main"), "guess");
  for (let network = 0; network < 15; network++) {
    const headers = { "CF-Connecting-IP": `192.0.2.${network}` };
    await Promise.all(Array.from({ length: 10 }, () => stranger.send("tools/list", {}, { headers })));
  }
  await outsider.send("tools/list");

  const accountedFor = async () =>
    (await refusals(tenant)).reduce((sum, { omitted = 1 }) => sum + omitted, 0);
  await expect.poll(accountedFor).toBe(151);
  const listed = await refusals(tenant);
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
