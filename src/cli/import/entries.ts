import { isObject } from "../../protocol/json.ts";
import { parseJson } from "../../syntax/json.ts";
import { Failure } from "../failure.ts";
import { readSource, type Source } from "../files/source.ts";
import { parseToml } from "../files/toml.ts";

export type Entry = [name: string, settings: unknown];

/** Reads an MCP client's config, for `import` and `connect` alike. Codex's is TOML, and all others are JSON. */
export async function readEntries(file: string): Promise<Entry[]> {
  // A number in such a file is an argument, a variable or a header, so `1.10` must not become `1.1`.
  const parse = /\.toml$/i.test(file)
    ? parseToml
    : (text: string) => parseJson(text, { numbersAsText: true });
  return entriesIn(await readSource(file, parse));
}

/** The server entries of a client's config, wherever that client keeps them. */
export function entriesIn({ file, data }: Source): Entry[] {
  const root = isObject(data) ? data : {};
  // VS Code's settings.json has them under `mcp`, and Claude Code's ~/.claude.json also under each project.
  const projects = isObject(root.projects) ? Object.values(root.projects) : [];
  const lists = [root, root.mcp, ...projects]
    .filter(isObject)
    .flatMap((holder) => [holder.mcpServers, holder.servers])
    // Codex and Zed.
    .concat([root.mcp_servers, root.context_servers])
    .filter(isObject);
  // OpenCode 1 has the entries themselves under `mcp`.
  if (lists.length === 0 && isObject(root.mcp)) lists.push(root.mcp);
  if (lists.length === 0) {
    throw new Failure(
      `${file} has no object named "mcpServers" or "servers", nor "mcp_servers", "context_servers" or "mcp".`,
    );
  }

  const entries = lists.flatMap((list) => Object.entries(list));
  return [...new Map(entries.map((entry) => [JSON.stringify(entry), entry])).values()];
}
