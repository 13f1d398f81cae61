import * as fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { createTenant, ERAS } from "../support/harness.ts";
import { startScriptedUpstream } from "../support/scripted-calls.ts";

const SEED = 20260728;
const NAMES = Array.from({ length: 24 }, (_, index) => `t${String(index).padStart(2, "0")}`);
const SIZES = [
  1,
  12,
  24,
  25,
  ...(await fc.sample(fc.integer({ min: 2, max: 23 }), { seed: SEED, numRuns: 4 })),
];
const SUBSETS = await fc.sample(fc.subarray(NAMES, { minLength: 1 }), { seed: SEED, numRuns: 4 });

const toolsNamed = (names) => names.map((name) => ({ name, inputSchema: { type: "object" } }));
const catalog = { tools: toolsNamed(NAMES), prompts: [{ name: "a" }, { name: "b" }] };
let tenant;

beforeAll(async () => {
  const upstream = await startScriptedUpstream("2026-07-28", catalog);
  const grants = [
    { to: ["team:all"], access: "all" },
    ...SUBSETS.map((names, index) => ({
      to: [`team:${index}`],
      access: { tools: names.map((name) => `up/${name}`) },
    })),
  ];
  const servers = SIZES.map((pageSize) => [`by-${pageSize}`, { pageSize, expose: { up: "all" }, grants }]);
  tenant = await createTenant({
    upstreams: { up: { url: upstream.url } },
    servers: Object.fromEntries(servers),
  });
});

async function pagesOf(caller, era) {
  const pages = [];
  let cursor;
  do {
    const { result } = await caller.send("tools/list", { cursor }, { era });
    pages.push(result.tools.map(({ name }) => name));
    cursor = result.nextCursor;
  } while (cursor !== undefined);
  return pages;
}

test("paging gives each visible object once, for any page size and any union of grants", async () => {
  const teams = fc.subarray([...SUBSETS.keys()], { minLength: 1 });
  const paging = fc.property(
    fc.constantFrom(...SIZES),
    teams,
    fc.constantFrom(...ERAS),
    async (size, held, era) => {
      const pages = await pagesOf(await tenant.caller(`by-${size}`, { teams: held.map(String) }), era);
      const visible = NAMES.filter((name) => held.some((team) => SUBSETS[team].includes(name)));
      expect(pages.flat().sort()).toEqual(visible);
      expect(pages).toHaveLength(Math.ceil(visible.length / size));
    },
  );
  await fc.assert(paging, { seed: SEED, numRuns: 25 });
});

test("only a newer client's list has cache hints, and they are private", async () => {
  const alice = await tenant.caller("by-25", { teams: ["all"] });
  expect((await alice.send("prompts/list")).result).toMatchObject({
    resultType: "complete",
    ttlMs: 0,
    cacheScope: "private",
  });
  expect(Object.keys((await alice.send("prompts/list", {}, { era: "2025-11-25" })).result)).toEqual([
    "prompts",
  ]);
});

test("a caller is offered only the capabilities that they can use", async () => {
  const { result } = await (await tenant.caller("by-1", { teams: ["0"] })).send("server/discover");
  expect(result.capabilities).toEqual({ tools: { listChanged: true }, logging: {} });
});

test("a cursor works only for its caller, its server and its list", async () => {
  const alice = await tenant.caller("by-1", { teams: ["all"] });
  const cursor = (await alice.send("tools/list")).result.nextCursor;
  expect((await alice.send("tools/list", { cursor })).result.tools).toHaveLength(1);

  const refusals = [
    (await tenant.caller("by-1", { subject: "bob", teams: ["all"] })).send("tools/list", { cursor }),
    (await tenant.caller("by-12", { teams: ["all"] })).send("tools/list", { cursor }),
    alice.send("prompts/list", { cursor }),
    ...[cursor.replace(/^1/, "2"), `${cursor}é`, "junk", 1].map((forged) =>
      alice.send("tools/list", { cursor: forged }),
    ),
  ];
  for (const { error } of await Promise.all(refusals)) expect(error.code).toBe(-32602);
});

test("a cursor outlives a publication, unless that changes the caller's own list", async () => {
  const [wide, narrow] = await Promise.all(
    ["all", "0"].map((team) => tenant.caller("by-1", { teams: [team] })),
  );
  const cursorOf = async (caller) => ({ cursor: (await caller.send("tools/list")).result.nextCursor });
  const [wideCursor, narrowCursor] = [await cursorOf(wide), await cursorOf(narrow)];

  catalog.tools = toolsNamed(["a-new-tool", ...NAMES]);
  await tenant.must("POST", "/upstreams/up/refresh?wait=true");

  await expect.poll(async () => (await wide.send("tools/list", wideCursor)).error?.code).toBe(-32602);
  expect((await narrow.send("tools/list", narrowCursor)).result.tools).toMatchObject([
    { name: SUBSETS[0][1] },
  ]);
});

test("lists that are answered at the same moment each keep their own tools", async () => {
  const callers = await Promise.all(SUBSETS.map((_, team) => tenant.caller("by-25", { teams: [`${team}`] })));
  const rounds = Array.from({ length: 10 }, () => Promise.all(callers.map((caller) => caller.toolNames())));
  for (const lists of await Promise.all(rounds)) expect(lists).toEqual(SUBSETS);
});

test.each(["é", "x".repeat(2000)])("a list is whole under an unusual id (%#)", async (id) => {
  const caller = await tenant.caller("by-25", { teams: ["0"] });
  const { body, result } = await caller.send("tools/list", {}, { id });
  expect([body.id, result.tools.map(({ name }) => name)]).toEqual([id, SUBSETS[0]]);
});
