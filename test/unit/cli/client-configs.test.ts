import { expect, test } from "vitest";
import { resolveEntries } from "../../../src/cli/connect/entries.ts";
import { readEntries } from "../../../src/cli/import/entries.ts";
import { serverOf } from "../../../src/cli/import/server.ts";
import { saved } from "../../support/files.ts";

test.each([
  [
    "mcp.json",
    '{ "mcpServers": { "a": { "command": "x", "args": [1.10], "env": { "ID": 12345678901234567890 } } } }',
  ],
  ["config.toml", '[mcp_servers.a]\rcommand = "x"\nargs = ["1.10"]\nenv = { ID = 12345678901234567890 }'],
])("a number in a client's %s reaches the program as it was written", async (name, text) => {
  const [[, settings]] = await readEntries((await saved({ [name]: text }))[0]);
  expect(serverOf(settings)).toMatchObject({ args: ["1.10"], env: { ID: "12345678901234567890" } });
});

test("a client's header with terminal colour codes is named at the start, and not at each call", () => {
  const entry = { url: "https://a.example.com/mcp", headers: { "X-Key": "\u001b[32mabc\u001b[0m" } };
  const { warnings } = resolveEntries([["a", entry]], {
    file: "mcp.json",
    env: {},
    gateway: "http://127.0.0.1:1",
  });
  expect(warnings).toEqual(['"a" is not served. It has a header that HTTP cannot carry.']);
});
