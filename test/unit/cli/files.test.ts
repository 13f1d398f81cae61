import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { Validator } from "@cfworker/json-schema";
import { expect, test } from "vitest";
import { checkOffline } from "../../../src/cli/files/check-offline.ts";
import { documentJsonSchema } from "../../../src/cli/files/json-schema.ts";
import { readOverlaid } from "../../../src/cli/files/overlays.ts";
import { printable } from "../../../src/cli/terminal.ts";
import { projectPath } from "../../../src/local/root.ts";
import { formatYaml, parseYaml } from "../../../src/syntax/yaml.ts";
import { saved } from "../../support/files.ts";

const URL = "https://a.example.com/mcp";

async function validate(name, content, local = true) {
  const [file] = await saved({ [name]: content });
  return checkOffline(await readOverlaid(file, []), local);
}

async function faultsIn(name, content, local?) {
  const { faults } = await validate(name, content, local).catch((error) => error);
  return faults.map(
    ({ file, line, column, field, message }) => `${basename(file)}:${line}:${column} ${field || message}`,
  );
}

const YAML = `# Two faults.
upstreams:
  a:
    url: ${URL}
    timeout: 3
servers:
  s:
    grants:
      - { to: [any], access: all }
      - to: [any, nobody]
        access: all
`;

test.each([
  ["as typed", YAML],
  ["with a BOM and CRLF", `\uFEFF${YAML.replaceAll("\n", "\r\n")}`],
])("a fault in YAML %s has its line, column and field", async (_form, text) => {
  expect(await faultsIn("t.yaml", text)).toEqual([
    "t.yaml:5:5 upstreams.a.timeout",
    "t.yaml:10:19 servers.s.grants[1].to[1]",
  ]);
});

test("a missing field is shown at its parent, and a merged one at its anchor", async () => {
  const text = "upstreams:\n  a: &base\n    pollSeconds: often\n  b:\n    <<: *base\n    url: x\n";
  expect(await faultsIn("t.yaml", text)).toEqual([
    "t.yaml:2:3 upstreams.a.url",
    "t.yaml:3:5 upstreams.a.pollSeconds",
    "t.yaml:3:5 upstreams.b.pollSeconds",
  ]);
});

test("JSON may have comments and trailing commas, and __proto__ is a name like any other", async () => {
  const text = `{\n\t// Ours\n\t"upstreams": {\n\t\t"__proto__": { "url": "${URL}", },\n\t},\n}`;
  expect(await faultsIn("t.json", text)).toEqual(["t.json:4:3 upstreams.__proto__"]);
});

test.each([
  ["t.yaml", "servers: {}\nservers: {}\n", /^t.yaml:2:1 .*duplicate/],
  ["t.yaml", "servers:\n\ts: {}\n", /^t.yaml:2:1 .*tab/],
  ["t.yaml", "# Nothing yet\n", /^t.yaml:1:1 .*empty/],
  ["t.json", '{"servers": {},\n"servers": {}}', /^t.json:2:1 .*given twice/],
  ["t.json", '{"servers": {}\n"upstreams": {}}', /^t.json:2:1 .*comma expected/],
  ["t.yaml", "servers:\u00a0{}\nupstreams: {}\n", /Line 1 has a no-break space/],
  ["t.json", "{\n“servers”: {}}", /Line 2 has a curly quote/],
  ["t.json", "```json\n{}\n```", /Line 1 has a Markdown fence/],
  ["t.json", "{\n'servers': {}}", /^t.json:2:1 .*needs double quotes/],
  ["t.json", '{"a": "C:\\Users"}', /backslash must be written twice/],
  ["t.json", "\r\n", /the file is empty/],
  ["t.json", "[".repeat(200_000), /Nested too deeply/],
])("a syntax fault in %s is placed and named (%#)", async (name, text, fault) => {
  expect(await faultsIn(name, text)).toEqual([expect.stringMatching(fault)]);
});

test.each([
  [`upstreams:\n  a:\n    url: “${URL}”`, "Line 3 has a curly quote"],
  ["upstreams: {}\nservers:\n\u00a0\u00a0s: {}", "Line 3 has a no-break space"],
])("what a paste leaves in valid YAML is named with the fault that it causes (%#)", async (text, hint) => {
  const { faults } = await validate("t.yaml", text).catch((error) => error);
  expect(faults.at(-1).message).toContain(hint);
});

test("a file that is not UTF-8 is refused", async () => {
  await expect(validate("t.yaml", Buffer.from("\uFEFFservers: {}", "utf16le"))).rejects.toThrow("not UTF-8");
});

test("a loopback URL is a warning for a local gateway and a fault for a deployed one", async () => {
  const text = "upstreams:\n  a: { url: 'http://127.0.0.1:1/mcp', auth: { type: bearer, secret: k } }";
  expect(await validate("t.yaml", text)).toMatchObject({ secrets: ["k"], localOnly: [{ line: 2 }] });
  expect(await faultsIn("t.yaml", text, false)).toEqual(["t.yaml:2:8 upstreams.a.url"]);
});

test("exported YAML reads back the same, and holds no control character", () => {
  const values = ["2026-07-28", "no", "1.0", "*", "<<", "~", " a\n\n b \n", "\u001b[2J\u009b\0", "\ud800"];
  const data = Object.fromEntries([...values, "__proto__"].map((value) => [value, value]));
  expect(parseYaml(formatYaml(data)).data).toEqual(data);
  expect(formatYaml(data).replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
});

test("terminal text shows what would drive the terminal or hide, and JSON keeps its meaning", () => {
  const text = "é\u001b[2J\r\n\u009b\u202e\u{e0041}";
  expect(printable(text)).toBe("é\\u001b[2J\\u000d\\u000a\\u009b\\u202e\\udb40\\udc41");
  expect(JSON.parse(printable(JSON.stringify(text)))).toBe(text);
});

test("postern.schema.json is current; `npm run schema` writes it", () => {
  expect(readFileSync(projectPath("postern.schema.json"), "utf8")).toBe(documentJsonSchema());
});

test("the JSON Schema accepts the manual's example and refuses a misspelt key", () => {
  const [, example] = readFileSync(projectPath("docs/configuration.md"), "utf8").match(/```yaml\n(.*?)```/s);
  const validator = new Validator(JSON.parse(documentJsonSchema()), "7");
  expect(validator.validate(parseYaml(example).data).errors).toEqual([]);
  expect(validator.validate(parseYaml(example.replace("changes:", "chnages:")).data).valid).toBe(false);
});
