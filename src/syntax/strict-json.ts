import { visit } from "jsonc-parser";
import { LOSES_DIGITS, losesDigits } from "./numbers.ts";

/**
 * Refuses a key that is given twice, of which `JSON.parse` would drop the first without a word.
 * With `exactNumbers`, it also refuses a whole number that `JSON.parse` would round.
 */
export function parseStrictJson(text: string, { exactNumbers = false } = {}): unknown {
  const document: unknown = JSON.parse(text);
  const openObjects: Set<string>[] = [];
  visit(text, {
    onObjectBegin: () => void openObjects.push(new Set()),
    onObjectEnd: () => void openObjects.pop(),
    onObjectProperty(key, _offset, _length, line) {
      const keys = openObjects.at(-1);
      if (keys?.has(key))
        throw new SyntaxError(
          `the key ${JSON.stringify(key.slice(0, 100))} is given twice, at line ${line + 1}`,
        );
      keys?.add(key);
    },
    onLiteralValue(value, offset, length, line) {
      if (
        exactNumbers &&
        typeof value === "number" &&
        losesDigits(text.slice(offset, offset + length), value)
      )
        throw new SyntaxError(`at line ${line + 1}, ${LOSES_DIGITS}`);
    },
  });
  return document;
}
