import { PosternError } from "../platform/errors.ts";

/** Where a value is written: at its key, if it has one. List items are named by their index. */
export interface Place {
  offset: number;
  children?: Map<string, Place>;
  /** The key has nothing after it, which YAML reads as null. */
  isBlank?: boolean;
}

export interface Parsed {
  data: unknown;
  root: Place;
}

export class SyntaxFault extends PosternError {
  readonly code = "syntax";
  readonly offset: number;

  constructor(message: string, offset: number) {
    super(message);
    this.offset = offset;
  }
}

/** Where a field is written. One that is missing is placed where its parent is. */
export function offsetOf(root: Place, path: (string | number)[]): number {
  let place = root;
  for (const step of path) {
    const child = place.children?.get(String(step));
    if (!child) break;
    place = child;
  }
  return place.offset;
}

export const LINE_END = /\r\n?|\n/;

export function positionOf(text: string, offset: number): { line: number; column: number } {
  const lines = text.slice(0, offset).split(LINE_END);
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}
