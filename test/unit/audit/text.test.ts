import { parse } from "csv-parse/sync";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { auditText, describeLag } from "../../../src/api/audit-text.ts";
import { entrySchema } from "../../../src/control/audit/entries.ts";

const textOf = async (format, ...pages) => (await Array.fromAsync(auditText(format, pages))).join("");
const cellOf = async (name) => parse(await textOf("csv", [{ name }]), { columns: true })[0].name;

test("CSV has one heading, with a column for every field of every kind", async () => {
  const fields = new Set(entrySchema.options.flatMap(({ shape }) => Object.keys(shape)));
  const [heading, ...rows] = parse(await textOf("csv", [{ id: "1" }], [{ id: "2" }]));
  expect(heading.toSorted()).toEqual([...fields].sort());
  expect(rows).toHaveLength(2);
});

test.each(["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\n=1", "＝1"])(
  "%j is not left a formula",
  async (text) => {
    expect(await cellOf(text)).toBe(`'${text}`);
  },
);

test.each([
  ['a,"b";=1\nzoë 😀', 'a,"b";=1\nzoë 😀'],
  ["\r=1", "\\u000d=1"],
  ["\x1b[2J\0\u202e\ud800\u{e0041}", "\\u001b[2J\\u0000\\u202e\\ud800\\udb40\\udc41"],
])("%j is the cell %j", async (text, cell) => {
  expect(await cellOf(text)).toBe(cell);
});

test("a JSON line is one printable line that gives its entry back", async () => {
  const property = fc.asyncProperty(fc.string({ unit: "binary" }), async (text) => {
    const entry = { name: `${text}\n\u2028\x9b` };
    const line = await textOf("jsonl", [entry]);
    expect(line).toMatch(/^[^\p{Cc}\p{Zl}]+\n$/u);
    expect(JSON.parse(line)).toEqual(entry);
  });
  await fc.assert(property, { seed: 1 });
});

test.each([
  [{ waiting: 0, lagSeconds: 0, error: null }, "no records waiting."],
  [{ waiting: 1200, lagSeconds: 11_000, error: "Down" }, "1,200 records waiting, the oldest for 3 h. Down."],
])("the lag %j reads %j", (status, text) => {
  expect(describeLag(status)).toBe(text);
});
