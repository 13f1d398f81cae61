import { basename } from "node:path";
import { expect, test } from "vitest";
import { checkOffline } from "../../../src/cli/files/check-offline.ts";
import { readOverlaid } from "../../../src/cli/files/overlays.ts";
import { parseDocument } from "../../../src/syntax/document.ts";
import { formatYaml } from "../../../src/syntax/yaml.ts";
import { saved } from "../../support/files.ts";

const BASE = `upstreams:
  calc: &calc
    url: https://staging.example.com/mcp
    auth: { type: header, name: X-Key, secret: staging-key }
  debug: *calc
servers:
  main:
    expose:
      calc: { tools: [sum, div], overrides: { sum: { arguments: { region: { value: eu } } } } }
    grants: [{ to: [any], access: all }]
`;

async function merged(overlays, base = BASE) {
  const [file, ...others] = await saved({ "base.yaml": base, ...overlays });
  const document = await readOverlaid(file, others);
  checkOffline(document, false);
  return document.data;
}

async function faultsIn(overlays, base?) {
  const { faults } = await merged(overlays, base).catch((error) => error);
  return faults.map(
    ({ file, line, column, field, message }) => `${basename(file)}:${line}:${column} ${field} ${message}`,
  );
}

const argument = (override) =>
  `servers: { main: { expose: { calc: { overrides: { sum: { arguments: { region: ${override} } } } } } } }`;

test("mappings merge, lists replace and null removes, with later files winning in YAML or JSON", async () => {
  const { upstreams, servers } = await merged({
    "a.yaml": "upstreams:\n  debug: null\n  calc: { url: https://a.example.com, pollSeconds: 60 }\n",
    "b.json": `\uFEFF{ // production\r\n "upstreams": { "calc": { "url": "https://b.example.com", "auth": { "secret": "key" } } },
      "servers": { "main": { "grants": [{ "to": ["team:eng"], "access": "all" }] } }, }`,
  });
  expect(upstreams).toEqual({
    calc: {
      url: "https://b.example.com",
      pollSeconds: 60,
      auth: { type: "header", name: "X-Key", secret: "key" },
    },
  });
  expect(servers.main.grants).toEqual([{ to: ["team:eng"], access: "all" }]);
  expect(servers.main.expose.calc.tools).toEqual(["sum", "div"]);
});

test("an auth of another type replaces the earlier one, and leaves an alias of it alone", async () => {
  const { upstreams } = await merged({ "a.yaml": "upstreams: { calc: { auth: { type: identity } } }" });
  expect([upstreams.calc.auth, upstreams.debug.auth.secret]).toEqual([{ type: "identity" }, "staging-key"]);
});

test.each([{ value: null }, { default: { zone: null } }])(
  "an argument's override %j is taken whole",
  async (override) => {
    const { servers } = await merged({ "a.yaml": argument(JSON.stringify(override)) });
    expect(servers.main.expose.calc.overrides.sum.arguments.region).toEqual(override);
  },
);

test("a key named like a property of every object is a key like any other", async () => {
  const overlay = '{ "teams": { "__proto__": ["sub:a"], "constructor": ["sub:b"] } }';
  const [file, other] = await saved({ "base.yaml": "teams: { eng: [] }", "a.json": overlay });
  expect(Object.keys((await readOverlaid(file, [other])).data.teams)).toEqual([
    "eng",
    "__proto__",
    "constructor",
  ]);
});

test("each fault is shown in the file that wrote its field", async () => {
  const overlays = {
    "a.yaml": "upstreams:\n  calc:\n    pollSeconds: soon\n    watch: maybe\n  fresh: { watch: true }\n",
    "b.json":
      '{ "upstreams": { "calc": { "watch": true } },\n  "servers": { "main": { "pinned": ["calc/sum", 3] } } }',
  };
  expect(await faultsIn(overlays, BASE.replace("[any]", "[all]"))).toEqual([
    expect.stringMatching(/^base.yaml:10:21 servers.main.grants\[0\].to\[0\]/),
    expect.stringMatching(/^a.yaml:3:5 upstreams.calc.pollSeconds/),
    expect.stringMatching(/^a.yaml:5:3 upstreams.fresh.url Required/),
    expect.stringMatching(/^b.json:2:49 servers.main.pinned\[1\]/),
  ]);
});

test.each([
  ["upstreams:\n  calc:\n    url: null\n", "a.yaml:3:5 upstreams.calc.url Required"],
  ["upstreams:\n  calc: ~\n", 'base.yaml:9:7 servers.main.expose.calc There is no upstream "calc"'],
  ["upstreams:\n  # calc: { watch: true }\n", "a.yaml:1:1 upstreams Has no value"],
  ["upstreams:\n  debgu: null\n", "a.yaml:2:3 upstreams.debgu Cannot be removed"],
  ["- upstreams: {}\n", "a.yaml:1:1  Expected a mapping"],
  ["upstreams:\n  calc:\n    pollSeconds: .inf\n", "a.yaml:3:18  Not valid YAML: a number cannot be kept"],
])("the overlay %j is refused at %s", async (overlay, fault) => {
  expect(await faultsIn({ "a.yaml": overlay })).toEqual([expect.stringContaining(fault)]);
});

test.each(["12345678901234567890", "9007199254740993"])(
  "%s is refused in a file or a request, not rounded",
  async (number) => {
    const json = `{ "a":\n [${number}] }`;
    for (const name of ["a.yaml", "a.json"])
      expect(await faultsIn({ [name]: json })).toEqual([
        expect.stringMatching(`${name}:2:3 .*digit for digit`),
      ]);
    for (const format of ["JSON", "YAML"]) expect(() => parseDocument(json, format)).toThrow(/line 2/);
  },
);

test.each([
  ["9007199254740991", 2 ** 53 - 1],
  ["1.50", 1.5],
  ["0.10000000000000001", 0.1],
  ["2.5E+3", 2500],
  ["0.0", 0],
  ["0xE1", 225],
  ["1e21", 1e21],
  ["3.14159265358979323846", Math.PI],
  ["6.0221407599999999e23", 6.02214076e23],
  ["1e-400", 0],
])("%s is kept", async (written, value) => {
  const { servers } = await merged({ "a.yaml": argument(`{ value: [${written}] }`) });
  expect(servers.main.expose.calc.overrides.sum.arguments.region.value).toEqual([value]);
});

test("a stored document that holds a rounded number can be sent back", () => {
  const stored = JSON.parse(
    '{ "ids": [12345678901234567890, 9007199254740993, 123456789012345678901234567] }',
  );
  expect(parseDocument(JSON.stringify(stored), "JSON")).toEqual(stored);
  expect(parseDocument(formatYaml(stored), "YAML")).toEqual(stored);
});
