import { setTimeout as pause } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import { LIMITS } from "../../src/platform/limits.ts";
import { createTenant, ERAS, openConfig, startRawUpstream, textResult } from "../support/harness.ts";
import {
  answerTo,
  errorTo,
  event,
  openStream,
  scriptedGateway,
  sendJson,
  startScriptedUpstream,
} from "../support/scripted-calls.ts";

const LIMIT = LIMITS.upstreamMessageBytes;

const done = (request) => answerTo(request, textResult("done"));
const status = (code, headers) => (_request, response) => sendJson(response, "{}", code, headers);

function expectFailure({ status, result, headers }, cause) {
  expect([status, result.isError, headers.get("WWW-Authenticate")]).toEqual([200, true, null]);
  expect(result.content[0].text).toMatch(new RegExp(`^Tool execution failed: .*${cause}`));
  expect(result.content[0].text).not.toMatch(/127\.0\.0\.1|backend/);
}

function answerOfSize(request, bytes) {
  const empty = JSON.stringify(answerTo(request, textResult("")));
  return JSON.stringify(answerTo(request, textResult("x".repeat(bytes - empty.length))));
}

// Only real time shows that nothing cuts a call off at 30 seconds. It passes while the other tests run.
const slowCalls = [];
beforeAll(async () => {
  for (const upstreamEra of ERAS) {
    const { upstream, alice } = await scriptedGateway(upstreamEra, { settings: { timeoutSeconds: 240 } });
    upstream.onCall = (request) => pause(35_000, done(request), { ref: false });
    slowCalls.push(...ERAS.map((era) => alice.call("work", {}, { era }).catch((error) => error)));
  }
});

describe.each(ERAS)("a %s upstream", (era) => {
  let upstream;
  let alice;

  beforeAll(async () => {
    ({ upstream, alice } = await scriptedGateway(era));
  });
  beforeEach(async () => {
    await expect.poll(() => upstream.sessions.size).toBe(0);
    upstream.reset();
  });

  test.each([
    ["drops the socket", "connection", (_request, response) => void response.destroy()],
    [
      "drops the socket mid-stream",
      "connection",
      (_request, response) => void openStream(response).write("data: {", () => response.destroy()),
    ],
    ["ends its stream early", "without an answer", (_request, response) => void openStream(response).end()],
    ["answers HTML", "not a valid", (_request, response) => void response.end("<html>")],
    ["answers another id", "not a valid", () => ({ jsonrpc: "2.0", id: "other", result: {} })],
    ["answers with no object", "not a valid", (request) => answerTo(request, "text")],
    [
      "streams broken JSON",
      "not a valid",
      (_request, response) => void openStream(response).write("data: {oops\n\n"),
    ],
    ["answers 502", "502", status(502)],
    ["answers 401", "credentials", status(401, { "WWW-Authenticate": "Bearer" })],
    [
      "answers 403 with an error",
      "credentials",
      (request, response) =>
        sendJson(response, JSON.stringify(errorTo(request, { code: 1, message: "" })), 403),
    ],
    ["redirects with 302", "redirected", status(302, { Location: "/moved" })],
  ])("that %s fails the call, which is not sent again", async (_fault, cause, onCall) => {
    upstream.onCall = onCall;
    expectFailure(await alice.call("work"), cause);
    await expect.poll(() => upstream.sessions.size).toBe(0);
    expect(upstream.calls()).toHaveLength(1);
  });

  test("that fails a read gives a JSON-RPC error", async () => {
    upstream.onCall = status(500);
    expect((await alice.send("resources/read", { uri: "memo://note" })).error.code).toBe(-32603);
  });

  test("may stream with CRLF, comments, an empty first event and data over several lines, and then stay open", async () => {
    upstream.onCall = (request, response) => {
      const data = JSON.stringify(done(request), null, 1).replace(/^/gm, "data:").replaceAll("\n", "\r\n");
      openStream(response).write(
        `id: 0\r\ndata:\r\n\r\n: hello\r\n\r\nevent: ping\r\ndata: {\r\n\r\n${data}\r\n\r\n`,
      );
    };
    expect((await alice.call("work")).result).toMatchObject(textResult("done"));
  });

  test("may redirect within its origin a few times, and never to another", async () => {
    const elsewhere = await startRawUpstream(done);
    const redirect = (to) => (request, response) =>
      request.path === "/moved" ? done(request) : status(307, { Location: to })(request, response);
    upstream.onCall = redirect("/moved");
    expect((await alice.call("work")).result).toMatchObject(textResult("done"));
    for (const location of ["/mcp", elsewhere.url]) {
      upstream.onCall = redirect(location);
      expectFailure(await alice.call("work"), "redirected");
    }
    expect(elsewhere.requests).toEqual([]);
  });

  test.each([
    ["with its length", (response, text) => sendJson(response, text, 200, { "Content-Length": text.length })],
    ["in chunks", (response, text) => sendJson(response, text)],
    [
      "compressed",
      (response, text) => sendJson(response, gzipSync(text), 200, { "Content-Encoding": "gzip" }),
    ],
    [
      "in chunks beside a Content-Length",
      (response, text) =>
        void response.writeHead(200, { "Content-Length": 1, "Transfer-Encoding": "chunked" }).end(text),
    ],
    ["as an event", (response, text) => void openStream(response).end(`data: ${text}\n\n`)],
  ])("may send 16 MiB %s, and no more", async (_how, send) => {
    upstream.onCall = (request, response) => send(response, answerOfSize(request, LIMIT));
    expect((await alice.call("work")).result.content[0].text.length).toBeGreaterThan(LIMIT - 100);
    upstream.onCall = (request, response) => send(response, answerOfSize(request, LIMIT + 1));
    expectFailure(await alice.call("work"), "16 MiB");
  });

  test.each(["application/json", "text/event-stream"])(
    "whose %s never ends is cut off at the limit",
    async (type) => {
      upstream.onCall = (_request, response) =>
        void response.writeHead(200, { "Content-Type": type }).write(`data: ${"x".repeat(LIMIT + 4096)}`);
      expectFailure(await alice.call("work"), "16 MiB");
      await expect.poll(() => upstream.calls()[0].aborted).toBe(true);
    },
  );

  describe.each(ERAS)("whose %s client leaves", (clientEra) => {
    test.each([
      ["has begun a stream", (_request, response) => void openStream(response), {}],
      ["has said nothing", () => undefined, {}],
      [
        "has sent half of its answer",
        (_request, response) =>
          void response
            .writeHead(200, { "Content-Type": "application/json", "Content-Length": 100 })
            .write("{"),
        {},
      ],
      ["has said nothing to a client that takes only JSON", () => undefined, { Accept: "application/json" }],
    ])("is cancelled when it %s", async (_state, onCall, headers) => {
      upstream.onCall = onCall;
      const leaving = new AbortController();
      const call = alice
        .call("work", {}, { era: clientEra, headers, signal: leaving.signal })
        .catch(() => {});
      await expect.poll(() => upstream.calls()).toHaveLength(1);
      leaving.abort();
      await call;
      await expect.poll(() => upstream.calls()[0].aborted).toBe(true);
      const cancelled = () => upstream.requests.find(({ method }) => method === "notifications/cancelled");
      const requestId = era === "2025-11-25" ? upstream.calls()[0].body.id : undefined;
      await expect.poll(() => cancelled()?.body.params.requestId).toBe(requestId);
    });
  });

  test("that streams to a client who does not read is aborted at its timeout", async () => {
    const { upstream: chatty, alice: bob } = await scriptedGateway(era, { settings: { timeoutSeconds: 2 } });
    const params = { progressToken: 1, progress: 1, message: "x".repeat(32 * 1024) };
    chatty.onCall = (_request, response) => {
      const flood = () => {
        while (response.write(event({ method: "notifications/progress", params })));
      };
      openStream(response).on("drain", flood);
      flood();
    };
    const unread = await bob.post("tools/call", { name: "work", _meta: { progressToken: 1 } });
    await expect.poll(() => chatty.calls()[0].aborted).toBe(true);
    await unread.body.cancel();
  });

  test("that outlasts a heartbeat is waited for", async () => {
    const finished = Promise.withResolvers();
    upstream.onCall = (request, response) => {
      openStream(response);
      finished.promise.then(() => response.end(event(done(request))));
    };
    const response = await alice.post("tools/call", { name: "work" });
    finished.resolve();
    expect(await response.text()).toMatch(/^:\n\n.*"done"/s);
  });

  test("that outlasts a heartbeat gives JSON to a client that takes nothing else", async () => {
    const finished = Promise.withResolvers();
    upstream.onCall = (request) => finished.promise.then(() => done(request));
    const response = await alice.post("tools/call", { name: "work" }, { headers: { Accept: "*/*" } });
    finished.resolve();
    expect(response.headers.get("Content-Type")).toBe("application/json");
    expect((await response.json()).result).toMatchObject(textResult("done"));
  });

  test("that is slower than a heartbeat to refuse still gives a newer client the error's own status", async () => {
    upstream.onCall = (request) => pause(1200, errorTo(request, { code: -32601, message: "No" }));
    expect((await alice.call("work")).status).toBe(404);
  });

  test("that never answers is aborted on time, and holds up nothing else", async () => {
    const hung = await startScriptedUpstream(era, {
      tools: [{ name: "hang", inputSchema: { type: "object" } }],
      prompts: [],
      resources: [],
    });
    const config = openConfig({ hung, well: upstream });
    config.upstreams.hung.timeoutSeconds = 3;
    const bob = await (await createTenant(config)).caller("main");
    hung.onCall = () => undefined;
    upstream.onCall = done;

    const hanging = bob.call("hang");
    expect(await bob.toolNames()).toEqual(["hang", "work"]);
    expect((await bob.call("work")).result).toMatchObject(textResult("done"));
    expectFailure(await hanging, "timed out");
    await expect.poll(() => [hung.calls()[0].aborted, hung.sessions.size]).toEqual([true, 0]);
  });
});

describe("an upstream with sessions", () => {
  let upstream;
  let alice;

  beforeAll(async () => {
    ({ upstream, alice } = await scriptedGateway("2025-11-25"));
  });

  test("may restart between two calls", async () => {
    expect((await alice.call("work")).result).toMatchObject(textResult("done"));
    upstream.sessions.clear();
    expect((await alice.call("work")).result).toMatchObject(textResult("done"));
  });

  test.each(ERAS)(
    "that asks a %s client for sampling fails the call at once, naming the stateful route",
    async (era) => {
      upstream.onCall = (_request, response) =>
        void openStream(response).write(event({ id: 0, method: "sampling/createMessage" }));
      expectFailure(await alice.call("work", {}, { era, capabilities: { sampling: {} } }), "stateful route");
      await expect.poll(() => upstream.sessions.size).toBe(0);
    },
  );

  test("has its ping answered mid-call", async () => {
    upstream.onCall = async (request, response) => {
      openStream(response).write(event({ id: "are-you-there", method: "ping" }));
      await expect
        .poll(() => upstream.requests.find(({ body }) => body?.id === "are-you-there")?.body.result)
        .toEqual({});
      response.end(event(done(request)));
    };
    expect((await alice.call("work")).result).toMatchObject(textResult("done"));
  });

  test("that ends a stream early is asked for the rest, not called again", async () => {
    upstream.reset();
    upstream.onCall = ({ headers }, response) => {
      const resumed = headers["last-event-id"] === "e1";
      openStream(response).end(resumed ? event(done(upstream.calls()[0])) : "id: e1\nretry: 10\ndata:\n\n");
    };
    expect((await alice.call("work")).result).toMatchObject(textResult("done"));
    expect(upstream.calls()).toHaveLength(1);
  });
});

test("a tool may take 35 seconds in silence, whichever eras meet", async () => {
  for (const answer of await Promise.all(slowCalls))
    expect(answer).toMatchObject({ result: textResult("done") });
});
