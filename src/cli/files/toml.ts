import { parse, TomlError } from "smol-toml";
import { type Parsed, SyntaxFault } from "../../syntax/parsed.ts";

/** As JSON data. An integer that a double would round is given as a string. */
export function parseToml(saved: string): Parsed {
  const text = saved.replace(/\r(?!\n)/g, "\n");
  try {
    const data = parse(text, { integersAsBigInt: "asNeeded" });
    const json = JSON.stringify(data, (_key, value) => (typeof value === "bigint" ? String(value) : value));
    return { root: { offset: 0 }, data: JSON.parse(json) };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const lineStart = text.split("\n", error.line - 1).reduce((offset, line) => offset + line.length + 1, 0);
    // The rest of the message quotes the file, which may hold a secret.
    throw new SyntaxFault(error.message.split("\n", 1).join(""), lineStart + error.column - 1);
  }
}
