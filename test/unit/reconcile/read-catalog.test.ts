import { describe, expect, test } from "vitest";
import { upstreamSchema } from "../../../src/control/config/schema.ts";
import { Collector } from "../../../src/control/reconcile/collector.ts";
import { explainFailure } from "../../../src/control/reconcile/errors.ts";
import { readCatalog } from "../../../src/control/reconcile/read-catalog.ts";
import { LIMITS } from "../../../src/platform/limits.ts";
import { rpcError, scriptedCatalog, tool } from "../../support/scripted-catalog.ts";

const url = "http://127.0.0.1/mcp";
const status =
  (code, body = "", headers = {}) =>
  () =>
    new Response(body, { status: code, headers });

/** In Node, a request that is collected never hears of its abort. */
const unanswered = [];
function silence(_, request) {
  unanswered.push(request);
  const { signal } = request;
  return new Promise((_resolve, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
}

async function poll(script, { settings, before, failures = 0 } = {}) {
  const upstream = script.fetch ? script : scriptedCatalog(script);
  const subject = {
    settings: upstreamSchema.parse({ url, ...settings }),
    first: !before,
    failures,
    profile: before?.profile ?? null,
    kinds: before?.objects.map((object) => object.kind) ?? [],
  };
  const endpoint = {
    url,
    headers: {},
    fetch: (to, init) => upstream.fetch(new Request(to, init)),
    mask: String,
  };
  const collector = new Collector();
  try {
    const catalog = await readCatalog(subject, { endpoint }, collector);
    return { ...catalog, names: catalog.objects.map((object) => object.name) };
  } catch (error) {
    return { error: explainFailure(error, { step: collector.step, hasCredentials: false, mask: String }) };
  }
}

/** Pages by the cursor that asks for them; the first is under `start`. */
const paged = (pages) => ({
  "tools/list": (request) => {
    const page = pages[request.params.cursor ?? "start"];
    return Array.isArray(page)
      ? { tools: page[0].map((name) => tool(name)), nextCursor: page[1] }
      : page(request);
  },
});

describe("the era", () => {
  test("is the newest that the upstream speaks, unless one is configured", async () => {
    expect((await poll({ era: "both" })).profile).toMatchObject({ protocol: "2026-07-28", handshake: false });
    const pinned = await poll({ era: "both" }, { settings: { protocol: "2025-11-25" } });
    expect(pinned.profile.protocol).toBe("2025-11-25");
  });

  test.each([
    ["-32601 on HTTP 200", rpcError(-32601)],
    ["an error with a null id", rpcError(-32600, "Missing id", 200, null)],
    ["a demand for a session", rpcError(-32000, "No session", 400, null)],
    ["HTTP 500", status(500)],
    ["an empty result", {}],
  ])("is the older one if server/discover gets %s", async (_, answer) => {
    expect((await poll({ era: "2025", "server/discover": answer })).profile.protocol).toBe("2025-11-25");
  });

  test("does not fall back because server/discover failed once", async () => {
    const upstream = scriptedCatalog({ era: "both" });
    const before = await poll(upstream);
    upstream.methods["server/discover"] = () => {
      delete upstream.methods["server/discover"];
      return status(503)();
    };
    expect((await poll(upstream, { before })).digest).toBe(before.digest);
  });

  test("is asked for with sampling, elicitation and apps declared", async () => {
    const upstream = scriptedCatalog({ era: "2025" });
    await poll(upstream);
    const { params } = upstream.requests.find((request) => request.method === "initialize");
    expect(Object.keys(params.capabilities)).toEqual(["sampling", "elicitation", "extensions"]);
  });
});

describe("the handshake", () => {
  test("is skipped for an older upstream that answers without it", async () => {
    expect((await poll({ era: "2025" })).profile.handshake).toBe(false);
  });

  test("is kept for one that issues a session, which is closed even after an error", async () => {
    const initialize = ({ id }) =>
      Response.json(
        { id, result: { protocolVersion: "2025-06-18" } },
        { headers: { "mcp-session-id": "s" } },
      );
    const upstream = scriptedCatalog({ era: "2025", tools: [tool("a")], initialize });
    const before = await poll(upstream);
    expect(before.profile).toMatchObject({ protocol: "2025-06-18", handshake: true });

    upstream.methods["tools/list"] = status(500);
    expect((await poll(upstream, { before })).error).toContain("HTTP 500");
    expect(upstream.requests.filter(({ method }) => method === "DELETE")).toHaveLength(2);
  });

  test("is kept for one that only needs it once after each start", async () => {
    const upstream = scriptedCatalog({ era: "2025" });
    upstream.methods["tools/list"] = (request) =>
      upstream.requests.some(({ method }) => method === "initialize")
        ? { tools: [] }
        : rpcError(-32002)(request);
    const before = await poll(upstream);
    expect(before.profile.handshake).toBe(true);
    expect((await poll(upstream, { before })).profile.handshake).toBe(true);
  });
});

describe("paging", () => {
  test.each([
    ["an empty cursor", { start: [["a"], ""], "": [["b"]] }],
    ["a null cursor at the end", { start: [["a"], "2"], 2: [["b"], null] }],
    ["a numeric cursor", { start: [["a"], 2], 2: [["b"]] }],
    ["an empty page in the middle", { start: [["a"], "2"], 2: [[], "3"], 3: [["b"]] }],
    ["overlapping pages", { start: [["a"], "2"], 2: [["a", "b"]] }],
    ["an empty cursor that means the end", { start: [["a", "b"], ""], "": [["a", "b"], ""] }],
    ["an empty cursor that starts over", { start: [["a"], "2"], 2: [["b"], ""], "": [["a"], "2"] }],
  ])("reads each object once with %s", async (_, pages) => {
    expect((await poll(paged(pages))).names).toEqual(["a", "b"]);
  });

  test.each([
    ["a cursor that loops", { start: [["a"], "2"], 2: [["b"], "3"], 3: [["c"], "2"] }, "repeats a cursor"],
    ["a second page that fails", { start: [["a"], ""], "": rpcError(-32603, "Boom") }, "-32603: Boom"],
    ["-32601 on a second page", { start: [["a"], "2"], 2: rpcError(-32601) }, "-32601"],
    ["a result without the list", { start: () => ({}) }, 'no "tools" array'],
  ])("fails the poll with %s", async (_, pages, message) => {
    const { error } = await poll(paged(pages));
    expect(error).toMatch(/^tools\/list failed: /);
    expect(error).toContain(message);
  });
});

describe("a list", () => {
  const prompts = { prompts: [{ name: "p" }] };

  test.each([
    ["null", { prompts: null }],
    ["-32601 on HTTP 404 with a null id", rpcError(-32601, "No", 404, null)],
  ])("is empty if it is %s", async (_, answer) => {
    const before = await poll({ "prompts/list": prompts });
    expect((await poll({ "prompts/list": answer }, { before })).names).toEqual([]);
  });

  test.each([status(500), rpcError(-32603), silence])(
    "may fail if it was never there (%#)",
    async (answer) => {
      const script = { tools: [tool("a")], "prompts/list": answer };
      expect((await poll(script, { settings: { timeoutSeconds: 1 } })).names).toEqual(["a"]);
    },
  );

  describe("of templates, on an upstream that advertises resources,", () => {
    const answering = (answer) => ({
      "server/discover": { supportedVersions: ["2026-07-28"], capabilities: { resources: {} } },
      "resources/list": { resources: [{ name: "r", uri: "a://r" }] },
      "resources/templates/list": answer,
    });

    test.each([rpcError(-32603), status(404), {}])(
      "may be turned down until it has been there (%#)",
      async (answer) => {
        expect((await poll(answering(answer))).names).toEqual(["a://r"]);
        const before = await poll(answering({ resourceTemplates: [{ name: "t", uriTemplate: "a://{t}" }] }));
        expect((await poll(answering(answer), { before })).error).toContain("templates/list failed");
      },
    );

    test("fails the poll in an outage", async () => {
      expect((await poll(answering(status(503)))).error).toContain("HTTP 503");
    });
  });

  test("counts even if it is not advertised, and may not fail afterwards", async () => {
    const before = await poll({ "prompts/list": prompts });
    expect(before.profile.capabilities).toEqual({ tools: {}, prompts: {} });
    expect((await poll({ "prompts/list": status(500) }, { before })).error).toContain("prompts/list failed");
  });

  test("that is no longer advertised is given up after three failed polls", async () => {
    const before = await poll({ "prompts/list": prompts });
    expect((await poll({ "prompts/list": status(500) }, { before, failures: 3 })).names).toEqual([]);
  });

  test("holds back the second of two different definitions under one name", async () => {
    const { objects } = await poll({ tools: [tool("a"), tool("a", { title: "Other" }), null, 5] });
    expect(objects.map(({ reason }) => reason?.split(":")[0])).toEqual([
      undefined,
      "name",
      "definition",
      "definition",
    ]);
  });

  test("is unchanged when only its order changes", async () => {
    const one = await poll({ tools: [tool("a"), tool("b")] });
    expect((await poll({ tools: [tool("b"), tool("a")] })).digest).toBe(one.digest);
    expect((await poll({ tools: [tool("b")] })).digest).not.toBe(one.digest);
  });
});

describe("the limit", () => {
  /** Serves `count` pages, or pages without end. */
  const pagesOf = (count, toolsOf) =>
    scriptedCatalog({
      "tools/list": ({ params: { cursor = 0 } }) => ({
        tools: toolsOf(Number(cursor)),
        nextCursor: Number(cursor) + 1 < count ? String(Number(cursor) + 1) : undefined,
      }),
    });
  const asked = (upstream) => upstream.requests.filter(({ method }) => method === "tools/list").length - 1;

  test("on pages admits 1,000 and stops reading at the next", async () => {
    const one = (page) => [tool(`t${page}`)];
    expect((await poll(pagesOf(1000, one))).names).toHaveLength(1000);
    const endless = pagesOf(Infinity, one);
    expect((await poll(endless)).error).toContain("limit of 1,000 pages");
    expect(asked(endless)).toBe(1001);
  }, 60_000);

  test("on objects admits 10,000 and stops reading at the next", async () => {
    const some = (page) =>
      Array.from({ length: page < 2 ? 5000 : 1 }, (_, index) => tool(`t${page}-${index}`));
    expect((await poll(pagesOf(2, some))).names).toHaveLength(10_000);
    const endless = pagesOf(Infinity, some);
    expect((await poll(endless)).error).toContain("limit of 10,000 objects");
    expect(asked(endless)).toBe(3);
  }, 60_000);

  test("on objects also ends a page of nothing but repeats", async () => {
    expect((await poll({ tools: Array(1_000_000).fill(0) })).error).toContain("counting repeats");
  }, 60_000);

  test("on bytes admits 16 MiB and stops reading at the next byte", async () => {
    const padding = LIMITS.catalogBytes / 4 - JSON.stringify(tool("t0", { title: "é" })).length - 1;
    const quarter = (extra) => (page) => [
      tool(`t${page}`, { title: `é${"x".repeat(padding + (page ? 0 : extra))}` }),
    ];
    expect((await poll(pagesOf(4, quarter(0)))).names).toHaveLength(4);
    const endless = pagesOf(Infinity, quarter(1));
    expect((await poll(endless)).error).toContain("limit of 16 MiB");
    expect(asked(endless)).toBe(4);
  }, 60_000);
});

const oldTransport = status(200, "event: endpoint\ndata: /messages\n\n", {
  "content-type": "text/event-stream",
});

test.each([
  ["wants a token", { "*": status(401) }, "The upstream needs credentials (HTTP 401). Set its auth."],
  ["is a web page", { "*": status(200, "<html>") }, "Check that the URL is an MCP endpoint"],
  ["has another path", { "*": status(404) }, "HTTP 404. Check that the URL is an MCP endpoint"],
  ["is HTTP+SSE", { "*": status(405), GET: oldTransport }, "2024 HTTP+SSE transport"],
  [
    "redirects elsewhere",
    { "*": status(302, "", { location: "http://127.0.0.1:2/" }) },
    "redirected (HTTP 302)",
  ],
  ["refuses connections", { "*": () => Promise.reject(new TypeError("refused")) }, "Check the host and port"],
  ["never answers", { "*": silence }, "The upstream timed out."],
  ["refuses to initialize", { era: "2025", initialize: rpcError(-32602, "Upgrade") }, "-32602: Upgrade"],
])("an admin is told that the upstream %s", async (_, script, message) => {
  expect((await poll(script, { settings: { timeoutSeconds: 2 } })).error).toContain(message);
});
