import { afterEach, describe, expect, test, vi } from "vitest";
import { adminAccess, membershipsOf, withTeams } from "../../../src/contracts/teams.ts";
import { checkDocument } from "../../../src/control/config/check.ts";
import { generateKey } from "../../../src/keys/seal.ts";
import { generateTenantKeys, peopleKey, resealTenantKeys } from "../../../src/keys/tenant-keys.ts";
import { linkOf, secretOfLink } from "../../../src/people/accounts/link.ts";
import { isAllowed, isRegistered, isSafeRedirect } from "../../../src/people/oauth/redirect-uris.ts";
import { serverOf } from "../../../src/people/oauth/resource.ts";
import { SignIns } from "../../../src/people/person/sign-ins.ts";
import { networkOf } from "../../../src/platform/address.ts";

const alice = { subject: "alice", teams: ["ops"], roles: [], scopes: [] };

describe("a redirect URI", () => {
  test.each([
    "https://app.example/back?a=1",
    "http://localhost:1/a",
    "http://[::1]/a",
    "com.example.app:/back",
  ])("may be %s", (uri) => expect(isSafeRedirect(uri)).toBe(true));

  test.each([
    "http://app.example/back",
    "http://localhost.app.example/",
    "JavaScript:alert(1)",
    "data:text/html,a",
    "https://app.example/#",
    "https://app.example@other.example/",
    "https://app.example/\r\nSet-Cookie: a=b",
    "/back",
    "https:app.example/../authorize",
    "http:/localhost/back",
  ])("may not be %j", (uri) => expect(isSafeRedirect(uri)).toBe(false));

  test.each([
    ["http://127.0.0.1:2/back", "http://127.0.0.1:1/back", true],
    ["http://127.0.0.1:2/other", "http://127.0.0.1:1/back", false],
    ["https://app.example:2/back", "https://app.example/back", false],
    ["https://app.example/back/more", "https://app.example/back", false],
  ])("%s, where %s is registered: %s", (uri, registered, fits) =>
    expect(isRegistered(uri, [registered])).toBe(fits),
  );

  test.each([
    ["https://a.corp.example/back", "https://*.corp.example/*", true],
    ["https://other.example/.corp.example/", "https://*.corp.example/*", false],
    ["https://other.example\\.corp.example/", "https://*.corp.example/*", false],
    ["https://other.example?.corp.example/", "https://*.corp.example/*", false],
    ["http://localhost:5/back", "http://localhost/*", true],
    ["http://localhost:5/back", "http://localhost:*", true],
    ["cursor://app/back", "cursor:*", true],
  ])("%s, under the pattern %s: %s", (uri, pattern, fits) => expect(isAllowed(uri, [pattern])).toBe(fits));
});

test("a resource names one server of this tenant", () => {
  const tenant = { url: "https://gate.example/t/acme" };
  expect(serverOf(tenant, ["HTTPS://Gate.example:443/t/acme/servers/math/mcp/"])).toBe("math");
  for (const path of ["/t/acme2/servers/math/mcp", "/t/acme/servers/math/mcp#a", "/t/acme"]) {
    expect(() => serverOf(tenant, [`https://gate.example${path}`])).toThrow("must be one URL");
  }
});

test("the addresses of one IPv6 /64 are one network", () => {
  const networks = ["2001:db8::1", "2001:db8:0:0:5:6:7:8", "2001:db8::1:5:6:7:8", "192.0.2.1"].map(networkOf);
  expect(networks).toEqual(["2001:db8:0:0", "2001:db8:0:0", "2001:db8:0:1", "192.0.2.1"]);
});

test("teams join by way of other teams, and a circle ends", () => {
  const memberships = membershipsOf({
    a: ["team:b", "team:ops"],
    b: ["team:a"],
    c: ["sub:bob"],
    all: ["any"],
  });
  expect(withTeams(alice, memberships).teams.sort()).toEqual(["a", "all", "b", "ops"]);
});

test("an admin has the most that any entry gives them", () => {
  const read = { to: ["any"], access: "read" };
  expect(adminAccess(alice, [read, { to: ["team:ops"], access: "write" }])).toBe("write");
  expect(adminAccess(alice, [read, { to: ["team:eng"], access: "write" }])).toBe("read");
  expect(adminAccess(alice, [])).toBeUndefined();
});

test.each([
  [{ issuer: "other", clientId: "a" }, "issuer"],
  [{ clientId: "a" }, "issuer"],
  [{ issuer: "corp" }, "clientId"],
  [{ issuer: "corp", clientId: "a", secret: "unset" }, "secret"],
  [{ issuerScopes: ["email"] }, "issuerScopes"],
  [{ issuerParameters: { redirect_uri: "a" } }, "issuerParameters"],
  [{ accessSeconds: 59 }, "accessSeconds"],
])("signIn %j has a fault at %s", (signIn, field) => {
  const document = { issuers: { corp: { issuer: "https://login.example.com" } }, signIn };
  const { faults } = checkDocument(document, { local: false, hasSecret: () => false });
  expect(faults.map(({ path }) => path)).toEqual([["signIn", field]]);
});

test.each([{}, { people: undefined }])(
  "the people's key outlives a change of keyring (%#)",
  async (older) => {
    const [before, after] = [generateKey(), generateKey()];
    const generated = await generateTenantKeys(before, "acme");
    const keySet = { ...generated, keys: { ...generated.keys, ...older } };
    const { keys } = await resealTenantKeys(`${after},${before}`, "acme", keySet);
    expect(await peopleKey(after, "acme", keys)).toBe(await peopleKey(before, "acme", keySet.keys));
  },
);

describe("as time passes", () => {
  afterEach(() => void vi.useRealTimers());

  function started(...ids: string[]) {
    vi.useFakeTimers({ now: 0 });
    const stored = new Map();
    const signIns = new SignIns(Object.assign(stored, { put: stored.set, list: stored.entries }));
    for (const [index, id] of ids.entries()) {
      signIns.add({
        id,
        generation: 0,
        rotatedAt: index,
        startedAt: index,
        codeExpiresAt: 1000,
        expiresAt: 100_000,
      });
    }
    return { signIns, stored };
  }

  test("a used refresh token gives the same successor for 30 seconds, and then ends the sign-in", () => {
    const { signIns } = started("a");
    signIns.rotate("a", signIns.redeem("a").generation);
    vi.advanceTimersByTime(29_999);
    expect(signIns.rotate("a", 1).generation).toBe(2);
    vi.advanceTimersByTime(1);
    expect(() => signIns.rotate("a", 1)).toThrow("has ended");
    expect(() => signIns.rotate("a", 2)).toThrow("has ended");
  });

  test("a code expires, and later a sign-in, and neither stays stored", () => {
    const { signIns, stored } = started("redeemed", "late");
    signIns.redeem("redeemed");
    vi.advanceTimersByTime(1000);
    expect(() => signIns.redeem("late")).toThrow("has ended");
    expect(signIns.list()).toMatchObject([{ id: "redeemed" }]);
    vi.advanceTimersByTime(99_000);
    expect([signIns.list(), stored.size]).toEqual([[], 0]);
  });

  test("the 101st sign-in ends the one that was used least recently", () => {
    const { stored } = started(...Array.from({ length: 101 }, (_, index) => `${index}`));
    expect([stored.size, stored.has("sign-in:0"), stored.has("sign-in:1")]).toEqual([100, false, true]);
  });
});

test("a code counts toward a person's sign-ins only once it is redeemed", () => {
  const stored = new Map();
  const signIns = new SignIns({
    get: (key) => stored.get(key),
    put: (key, value) => stored.set(key, value),
    delete: (key) => stored.delete(key),
    list: () => stored,
  });
  const expiresAt = Date.now() + 60_000;
  for (let n = 0; n < 100; n++) signIns.add({ id: `live${n}`, rotatedAt: n, expiresAt });
  for (let n = 0; n < 101; n++)
    signIns.add({ id: `code${n}`, rotatedAt: 100 + n, expiresAt, codeExpiresAt: expiresAt });
  expect(stored.size).toBe(200);
  expect(signIns.get("live0").id).toBe("live0");
  signIns.redeem("code100");
  expect(() => signIns.get("live0")).toThrow("has ended");
  expect(stored.size).toBe(199);
});

test("an admin's link is known by its tag, for one tenant and one upstream", async () => {
  const key = { tenant: "acme", key: generateKey() };
  const link = await linkOf(key, "notes", "secret");
  expect(await secretOfLink(key, "notes", link)).toBe("secret");
  expect(await secretOfLink(key, "other", link)).toBeUndefined();
  expect(await secretOfLink({ ...key, key: generateKey() }, "notes", link)).toBeUndefined();
  expect(await secretOfLink(key, "notes", "x")).toBeUndefined();
});
