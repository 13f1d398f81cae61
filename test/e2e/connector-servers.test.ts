// biome-ignore-all lint/suspicious/noTemplateCurlyInString: clients write placeholders this way.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { beforeAll, describe, expect, test } from "vitest";
import { behindConnector, isRunning, newFolder, programs, stateOf } from "../support/connector.ts";
import { ERAS, startRawUpstream, startUpstream, textResult } from "../support/harness.ts";
import { openStream, startScriptedUpstream } from "../support/scripted-calls.ts";
import { eventually, listenAs } from "../support/streams.ts";

const textOf = ({ content }) => content[0].text;

describe("the reference servers", () => {
  let office;
  let folder;
  beforeAll(async () => {
    folder = await newFolder();
    office = await behindConnector({
      files: programs.official("filesystem", folder),
      memory: { ...programs.official("memory"), env: { MEMORY_FILE_PATH: join(folder, "memory.jsonl") } },
      everything: programs.official("everything"),
    });
    const { main } = (await office.tenant.must("GET", "/config")).servers;
    await office.tenant.change("PUT", "/servers/kept", { ...main, mode: "stateful" });
  });

  test.each(ERAS)("serve the official %s client, with progress", async (era) => {
    const client = await (await office.as("alice")).connect(era);
    const path = join(folder, `${era}.txt`);
    await client.callTool({ name: "write_file", arguments: { path, content: "héllo" } });
    expect(await readFile(path, "utf8")).toBe("héllo");

    const entities = [{ name: era, entityType: "version", observations: [] }];
    await client.callTool({ name: "create_entities", arguments: { entities } });
    expect(textOf(await client.callTool({ name: "read_graph", arguments: {} }))).toContain(era);

    // Two at once, since clients number their progress tokens alike.
    const runs = [2, 3].map(async (steps) => {
      const other = await (await office.as("alice")).connect(era);
      const totals = [];
      const call = { name: "trigger-long-running-operation", arguments: { duration: 0.6, steps } };
      const options = { onprogress: ({ total }) => totals.push(total) };
      await (era === ERAS[0] ? other.callTool(call, options) : other.callTool(call, undefined, options));
      return [...new Set(totals)];
    });
    expect(await Promise.all(runs)).toEqual([[2], [3]]);
  });

  test.each(ERAS)("sample a %s client on the stateful route", async (era) => {
    const caller = await office.tenant.caller("kept");
    const client = await caller.connect(era, { capabilities: { sampling: {} } });
    client.setRequestHandler(era === ERAS[0] ? "sampling/createMessage" : CreateMessageRequestSchema, () => ({
      role: "assistant",
      model: "m",
      content: { type: "text", text: "a sampled answer" },
    }));
    const result = await client.callTool({ name: "trigger-sampling-request", arguments: { prompt: "hi" } });
    expect(textOf(result)).toContain("a sampled answer");
  });

  test("say that sampling needs the stateful route", async () => {
    const alice = await office.as("alice");
    const { result } = await alice.call("trigger-sampling-request", { prompt: "hi" }, { era: ERAS[1] });
    expect(textOf(result)).toContain("needs the stateful route");
  });

  test("are listed with their connector, without a command or a path", async () => {
    const { body, text } = await office.tenant.api("GET", "/connectors");
    expect(body.items).toMatchObject([{ name: "office", online: true, copies: [{ version: "0.1.0" }] }]);
    expect(body.items[0].entries[0]).toEqual({
      name: "files",
      kind: "stdio",
      shared: false,
      upstreams: ["files"],
    });
    expect(text).not.toContain(folder);
  });
});

test("each subject has a process that keeps its state, makes one handshake and sees only its own variables", async () => {
  const raw = { ...programs.raw("banner", "strict"), env: { GIVEN: "${FROM_SHELL}" } };
  const office = await behindConnector({ raw }, { env: { FROM_SHELL: "yes", UNRELATED: "no" } });
  const [alice, bob] = [await office.as("alice"), await office.as("bob")];
  const first = await stateOf(alice);
  const second = await stateOf(alice, { era: ERAS[1] });
  expect(second).toMatchObject({ pid: first.pid, count: 2 });
  expect(second.seen).toEqual(["initialize", "notifications/initialized", "tools/call", "tools/call"]);
  expect((await stateOf(bob)).pid).not.toBe(first.pid);

  const { HOME, LOGNAME, PATH, SHELL, TERM, USER, ...others } = first.env;
  expect(others).toEqual({ GIVEN: "yes" });
  expect(first.capabilities).not.toHaveProperty("roots");
  expect(office.connector.output).toContain("raw (alice): a secret on stderr");
  const published = await office.tenant.api("GET", "/upstreams");
  expect(published.text).not.toContain("secret");
});

test("a shared entry runs one process, whose log messages reach no caller", async () => {
  const office = await behindConnector({ raw: { ...programs.raw(), shared: true } });
  const [alice, bob] = [await office.as("alice"), await office.as("bob")];
  expect(await stateOf(bob)).toMatchObject({ pid: (await stateOf(alice)).pid, capabilities: {} });
  const _meta = { "io.modelcontextprotocol/logLevel": "debug" };
  expect((await alice.send("tools/call", { name: "log", _meta })).messages).toHaveLength(1);
});

test("a program takes the upstream's credential, and starts again when that changes", async () => {
  const raw = { ...programs.raw(), env: { KEY: "key=${POSTERN_CREDENTIAL}" } };
  const upstream = { auth: { type: "bearer", secret: "key" } };
  const office = await behindConnector({ raw }, { upstream, secrets: { key: "first" } });
  const alice = await office.as("alice");
  const { pid, env } = await stateOf(alice);
  expect(env.KEY).toBe("key=first");
  await office.tenant.change("PUT", "/secrets/key", { value: "second" });
  expect((await stateOf(alice)).env.KEY).toBe("key=second");
  await expect.poll(() => isRunning(pid)).toBe(false);
});

test("every digit and field survives, as do messages up to the limits", async () => {
  const office = await behindConnector({ raw: programs.raw() });
  const alice = await office.as("alice");
  const exact = await alice.call("exact", { n: JSON.rawJSON("12345678901234567890.10") });
  expect(exact.text).toContain('"x":[9007199254740993,1.10,1e400]');
  expect(exact.result.line).toContain('"n":12345678901234567890.10');

  const padding = "é".repeat(2 * 2 ** 20 - 1000);
  const { result } = await alice.call("fill", { bytes: 16 * 2 ** 20 - 1000 - padding.length, padding });
  expect(textOf(result)).toHaveLength(16 * 2 ** 20 - 1000);

  const { pid } = await stateOf(alice);
  expect(textOf((await alice.call("fill", { bytes: 17 * 2 ** 20 })).result)).toContain(
    "over the limit of 16 MiB",
  );
  expect((await stateOf(alice)).pid).toBe(pid);
});

test.each([
  ["serve", "auto", ERAS[0]],
  ["reject", "auto", ERAS[0]],
  ["serve", ERAS[1], ERAS[1]],
])("a program that would %s 2025, with protocol %s, is spoken to in %s", async (legacy, protocol, spoken) => {
  const office = await behindConnector({ modern: programs.modern(legacy) }, { upstream: { protocol } });
  expect(await office.status("modern")).toMatchObject({ state: "up", protocol: spoken });
  const alice = await office.as("alice");
  for (const [index, era] of ERAS.entries()) {
    expect(textOf((await alice.call("count", {}, { era })).result)).toBe(String(index + 1));
  }
  if (spoken !== ERAS[0]) return;
  const stream = await listenAs(alice, { resourceSubscriptions: ["memo://count"] });
  await eventually(async () => {
    await alice.call("count");
    expect(stream.updates()).toContain("memo://count");
  });
});

test("a watched program's change is polled at once", async () => {
  const office = await behindConnector(
    { raw: { ...programs.raw(), shared: true } },
    { upstream: { watch: true } },
  );
  const alice = await office.as("alice");
  await expect.poll(async () => (await alice.call("grow")) && alice.toolNames()).toContain("grown");
});

test.each(ERAS)("a private %s server gets its entry's headers and the upstream's auth", async (era) => {
  const greeter = await startUpstream(era, (server) =>
    server.registerTool("hi", {}, () => textResult("hello")),
  );
  const entry = { url: `${greeter.url}?team=a`, headers: { "X-Org": "acme" } };
  const upstream = { auth: { type: "bearer", secret: "key" } };
  const office = await behindConnector({ greeter: entry }, { upstream, secrets: { key: "hunter2" } });
  expect((await (await office.as("alice")).call("hi")).result).toMatchObject(textResult("hello"));
  const { path, headers } = greeter.requests.find(({ method }) => method === "tools/call");
  expect([path, headers["x-org"], headers.authorization]).toEqual(["/mcp?team=a", "acme", "Bearer hunter2"]);
  expect(JSON.stringify(headers)).not.toContain("alice");
});

test("a redirect is followed only below the entry's URL", async () => {
  const greeter = await startUpstream(ERAS[0], (server) =>
    server.registerTool("hi", {}, () => textResult("hello")),
  );
  const front = await startRawUpstream(async ({ path, headers, text }, response) => {
    const location = { "/near": "/near/", "/far": "/near/" }[path];
    if (location) return response.writeHead(307, { location }).end();
    return (await fetch(greeter.url, { method: "POST", headers, body: text })).json();
  });
  const office = await behindConnector({
    near: { url: `${front.origin}/near` },
    far: { url: `${front.origin}/far` },
  });
  expect(await office.status("near")).toMatchObject({ state: "up" });
  expect(await office.status("far")).toMatchObject({
    state: "down",
    error: expect.stringContaining("redirected"),
  });
});

test("a 2026 server's call is aborted at its timeout, whether or not its answer has begun", async () => {
  const hung = await startScriptedUpstream("2026-07-28");
  const office = await behindConnector({ hung: { url: hung.url } }, { upstream: { timeoutSeconds: 2 } });
  const alice = await office.as("alice");
  hung.onCall = ({ body }, response) => void (body.params.arguments.begins && openStream(response));
  const answers = await Promise.all([false, true].map((begins) => alice.call("work", { begins })));
  for (const { result } of answers) expect(textOf(result)).toContain("timed out");
  await expect.poll(() => hung.calls().map(({ aborted }) => aborted)).toEqual([true, true]);
});

test("a 2024 SSE server has a connection for each subject", async () => {
  const transports = new Map();
  const old = await startRawUpstream(async ({ verb, path, body }, response) => {
    if (verb === "POST")
      return void (await transports.get(path.split("=")[1]).handlePostMessage(response.req, response, body));
    const transport = new SSEServerTransport("/messages", response);
    transports.set(transport.sessionId, transport);
    const server = new McpServer({ name: "old", version: "1" });
    server.registerTool("which", {}, () => textResult(transport.sessionId));
    await server.connect(transport);
  });
  const office = await behindConnector({ old: { url: `${old.origin}/sse` } });
  const [alice, bob] = [await office.as("alice"), await office.as("bob")];
  const which = async (caller, era) => textOf((await caller.call("which", {}, { era })).result);
  const first = await which(alice, ERAS[0]);
  expect(transports.has(first)).toBe(true);
  expect(await which(alice, ERAS[1])).toBe(first);
  expect(await which(bob, ERAS[0])).not.toBe(first);
});

test("a REST call stays below its entry's URL, and an answer that breaks off is a failure", async () => {
  const id = { name: "id", in: "path", required: true, schema: { type: "string" } };
  const requestBody = { content: { "application/json": { schema: { type: "object" } } } };
  const put = { operationId: "putPet", parameters: [id], requestBody, responses: {} };
  const document = {
    openapi: "3.1.0",
    info: { title: "Pets", version: "1" },
    paths: { "/pets/{id}": { put } },
  };
  const api = await startRawUpstream(({ verb, body }, response) => {
    if (verb === "GET") return document;
    if (body.cut) return void response.writeHead(200, body.cut).write("half of it", () => response.destroy());
    return body;
  });
  const upstream = { openapi: "/openapi.json", headers: { "X-Org": "acme" } };
  const office = await behindConnector({ pets: { url: `${api.origin}/v3` } }, { upstream });
  const alice = await office.as("alice");
  const putPet = async (id, body) => (await alice.call("putPet", { id, body })).result;

  const pet = { name: "é".repeat(100_000) };
  expect(JSON.parse(textOf(await putPet("a/b", pet)))).toEqual(pet);
  expect(api.requests.at(-1)).toMatchObject({
    verb: "PUT",
    path: "/v3/pets/a%2Fb",
    headers: { "x-org": "acme" },
  });
  for (const cut of [{}, { "Content-Length": 100 }]) expect((await putPet("1", { cut })).isError).toBe(true);

  api.reset();
  expect((await putPet("../../admin", {})).isError).toBe(true);
  expect(api.requests.filter(({ verb }) => verb === "PUT")).toEqual([]);
});
