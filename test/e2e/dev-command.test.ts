import { exec, execFileSync } from "node:child_process";
import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, inject, test, vi } from "vitest";
import { listen } from "../../src/local/loopback.ts";
import { runCommand, startDev } from "../support/command.ts";
import {
  callerAt,
  cleanUp,
  createTenant,
  ERAS,
  openConfig,
  startUpstream,
  tenantAt,
  textResult,
} from "../support/harness.ts";
import { listenAs } from "../support/streams.ts";
import { newVisitor } from "../support/visitor.ts";

const NPM_START = ["npm", "start", "--"];

function processTable() {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).trim().split("\n");
  const rows = lines.map((line) => line.trim().split(/\s+/));
  return rows
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent]) => ({ pid: +pid, parent: +parent }));
}

function descendants(root, table = processTable()) {
  return table
    .filter(({ parent }) => parent === root)
    .flatMap(({ pid }) => [pid, ...descendants(pid, table)]);
}

const stillRunning = (pids) => processTable().filter(({ pid }) => pids.includes(pid));

describe("a first start", () => {
  let dev;
  beforeAll(async () => {
    dev = await startDev({ dataDir: join(inject("scratch"), "a new/folder") });
  });

  test("prints a curl line that works", async () => {
    const { stdout } = await promisify(exec)(dev.output.match(/^curl .*$/m)[0]);
    expect(stdout).toContain('"text":"5"');
  });

  test.each(ERAS)("prints a config with which a %s client uses the demo's two tools", async (era) => {
    const { url, headers } = JSON.parse(dev.output.match(/^\{$.*^\}$/ms)[0]).mcpServers.postern;
    const client = await callerAt(url, headers.Authorization.replace("Bearer ", "")).connect(era);
    expect((await client.listTools()).tools.map((tool) => tool.name).sort()).toEqual(["inc", "sum"]);
    expect(await client.callTool({ name: "inc", arguments: { by: 0 } })).toMatchObject(textResult(0));
  });

  test("has an upstream behind OAuth, at which the printed portal connects an account", async () => {
    const portal = dev.output.match(/Portal +(\S+)/)[1];
    const caller = callerAt(`${portal}/servers/notes/mcp`, dev.token);
    const browser = newVisitor();
    await browser.signIn(portal, { token: dev.token });
    const [link] = (await caller.call("list_notes")).result.content[0].text.match(/http\S+/);
    await browser.submit(await browser.submit(await browser.open(link)), { account: "ada" });
    expect((await caller.call("add_note", { text: "hi" })).result).toMatchObject(
      textResult("ada now has 1."),
    );
  });

  test.each(["status", "doctor"])("gives %s nothing to warn of", async (name) => {
    const { code, output } = await runCommand([name, "--data-dir", dev.dataDir]);
    expect(output).not.toMatch(/^warning/m);
    expect(code).toBe(0);
  });

  test("serves under the name localhost too", async () => {
    const caller = callerAt(dev.endpoint.replace("127.0.0.1", "localhost"), dev.token);
    expect(await caller.toolNames()).toHaveLength(2);
  });

  test.each(["admin-token", "keyring"])("keeps %s from other users", async (name) => {
    expect((await stat(join(dev.dataDir, name))).mode & 0o777).toBe(0o600);
  });

  test("keeps a second start off its port", async () => {
    const second = await runCommand(["dev", "--port", String(dev.port), "--data-dir", dev.dataDir]);
    expect(second).toMatchObject({
      code: 1,
      output: expect.stringContaining(`Port ${dev.port} is already in use`),
    });
  });

  test("keeps a second start out of its data folder", async () => {
    const second = await runCommand(["dev", "--port", "0", "--data-dir", dev.dataDir]);
    expect(second).toMatchObject({
      code: 1,
      output: expect.stringContaining("is in use by another Postern"),
    });
    expect((await fetch(`${dev.url}/healthz`)).status).toBe(200);
  });
});

test("after kill -9 nothing is left running, and a restart has the tokens and the edits", async () => {
  const first = await startDev();
  const demo = tenantAt(first, "demo");
  const server = await demo.must("GET", "/config").then((config) => config.servers.math);
  await demo.change("PUT", "/servers/math", { ...server, expose: { calc: "all", counter: "all" } });
  const { upstreams } = await demo.must("GET", "/config");

  const children = descendants(first.pid);
  process.kill(first.pid, "SIGKILL");
  await expect.poll(() => stillRunning(children)).toEqual([]);

  // A killed process shows as ended a moment before its last thread lets go of its ports.
  const calcPort = Number(new URL(upstreams.calc.url).port);
  const squatter = await vi.waitFor(() => listen((_request, response) => response.end(), calcPort), 30_000);
  cleanUp(squatter.close);
  const second = await startDev({ port: first.port, dataDir: first.dataDir });
  const caller = callerAt(first.endpoint, first.token);
  expect(second.adminToken).toBe(first.adminToken);
  expect((await demo.must("GET", "/config")).upstreams.counter).toEqual(upstreams.counter);
  expect((await caller.call("dec")).result).toMatchObject(textResult(-1));
  expect((await caller.call("diff", { a: 5, b: 3 })).result).toMatchObject(textResult(2));
});

test("a data folder that has lost its keyring is refused, not sealed anew", async () => {
  const dev = await startDev({ flags: ["--no-demo"] });
  await createTenant({}, dev);
  process.kill(dev.pid, "SIGTERM");
  await dev.exited;
  await rm(join(dev.dataDir, "keyring"));
  await expect(startDev({ dataDir: dev.dataDir })).rejects.toThrow("keyring cannot open this database");
});

test.each([
  ["SIGTERM to npm", (pid) => process.kill(pid, "SIGTERM")],
  ["Ctrl-C", (pid) => process.kill(-pid, "SIGINT")],
])("%s lets a call in flight finish, ends streams and leaves no process", async (_name, signal) => {
  const release = Promise.withResolvers();
  const slow = await startUpstream("2026-07-28", (server) =>
    server.registerTool("wait", {}, () => release.promise),
  );
  const env = { POSTERN_ADMIN_TOKEN: "chosen-by-the-operator" };
  const dev = await startDev({ command: NPM_START, flags: ["--no-demo"], env });
  expect(dev.output).not.toContain(env.POSTERN_ADMIN_TOKEN);
  expect((await tenantAt(dev, "demo").api("GET", "/config")).status).toBe(404);

  const caller = await (await createTenant(openConfig({ slow }), dev)).caller("main");
  const stream = await listenAs(caller);
  const call = caller.call("wait");
  await expect.poll(slow.methods).toContain("tools/call");
  const children = descendants(dev.pid);
  signal(dev.pid);
  await expect.poll(() => dev.output).toContain("Stopping");
  release.resolve(textResult("done"));

  expect((await call).result).toMatchObject(textResult("done"));
  expect(await dev.exited).toBe(0);
  expect(stream.messages.at(-1).result.resultType).toBe("complete");
  expect(stillRunning(children)).toEqual([]);
});

test.each([
  [["--port", "http"], "A port is a whole number", 2],
  [["--port", "65536"], "A port is a whole number", 2],
  [["--prot", "1"], "unknown option '--prot'", 2],
  [["--data-dir", "package.json"], "package.json cannot be used", 1],
  [["--database-url", "localhost"], "must look like postgres://", 1],
])("refuses %j and names the cause", async (flags, cause, code) => {
  const usual = ["dev", "--port", "0", "--data-dir", join(inject("scratch"), "refused")];
  expect(await runCommand([...usual, ...flags])).toMatchObject({
    code,
    output: expect.stringContaining(cause),
  });
});

test("says that a database is unreachable without repeating its password", async () => {
  const notPostgres = await listen((request) => request.destroy());
  cleanUp(notPostgres.close);
  const url = `postgres://user:hunter2@127.0.0.1:${notPostgres.port}/postern`;
  const { code, output } = await runCommand(["migrate", "--database-url", url]);
  expect(code).toBe(1);
  expect(output).toContain("Cannot connect to the database");
  expect(output).not.toContain("hunter2");
});
