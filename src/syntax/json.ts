import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { LOSES_DIGITS, losesDigits } from "./numbers.ts";
import { type Parsed, type Place, SyntaxFault } from "./parsed.ts";

/** Where the parser's own name for a fault does not say what to mend. The text is not quoted: it may be a secret. */
const CAUSES: Record<string, string> = {
  InvalidSymbol: "this is not a number, true, false or null, and text needs double quotes",
  InvalidEscapeCharacter: "a backslash must be written twice",
  UnexpectedEndOfString: "the closing quote is missing from this line",
};

/**
 * JSON as editors save it, with comments and trailing commas. A whole number that would be rounded is refused,
 * unless `numbersAsText` gives every number as the string that was written.
 */
export function parseJson(text: string, { numbersAsText = false } = {}): Parsed {
  function dataOf(node: Node): unknown {
    const { type, children = [], offset, length, value } = node;
    if (type === "array") return children.map(dataOf);
    if (type === "object")
      return Object.fromEntries(children.map((property) => property.children?.map(dataOf) ?? []));
    if (type !== "number") return value;
    const written = text.slice(offset, offset + length);
    if (numbersAsText) return written;
    if (losesDigits(written, value)) throw new SyntaxFault(`Not valid JSON: ${LOSES_DIGITS}`, offset);
    return value;
  }

  try {
    const tree = treeOf(text);
    return { root: placeOf(tree, tree.offset), data: dataOf(tree) };
  } catch (error) {
    if (error instanceof RangeError) throw new SyntaxFault("Nested too deeply", 0);
    throw error;
  }
}

function treeOf(text: string): Node {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (tree && !first) return tree;
  if (!first || text.trim() === "") throw new SyntaxFault("Not valid JSON: the file is empty", 0);
  const code = printParseErrorCode(first.error);
  const cause = CAUSES[code] ?? code.replace(/\B[A-Z]/g, " $&").toLowerCase();
  throw new SyntaxFault(`Not valid JSON: ${cause}`, first.offset);
}

function placeOf(node: Node, offset: number): Place {
  if (!node.children) return { offset };
  const children = new Map<string, Place>();
  for (const [index, child] of node.children.entries()) {
    const [key, value = child] = child.type === "property" ? (child.children ?? []) : [];
    const name = String(key?.value ?? index);
    if (children.has(name)) throw new SyntaxFault(`The key "${name}" is given twice`, child.offset);
    children.set(name, placeOf(value, child.offset));
  }
  return { offset, children };
}
