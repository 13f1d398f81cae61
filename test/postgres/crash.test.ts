import { beforeAll, expect, test } from "vitest";
import { startDev } from "../support/command.ts";
import { createTenant, openConfig, startPrivateStack } from "../support/harness.ts";
import { startPostgres } from "../support/postgres.ts";
import { startScriptedCatalog, tool } from "../support/scripted-catalog.ts";

let postgres: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  postgres = await startPostgres();
});

const openServer = { expose: { up: "all" }, grants: [{ to: ["any"], access: "all" }] };

test.each([
  ["the embedded database", async () => []],
  ["a Postgres server", async () => ["--database-url", await postgres.newDatabase()]],
])("with %s, kill -9 in the middle of writes loses none that was acknowledged", async (_, databaseFlags) => {
  const flags = ["--no-demo", ...(await databaseFlags())];
  const dev = await startDev({ flags });
  const upstream = await startScriptedCatalog({ tools: [tool("a")] });
  const tenant = await createTenant(openConfig({ up: upstream }), dev);

  const acknowledged = [];
  let sent = 0;
  async function writeUntilKilled() {
    for (;;) {
      const name = `s${sent++}`;
      await tenant.must("PUT", `/servers/${name}`, openServer);
      if (acknowledged.push(name) === 20) process.kill(-dev.pid, "SIGKILL");
    }
  }
  await Promise.allSettled(Array.from({ length: 4 }, writeUntilKilled));
  expect(acknowledged.length).toBeGreaterThanOrEqual(20);
  await dev.exited;

  await startDev({ flags, port: dev.port, dataDir: dev.dataDir });
  const stored = Object.keys((await tenant.must("GET", "/config")).servers);
  expect(stored).toEqual(expect.arrayContaining(acknowledged));
  for (const name of stored) await expect.poll((await tenant.caller(name)).toolNames).toEqual(["a"]);
});

test("while Postgres is down the API answers 503 and MCP goes on; afterwards polls resume", async () => {
  const stack = await startPrivateStack({ databaseUrl: await postgres.newDatabase() });
  const upstream = await startScriptedCatalog({ tools: [tool("a")] });
  const tenant = await createTenant(openConfig({ up: upstream }), stack);
  const caller = await tenant.caller("main");

  await postgres.crash();
  for (const answer of [
    await tenant.api("GET", "/config"),
    await tenant.api("PUT", "/servers/other", openServer),
  ]) {
    expect(answer).toMatchObject({ status: 503, body: { detail: expect.stringContaining("database") } });
  }
  await Promise.allSettled([stack.tickAnHourLater()]);
  expect(await caller.toolNames()).toEqual(["a"]);
  expect((await caller.call("a")).result.content).toEqual([{ type: "text", text: "done" }]);

  upstream.tools = [tool("a"), tool("b")];
  await postgres.start();
  await stack.tickAnHourLater();
  await expect.poll(caller.toolNames).toEqual(["a", "b"]);
  expect((await tenant.api("GET", "/servers/other")).status).toBe(404);
});
