import { once } from "node:events";
import { request } from "node:http";
import { beforeAll, describe, expect, test } from "vitest";
import { MiB } from "../../src/platform/limits.ts";
import { createTenant, openConfig, textResult } from "../support/harness.ts";
import { answerTo, sendJson, startScriptedUpstream } from "../support/scripted-calls.ts";
import { startPrivateStack } from "../support/stack.ts";

const repeated = (item, bytes) => `[${`${item},`.repeat(bytes / (item.length + 1))}${item}]`;
const withData = (json) => (call, response) =>
  sendJson(
    response,
    `{"jsonrpc":"2.0","id":${call.body.id},"result":{"content":[],"structuredContent":{"data":${json}}}}`,
  );

// A stack of its own, since these tests use up an isolate's memory.
let stack;
beforeAll(async () => {
  stack = await startPrivateStack();
});

async function gateway(server, catalog?) {
  const upstream = await startScriptedUpstream("2025-11-25", catalog);
  const tenant = await createTenant(openConfig({ backend: upstream }, server), stack);
  return { upstream, alice: await tenant.caller("main") };
}

describe.each(["stateless", "stateful"])("on the %s route", (mode) => {
  test("a request with too many values is refused before the upstream is called", async () => {
    const { upstream, alice } = await gateway({ mode });
    const { status, error } = await alice.call("work", { data: JSON.parse(repeated("{}", 3 * MiB)) });
    expect([status, error.message]).toEqual([413, expect.stringContaining("too many values")]);
    expect(upstream.calls()).toEqual([]);
  });

  test.each([
    ["as it came", []],
    ["after a policy has read it", [{ use: "redact", detect: ["email"] }]],
  ])("a large result that is not ASCII arrives whole %s", async (_how, policies) => {
    const data = "é😀\ud800".repeat(MiB / 8);
    const { upstream, alice } = await gateway({ mode, policies });
    upstream.onCall = withData(JSON.stringify(data));
    const { body } = await alice.call("work", {}, { id: "ü" });
    expect([body.id, body.result.structuredContent.data === data]).toEqual(["ü", true]);
  });

  test("a result too costly to parse is served unless a policy reads it, and then says that the call was made", async () => {
    const data = repeated("[1.0,2.0]", 4 * MiB);
    const audited = await gateway({ mode, policies: [{ use: "audit" }] });
    audited.upstream.onCall = withData(data);
    expect((await (await audited.alice.post("tools/call", { name: "work" })).text()).includes(data)).toBe(
      true,
    );

    const redacted = await gateway({ mode, policies: [{ use: "redact", detect: ["email"] }] });
    redacted.upstream.onCall = withData(data);
    expect((await redacted.alice.call("work")).result.content[0].text).toMatch(
      /call was made, but .* more memory/,
    );
  });
});

test("a policy whose errors are ignored is not passed by for lack of memory", async () => {
  const values = Object.fromEntries([..."abcdefghijklmnop"].map((name) => [name, "args.text + args.text"]));
  const { upstream, alice } = await gateway({
    policies: [{ use: "set-arguments", values, onError: "ignore" }],
  });
  expect((await alice.call("work", { text: "x".repeat(MiB) })).error.code).toBe(413);
  expect(upstream.calls()).toEqual([]);
});

test("clients that do not read hold their answers' memory until they leave, and another tenant is served", async () => {
  const [{ upstream, alice }, other] = [await gateway(), await gateway()];
  const text = "x".repeat(15 * MiB);
  upstream.onCall = (call, response) => {
    const json = JSON.stringify(answerTo(call, textResult(text)));
    sendJson(response, json, 200, { "Content-Length": json.length });
  };
  const headers = {
    authorization: `Bearer ${alice.token}`,
    accept: "application/json",
    "content-type": "application/json",
    "mcp-protocol-version": "2025-11-25",
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "work" } });
  const unread = [];
  for (let count = 0; count < 4; count++) {
    const [response] = await once(request(alice.url, { method: "POST", headers }).end(body), "response");
    unread.push(response.on("error", () => {}));
  }

  const large = { text: "x".repeat(4 * MiB - 1000) };
  const refusal = async () => {
    const { status, headers } = await other.alice.call("work", large);
    return [status, headers.get("Retry-After")];
  };
  await expect.poll(refusal, { timeout: 20_000 }).toEqual([503, "5"]);
  expect((await other.alice.call("work")).result).toMatchObject(textResult("done"));

  for (const response of unread) response.destroy();
  await expect.poll(refusal, { timeout: 20_000 }).toEqual([200, null]);
});

test("a list of large definitions comes in pages of about 8 MiB, and misses none", async () => {
  const tools = Array.from({ length: 10 }, (_, at) => ({
    name: `tool_${at}`,
    description: "x".repeat(MiB),
    inputSchema: { type: "object" },
  }));
  const { alice } = await gateway({}, { tools });
  const first = (await alice.send("tools/list")).result;
  const second = (await alice.send("tools/list", { cursor: first.nextCursor })).result;
  expect([first.tools.length, second.nextCursor]).toEqual([8, undefined]);
  expect([...first.tools, ...second.tools].map(({ name }) => name)).toEqual(tools.map(({ name }) => name));
});
