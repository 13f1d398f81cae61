import { beforeAll, describe, expect, test } from "vitest";
import * as z from "zod";
import { calcServer } from "../../src/local/demo/upstreams.ts";
import { startEverything } from "../support/everything.ts";
import {
  cleanUp,
  createTenant,
  ERAS,
  openConfig,
  startPrivateStack,
  startUpstream,
  textResult,
} from "../support/harness.ts";
import { sessionHandler } from "../support/session-handler.ts";
import { startFetchUpstream } from "../support/upstreams.ts";

const namesOf = (items) => items.map((item) => item.name).sort();

let stack;
beforeAll(async () => {
  stack = await startPrivateStack();
});

/** Registers two upstreams, and then a server that shows `inc` and `sum` to support and everything to eng. */
async function setUpMath({ pollSeconds = 300 } = {}) {
  const counterTools = ["inc", "dec"];
  const counter = await startUpstream("2026-07-28", (server) => {
    for (const name of counterTools) {
      server.registerTool(name, { inputSchema: z.object({ n: z.number() }) }, ({ n }) =>
        textResult(`${name} ${n}`),
      );
    }
  });
  const older = await startFetchUpstream(sessionHandler(calcServer));
  const tenant = await createTenant({}, stack);
  await tenant.must("PUT", "/upstreams/counter?wait=true", { url: counter.url, pollSeconds });
  await tenant.must("PUT", "/upstreams/calc?wait=true", { url: older.url });
  await tenant.change("PUT", "/servers/math", {
    expose: { counter: "all", calc: "all" },
    grants: [
      { to: ["team:support"], access: { tools: ["counter/inc", "calc/sum"] } },
      { to: ["team:eng"], access: "all" },
    ],
  });
  counter.reset();
  older.reset();
  return {
    tenant,
    counter,
    counterTools,
    calc: older,
    support: await tenant.caller("math", { teams: ["support"] }),
  };
}

test("an admin sees each upstream's tools in its catalog", async () => {
  const { tenant } = await setUpMath();
  expect(namesOf((await tenant.must("GET", "/upstreams/counter/catalog")).items)).toEqual(["dec", "inc"]);
  expect(namesOf((await tenant.must("GET", "/upstreams/calc/catalog")).items)).toEqual(["diff", "sum"]);
});

test.each(ERAS)(
  "a %s client gets only what it was granted, and only a call reaches its one upstream",
  async (era) => {
    const { support, counter, calc } = await setUpMath();
    const client = await support.connect(era);
    expect(namesOf((await client.listTools()).tools)).toEqual(["inc", "sum"]);
    await expect(client.callTool({ name: "dec", arguments: { n: 1 } })).rejects.toThrow("Unknown tool: dec");
    expect([...counter.methods(), ...calc.methods()]).toEqual([]);

    expect(await client.callTool({ name: "inc", arguments: { n: 1 } })).toMatchObject(textResult("inc 1"));
    expect(calc.methods()).toEqual([]);
    expect(await client.callTool({ name: "sum", arguments: { a: 2, b: 3 } })).toMatchObject(textResult(5));
    expect(counter.methods()).toEqual(["tools/call"]);
    await expect
      .poll(calc.methods)
      .toEqual(["initialize", "notifications/initialized", "tools/call", "DELETE"]);
  },
);

test("a cron tick publishes an upstream's new tool, to those whose grant covers it", async () => {
  const { tenant, counterTools, support } = await setUpMath({ pollSeconds: 1 });
  const eng = await tenant.caller("math", { teams: ["eng"] });
  const { revision } = await eng.send("tools/list");

  counterTools.push("reset");
  await expect.poll(() => stack.tick().then(() => eng.toolNames())).toContain("reset");
  expect((await eng.send("tools/list")).revision).toBe(revision + 1);
  expect(namesOf((await support.send("tools/list")).result.tools)).toEqual(["inc", "sum"]);
});

test("lists and calls go on with Postgres stopped, even for a caller never seen before", async () => {
  const { tenant, support } = await setUpMath();
  await stack.restart();
  await stack.stopDatabase();
  cleanUp(stack.startDatabase);

  expect((await tenant.api("GET", "/config")).status).toBe(503);
  expect((await support.toolNames()).sort()).toEqual(["inc", "sum"]);
  expect((await support.call("inc", { n: 1 })).result).toMatchObject(textResult("inc 1"));
  expect((await support.call("sum", { a: 2, b: 3 })).result).toMatchObject(textResult(5));
});

describe.each(ERAS)("server-everything, to a %s client", (era) => {
  let client;
  beforeAll(async () => {
    const tenant = await createTenant(openConfig({ everything: await startEverything() }), stack);
    client = await (await tenant.caller("main")).connect(era);
  });

  test("serves tools", async () => {
    expect(namesOf((await client.listTools()).tools)).toEqual(expect.arrayContaining(["echo", "get-sum"]));
    expect(await client.callTool({ name: "echo", arguments: { message: "hi" } })).toMatchObject(
      textResult("Echo: hi"),
    );
  });

  test("serves resources", async () => {
    const [{ uri }] = (await client.listResources()).resources;
    expect((await client.readResource({ uri })).contents).toMatchObject([{ uri, text: expect.any(String) }]);
  });

  test("serves templates", async () => {
    const templates = (await client.listResourceTemplates()).resourceTemplates.map(
      (item) => item.uriTemplate,
    );
    expect(templates).toContain("demo://resource/dynamic/text/{resourceId}");
    const { contents } = await client.readResource({ uri: "demo://resource/dynamic/text/7" });
    expect(contents[0].text).toContain("Resource 7");
  });

  test("serves prompts", async () => {
    expect(namesOf((await client.listPrompts()).prompts)).toContain("args-prompt");
    const { messages } = await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } });
    expect(messages[0].content.text).toContain("Oslo");
  });

  test("serves completions", async () => {
    const ref = { type: "ref/prompt", name: "completable-prompt" };
    const { completion } = await client.complete({ ref, argument: { name: "department", value: "Eng" } });
    expect(completion.values).toEqual(["Engineering"]);
  });
});
