import { dump } from "js-yaml";
import { beforeAll, describe, expect, test } from "vitest";
import { startAuthorizationServer } from "../support/authorization-server.ts";
import {
  createTenant,
  ERAS,
  openConfig,
  sharedStack,
  startRawUpstream,
  startUpstream,
  tenantAt,
} from "../support/harness.ts";
import { startPets } from "../support/pets.ts";

/** A tenant with the secret `key`, whose server `main` shows everything of the upstream `pets`. */
async function tenantFor(pets, settings = {}, server = {}) {
  const tenant = tenantAt(sharedStack(), `t-${crypto.randomUUID()}`);
  await tenant.must("PUT", "/secrets/key", { value: "s3cret-value" });
  const upstreams = {
    pets: { url: `${pets.origin}/v1`, openapi: `${pets.origin}/openapi.json`, ...settings },
  };
  await tenant.must("PUT", "/config?wait=true", { ...openConfig(upstreams, server), upstreams });
  return tenant;
}

const statusOf = async (tenant) => (await tenant.must("GET", "/upstreams/pets")).status;
const textOf = ({ result }) => result.content[0].text;

test.each(
  ERAS.flatMap((era) => [
    [era, "stateless"],
    [era, "stateful"],
  ]),
)("a %s client of a %s server lists and calls an API's operations", async (era, mode) => {
  const pets = await startPets();
  const client = await (await (await tenantFor(pets, {}, { mode })).caller("main")).connect(era);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["getPet", "addPet", "setPhoto"]);
  expect(tools[0].annotations.readOnlyHint).toBe(true);

  pets.reset();
  const result = await client.callTool({ name: "getPet", arguments: { id: "a/b", fields: ["x", "y"] } });
  expect(result).toMatchObject({ content: [{ text: '{"name":"Rex"}' }], structuredContent: { name: "Rex" } });
  expect(pets.requests).toMatchObject([
    { verb: "GET", path: "/v1/pets/a%2Fb?fields=x&fields=y", headers: { accept: "application/json" } },
  ]);
});

test("a plan is in the catalog and in no client's list, and what cannot be served has its reason", async () => {
  const expose = { pets: { tools: ["*"], overrides: { getPet: { name: "pet" } } } };
  const tenant = await tenantFor(await startPets(), { version: "1.2.*" }, { expose });
  expect(await statusOf(tenant)).toMatchObject({ state: "up", protocol: "OpenAPI 3.0", version: "1.2.0" });
  expect((await tenant.must("GET", "/upstreams/pets/catalog")).items).toMatchObject([
    { name: "getPet", definition: { request: { path: "/pets/{id}" } } },
    { name: "addPet" },
    { name: "setPhoto" },
    { name: "importPets", state: "invalid", reason: expect.stringContaining("leaves the document") },
  ]);

  const alice = await tenant.caller("main");
  const { result } = await alice.send("tools/list");
  expect(JSON.stringify(result)).not.toMatch(/"request"|\/pets/);
  expect(textOf(await alice.call("pet", { id: "1" }))).toBe('{"name":"Rex"}');
});

test("an operation with a fixed argument is found by search without its plan, and called", async () => {
  const pets = await startPets();
  const expose = { pets: { tools: ["*"], overrides: { getPet: { arguments: { id: { value: "7" } } } } } };
  const alice = await (await tenantFor(pets, {}, { expose, toolMode: "search" })).caller("main");
  const { result } = await alice.call("search_tools", { query: "get pet" });
  expect(result.structuredContent.tools[0].name).toBe("getPet");
  expect(JSON.stringify(result)).not.toMatch(/"request"|\/pets/);

  await alice.call("call_read_only_tool", { name: "getPet", arguments: {} });
  expect(pets.requests.at(-1).path).toBe("/v1/pets/7");
});

test("an MCP server's own member called request is relayed like any other", async () => {
  const tool = { name: "own", inputSchema: { type: "object" }, request: { path: "/x" } };
  const calc = await startUpstream("2026-07-28", ({ server }) => {
    server.registerCapabilities({ tools: {} });
    server.setRequestHandler("tools/list", () => ({ tools: [tool] }));
  });
  const alice = await (await createTenant(openConfig({ calc }))).caller("main");
  expect((await alice.send("tools/list")).result.tools).toEqual([tool]);
});

test("under review, an operation that moves to another path waits for approval", async () => {
  const pets = await startPets();
  const tenant = await tenantFor(pets);
  const { upstreams } = await tenant.must("GET", "/config");
  await tenant.must("PUT", "/upstreams/pets?wait=true", { ...upstreams.pets, changes: "review" });
  const { "/pets/{id}": moved, ...others } = pets.document.paths;
  pets.document.paths = { "/admin/{id}": moved, ...others };
  await tenant.change("POST", "/upstreams/pets/refresh");

  const alice = await tenant.caller("main");
  expect(await alice.toolNames()).toEqual(["addPet", "setPhoto"]);
  const [pending] = (await tenant.must("GET", "/upstreams/pets/catalog?state=pending")).items;
  expect(pending.diff).toEqual([{ path: ["request", "path"], before: "/pets/{id}", after: "/admin/{id}" }]);

  await tenant.change("POST", "/upstreams/pets/approve", { hashes: [pending.hash] });
  await alice.call("getPet", { id: "1" });
  expect(pets.requests.at(-1).path).toBe("/v1/admin/1");
});

test("a catalog of operations is not served once the upstream is said to speak MCP", async () => {
  const pets = await startPets();
  const tenant = await tenantFor(pets);
  const { warnings } = await tenant.change("PUT", "/upstreams/pets", { url: `${pets.origin}/v1` });
  expect(warnings).toContainEqual(expect.stringContaining("pets is withheld"));
  expect(await (await tenant.caller("main")).toolNames()).toEqual([]);
});

test("grants, policies, validation and the path's guard all stop a call before the API", async () => {
  const pets = await startPets();
  const grants = [{ to: ["any"], access: { tools: ["pets/getPet"] } }];
  const policies = [{ use: "deny", when: "args.id == 'boss'", message: "Not that one." }];
  const alice = await (await tenantFor(pets, {}, { grants, policies })).caller("main");
  pets.reset();
  expect((await alice.call("addPet", { body: {} })).error.message).toBe("Unknown tool: addPet");
  expect(textOf(await alice.call("getPet", { id: "boss" }))).toBe("Not that one.");
  expect(textOf(await alice.call("getPet", { id: 1 }))).toMatch(/^Invalid arguments: .*must be a string/);
  expect(textOf(await alice.call("getPet", { id: ".." }))).toMatch(/^Invalid arguments: no segment/);
  expect(pets.requests).toEqual([]);
});

test("a JSON body and a file arrive whole", async () => {
  const pets = await startPets();
  const alice = await (await tenantFor(pets)).caller("main");
  pets.reset();
  await alice.call("addPet", { body: { id: JSON.rawJSON("9007199254740993") } });
  await alice.call("setPhoto", { id: "1", body: { photo: btoa("a photo"), note: "é" } });

  const [added, { text, headers }] = pets.requests;
  expect(added).toMatchObject({ verb: "POST", path: "/v1/pets", text: '{"id":9007199254740993}' });
  const form = await new Response(text, { headers }).formData();
  expect([await form.get("photo").text(), form.get("note")]).toEqual(["a photo", "é"]);
});

describe("an answer", () => {
  let pets;
  let alice;
  beforeAll(async () => {
    pets = await startPets();
    alice = await (await tenantFor(pets, { headers: { "X-Key": { secret: "key" } } })).caller("main");
  });

  async function answering(status, headers, body) {
    pets.reset();
    pets.answer = (response) => response.writeHead(status, headers).end(body);
    const { result } = await alice.call("getPet", { id: "1" });
    expect(pets.requests).toHaveLength(1);
    return result;
  }
  const typed = (type) => ({ "content-type": type });
  const text = (text) => ({ content: [{ type: "text", text }] });
  const failed = (message) => ({ ...text(message), isError: true });
  const BYTES = Buffer.from([0x89, 0xe9]);

  test.each([
    [
      "an image",
      200,
      typed("image/png"),
      BYTES,
      { content: [{ type: "image", mimeType: "image/png", data: "iek=" }] },
    ],
    ["Latin-1 text", 200, typed("text/plain; charset=iso-8859-1"), BYTES.subarray(1), text("é")],
    ["other bytes", 200, typed("application/pdf"), BYTES, { content: [{ resource: { blob: "iek=" } }] }],
    ["untyped bytes that happen to be UTF-8", 200, {}, "\0", { content: [{ resource: { blob: "AA==" } }] }],
    ["broken JSON", 200, typed("application/json"), "{", text("{")],
    ["a JSON list", 200, typed("application/json"), "[1]", { ...text("[1]"), structuredContent: [1] }],
    ["nothing", 204, {}, "", text("HTTP 204")],
    ["a refusal", 404, typed("application/json"), '{"no":1}', failed('HTTP 404: {"no":1}')],
    ["a redirect", 307, { location: "/v1/elsewhere" }, "", failed("HTTP 307")],
    ["too much", 200, {}, "x".repeat(4 * 2 ** 20 + 1), failed(expect.stringContaining("limit of 4 MiB"))],
  ])("of %s", async (_, status, headers, body, expected) => {
    expect(await answering(status, headers, body)).toMatchObject(expected);
  });

  test("that quotes a header's secret has it masked", async () => {
    expect(await answering(401, {}, "Bad key s3cret-value")).toMatchObject(
      failed("HTTP 401: Bad key [credential]"),
    );
  });

  test("to HEAD may declare any length", async () => {
    const api = await startPets();
    api.document.paths = { "/archive": { head: {} } };
    api.answer = (response) => response.writeHead(200, { "content-length": 2 ** 30 }).end();
    expect(textOf(await (await (await tenantFor(api)).caller("main")).call("head_archive"))).toBe("HTTP 200");
  });

  test("that never ends is a timeout", async () => {
    const slow = Object.assign(await startPets(), { answer: (response) => response.write("{") });
    const caller = await (await tenantFor(slow, { timeoutSeconds: 2 })).caller("main");
    expect(textOf(await caller.call("getPet", { id: "1" }))).toBe(
      "Tool execution failed: the upstream timed out",
    );
    await expect.poll(() => slow.requests.find(({ path }) => path === "/v1/pets/1").aborted).toBe(true);
  });
});

describe("credentials", () => {
  test("go with the poll and the call, and no argument replaces a header of theirs", async () => {
    const [pets, { tokenUrl }] = [await startPets(), await startAuthorizationServer()];
    const auth = { type: "client-credentials", tokenUrl, clientId: "postern", secret: "key" };
    const settings = { auth, headers: { "X-Org": "acme" }, openapi: "/openapi.json" };
    const alice = await (await tenantFor(pets, settings)).caller("main");
    expect(textOf(await alice.call("getPet", { id: "1", "X-Org": "other" }))).toMatch(/^Invalid arguments/);
    await alice.call("getPet", { id: "1" });

    const headers = { authorization: expect.stringMatching(/^Bearer /), "x-org": "acme" };
    expect(pets.requests).toMatchObject([
      { path: "/v1/openapi.json", headers },
      { path: "/v1/pets/1", headers },
    ]);
  });

  test("win over an argument of a catalog that was polled before they were set", async () => {
    const pets = await startPets();
    const tenant = await tenantFor(pets);
    const settings = { url: `${pets.origin}/v1`, openapi: "/gone.html", headers: { "x-org": "acme" } };
    await tenant.change("PUT", "/upstreams/pets", settings);
    await (await tenant.caller("main")).call("getPet", { id: "1", "X-Org": "other" });
    expect(pets.requests.at(-1)).toMatchObject({ path: "/v1/pets/1", headers: { "x-org": "acme" } });
  });

  test.each(["named", "redirected to"])(
    "never go to another origin that is %s for the document",
    async (how) => {
      const pets = await startPets();
      const docs = await startRawUpstream((_, response) => void response.end(`\uFEFF${dump(pets.document)}`));
      pets.answer = (response) => response.writeHead(302, { location: docs.url }).end();
      const openapi = how === "named" ? docs.url : `${pets.origin}/docs`;
      const settings = { openapi, auth: { type: "bearer", secret: "key" }, headers: { "X-Org": "acme" } };
      expect(await statusOf(await tenantFor(pets, settings))).toMatchObject({
        state: "up",
        objects: { active: 3 },
      });
      expect(JSON.stringify(docs.requests)).not.toMatch(/s3cret|acme/);
    },
  );
});

test.each(
  [
    [404, {}, "", "The OpenAPI document could not be read: its server answered HTTP 404."],
    [200, {}, "<html>", "gave a web page"],
    [200, {}, " ".repeat(16 * 2 ** 20 + 1), "limit of 16 MiB"],
    [302, { location: "/again" }, "", "redirected more than"],
  ].map(([status, headers, body, cause]) => [cause, status, headers, body]),
)("a poll that fails says: %s", async (cause, status, headers, body) => {
  const pets = await startPets();
  pets.answer = (response) => response.writeHead(status, headers).end(body);
  const tenant = await tenantFor(pets, { openapi: `${pets.origin}/docs` });
  expect(await statusOf(tenant)).toMatchObject({ state: "down", error: expect.stringContaining(cause) });
});
