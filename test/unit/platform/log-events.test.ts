import { globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { projectPath } from "../../../src/local/root.ts";

const read = (path) => readFileSync(projectPath(path), "utf8");
const captures = (text, pattern) => Array.from(text.matchAll(pattern), ([, captured]) => captured);

const SOURCES = globSync("{src,workers}/**/*.ts", { cwd: projectPath(".") }).map((path) => ({
  path,
  text: read(path),
}));

test("docs/logs.md has one row for each event that the source logs, and no other", () => {
  const logged = SOURCES.flatMap(({ text }) =>
    captures(text, /(?<![.#])\blog(?:[A-Z]\w*)?\(\s*"([\w.-]+)"/g),
  );
  const documented = captures(read("docs/logs.md"), /^\| `([^`]+)` \|/gm);
  expect(documented.sort()).toEqual([...new Set(logged)].sort());
});

test("an event is named by a literal, at the call or at a `log…(event)` function that passes it on", () => {
  const computing = SOURCES.filter(
    ({ text }) => /\blogFailure\(\s*[^"\s]/.test(text) && !/function log\w*\(\s*event\b/.test(text),
  );
  expect(computing.map(({ path }) => path)).toEqual([]);
});
