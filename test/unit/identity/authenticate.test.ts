import * as fc from "fast-check";
import { base64url } from "jose";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { holderOf } from "../../../src/dataplane/admission/identity/authenticate.ts";
import { authenticate } from "../../../src/dataplane/admission/identity/index.ts";
import { signAccessToken } from "../../../src/keys/access-token.ts";
import { generateKey } from "../../../src/keys/seal.ts";
import { generateTenantKeys } from "../../../src/keys/tenant-keys.ts";
import { signToken } from "../../../src/keys/token.ts";
import { hashOf } from "../../../src/platform/hash.ts";
import { startAuthorizationServer } from "../../support/authorization-server.ts";

/* What needs a moved clock or a count of signature checks. The e2e tests have the refusals themselves. */

const MINUTE = 60_000;
const keyring = generateKey();
const { keys, tokenPrivateKey } = await generateTenantKeys(keyring, "acme");
const endpoint = { origin: "https://gateway.example.com", tenant: "acme", server: "math" };
const aud = "https://gateway.example.com/t/acme/servers/math/mcp";

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date"] });
  vi.spyOn(console, "error").mockImplementation(() => {});
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

async function tenantWith(issuers) {
  const value = { keys, issuers, revoked: [] };
  const manifest = { tenant: await hashOf(JSON.stringify(value)) };
  const revision = { tenant: "acme", manifest, value: async () => value, server: () => undefined };
  return (token) =>
    authenticate(revision, endpoint, `Bearer ${token}`, true, "").then(
      () => 200,
      (refusal) => refusal.status,
    );
}

async function tenantWithIssuer(options) {
  const server = await startAuthorizationServer(options);
  const claims = { subject: "sub", teams: "groups", roles: "roles" };
  const statusOf = await tenantWith([
    { issuer: server.issuer, audiences: [], claims, require: [], prefix: "" },
  ]);
  return { server, statusOf, keyFetches: () => server.requestsTo("/keys").length };
}

function ownToken(subject) {
  const claims = { id: crypto.randomUUID(), tenant: "acme", subject, teams: ["eng"], roles: [], scopes: [] };
  return signToken(keyring, tokenPrivateKey, { ...claims, expiresAt: Date.now() + MINUTE });
}

test("5,000 callers have their signatures checked once each", async () => {
  const statusOf = await tenantWith([]);
  const tokens = await Promise.all(Array.from({ length: 5000 }, (_, n) => ownToken(`person-${n}`)));
  await Promise.all(tokens.map(statusOf));

  const verify = vi.spyOn(crypto.subtle, "verify");
  expect(new Set(await Promise.all(tokens.map(statusOf)))).toEqual(new Set([200]));
  expect(verify).not.toHaveBeenCalled();
  await statusOf(await ownToken("newcomer"));
  expect(verify).toHaveBeenCalledOnce();
}, 120_000);

test("a warm external token costs neither a signature check nor a fetch", async () => {
  const { server, statusOf, keyFetches } = await tenantWithIssuer();
  const token = await server.sign({ aud });
  await statusOf(token);

  const verify = vi.spyOn(crypto.subtle, "verify");
  expect(await statusOf(token)).toBe(200);
  expect(keyFetches()).toBe(1);
  vi.advanceTimersByTime(5 * MINUTE);
  expect(await statusOf(token)).toBe(200);
  expect(keyFetches()).toBe(2);
  expect(verify).not.toHaveBeenCalled();
});

test.each([
  "/realms/a/.well-known/openid-configuration",
  "/.well-known/oauth-authorization-server/realms/a",
  "/.well-known/openid-configuration/realms/a",
])("keys are discovered through %s", async (metadataPath) => {
  const { server, statusOf } = await tenantWithIssuer({ path: "/realms/a/", metadataPath });
  expect(await statusOf(await server.sign({ aud }))).toBe(200);
});

test("metadata that names another issuer is not believed", async () => {
  const { server, statusOf, keyFetches } = await tenantWithIssuer();
  server.answer = () => Response.json({ issuer: `${server.issuer}/other`, jwks_uri: server.jwksUrl });
  expect(await statusOf(await server.sign({ aud }))).toBe(503);
  expect(keyFetches()).toBe(0);
});

test("tokens with unknown keys cause one fetch in ten seconds", async () => {
  const { server, statusOf, keyFetches } = await tenantWithIssuer();
  await statusOf(await server.sign({ aud }));
  const strangers = await Promise.all(
    Array.from({ length: 30 }, (_, n) => server.sign({ aud }, { kid: `k${n}` })),
  );

  for (const expected of [2, 3]) {
    expect(new Set(await Promise.all(strangers.map(statusOf)))).toEqual(new Set([401]));
    expect(await statusOf(strangers[0])).toBe(401);
    expect(keyFetches()).toBe(expected);
    vi.advanceTimersByTime(10_000);
  }
});

test("a warm token is refused within five minutes of its key being withdrawn", async () => {
  const { server, statusOf } = await tenantWithIssuer();
  const token = await server.sign({ aud });
  expect(await statusOf(token)).toBe(200);

  await server.addKey();
  server.keys.pop();
  vi.advanceTimersByTime(5 * MINUTE);
  expect(await statusOf(token)).toBe(401);
});

test("an issuer's last keys outlast its outage by an hour, and it is asked once in ten seconds", async () => {
  const { server, statusOf } = await tenantWithIssuer();
  const token = await server.sign({ aud });
  await statusOf(token);
  server.answer = () => new Response(null, { status: 500 });

  vi.advanceTimersByTime(59 * MINUTE);
  expect(await statusOf(token)).toBe(200);
  vi.advanceTimersByTime(MINUTE);
  expect(await statusOf(token)).toBe(503);

  server.answer = undefined;
  expect(await statusOf(token)).toBe(503);
  vi.advanceTimersByTime(10_000);
  expect(await statusOf(token)).toBe(200);
});

test("whatever JSON replaces a field of a good token, the answer is 401 and never a crash", async () => {
  const { server, statusOf } = await tenantWithIssuer();
  const tokens = [await server.sign({ aud }), await ownToken("alice")];
  const fields = fc.constantFrom(
    "alg",
    "kid",
    "crit",
    "b64",
    "jwk",
    "iss",
    "sub",
    "aud",
    "exp",
    "nbf",
    "groups",
    "scp",
  );

  const tampered = fc.property(
    fc.constantFrom(...tokens),
    fc.constantFrom(0, 1),
    fields,
    fc.jsonValue(),
    async (token, index, field, value) => {
      const parts = token.split(".");
      const json = JSON.parse(Buffer.from(parts[index], "base64url"));
      parts[index] = base64url.encode(JSON.stringify({ ...json, [field]: value }));
      expect(await statusOf(parts.join("."))).toBe(401);
    },
  );
  await fc.assert(tampered, { seed: 1, numRuns: 500 });
});

test("an issuer's or a sign-in's expired token is refused, and its holder known unless it is forged", async () => {
  const server = await startAuthorizationServer();
  const { issuer } = server;
  const claims = { subject: "sub", teams: "groups", roles: "roles" };
  const issuers = [{ issuer, audiences: [], claims, require: [], prefix: "" }];
  const value = { keys, issuers, revoked: [], signIn: {} };
  const revision = {
    tenant: "acme",
    manifest: { tenant: "hash" },
    value: async () => value,
    server: () => undefined,
  };
  async function holder(token) {
    const presented = [`Bearer ${token}`, true, keyring];
    const refusal = await authenticate(revision, endpoint, ...presented).catch((error) => error);
    expect(refusal.status).toBe(401);
    return (await holderOf(refusal, revision, ...presented))?.caller.subject;
  }

  const caller = { subject: "ann", teams: [], roles: [], scopes: [] };
  const expiresAt = Date.now() - 60 * MINUTE;
  const tokens = [
    await server.sign({ aud, sub: "ann", exp: Math.floor(expiresAt / 1000) }),
    await signAccessToken(
      { keyring, tenant: "acme", keys },
      { caller, source: { issuer }, signIn: "id", expiresAt },
      { iss: "https://gateway.example.com/t/acme", aud, client_id: "client" },
    ),
  ];
  for (const token of tokens)
    expect([await holder(token), await holder(`${token.slice(0, -8)}AAAAAAAA`)]).toEqual(["ann", undefined]);
});
