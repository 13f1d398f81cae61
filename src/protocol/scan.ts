import type { Blocks } from "../platform/blocks.ts";
import { ByteString } from "../platform/byte-string.ts";

/* Finds the structure of JSON text without building its values. Scalars are left for a parser to judge. */

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const SPACE = 0x20;
const MINUS = 0x2d;
const ZERO = 0x30;
const NINE = 0x39;

const NUMBER_SIGNS = Array.from("-+.eE", (sign) => sign.charCodeAt(0));
const SAFE_DIGITS = 15;

/** A character outside Latin-1, or the first byte of one in UTF-8. A short text is not worth searching for it. */
const WIDE = /[\xc4-\uffff]/;
const SHORT_TEXT = 4096;

const WINDOW_BYTES = 64 * 1024;

/** The index of the quote that ends a string. If the text ends first: its length, plus 1 within an escape. */
function endOfString(chars: string, start: number): number {
  for (let from = start; ; ) {
    const found = chars.indexOf('"', from);
    const quote = found === -1 ? chars.length : found;
    let backslashes = 0;
    while (quote - backslashes > from && chars.charCodeAt(quote - backslashes - 1) === BACKSLASH)
      backslashes++;
    if (backslashes % 2 === 0) return quote;
    if (found === -1) return quote + 1;
    from = quote + 1;
  }
}

/** What one pass over a JSON text tells of the value that it would be parsed into. */
export interface Shape {
  length: number;
  /** Whether its strings may take two bytes a character, as they do once one is outside Latin-1. */
  isWide: boolean;
  depth: number;
  /** About how many values and keys it holds. */
  values: number;
  /** How many of its numbers would not come back from a double with the same digits. */
  exactNumbers: number;
}

export function shapeOf(json: string): Shape {
  const isWide = json.length < SHORT_TEXT || WIDE.test(json) || json.includes("\\u");
  const shape = { length: json.length, isWide, depth: 0, values: 1, exactNumbers: 0 };
  let depth = 0;
  for (let at = 0; at < json.length; at++) {
    const byte = json.charCodeAt(at);
    if (byte === QUOTE) {
      at = endOfString(json, at + 1);
    } else if (byte === COMMA || byte === COLON) {
      shape.values++;
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      shape.values++;
      shape.depth = Math.max(shape.depth, ++depth);
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
      depth--;
    } else if (byte === MINUS || isDigit(byte)) {
      const end = endOfNumber(json, at);
      if (!survivesDouble(json, at, end)) shape.exactNumbers++;
      at = end - 1;
    }
  }
  return shape;
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= NINE;
}

function endOfNumber(json: string, start: number): number {
  for (let at = start + 1; at < json.length; at++) {
    const byte = json.charCodeAt(at);
    if (!isDigit(byte) && !NUMBER_SIGNS.includes(byte)) return at;
  }
  return json.length;
}

/** Whether a double gives the number back with the same digits, as it does any short whole one. */
function survivesDouble(json: string, start: number, end: number): boolean {
  let at = start;
  while (at < end && isDigit(json.charCodeAt(at))) at++;
  if (at === end && end - start <= SAFE_DIGITS) return true;
  const digits = json.slice(start, end);
  return String(Number(digits)) === digits;
}

/** Bytes of memory for each value of a message, and more for each if some number makes it take a reviver. */
const COST = { value: 48, revivedValue: 32, exactNumber: 160 };

/**
 * Roughly the memory that it takes to parse a message and send it on. Its text is then held in `copies` forms:
 * usually as parsed, as a policy has rewritten it, and as written again.
 */
export function costOf({ length, isWide, values, exactNumbers }: Shape, copies = 3): number {
  const revived = exactNumbers > 0 ? COST.revivedValue * values + COST.exactNumber * exactNumbers : 0;
  return copies * (isWide ? 2 : 1) * length + COST.value * values + revived;
}

/** `costOf` for a value that has been parsed or built already. */
export function costOfValue(value: unknown): number {
  return costOf(shapeOf(JSON.stringify(value) ?? ""));
}

/** Where a member lies. Its name is in the text from `nameStart`, and its value from `start` up to `end`. */
export interface Span {
  nameStart: number;
  start: number;
  end: number;
}

/**
 * The first `most` members of the objects that are themselves members of the outermost one, such as those of
 * a response's `result`. An unfinished text simply yields fewer.
 */
export function innerMembers(json: Blocks, most: number): Span[] {
  const spans: Span[] = [];
  let open: Span | undefined;
  let depth = 0;
  let lastString = 0;
  let inString = false;
  let offset = 0;
  // It starts a window at 1 if the last one ended in the middle of an escape.
  let at = 0;
  for (const chars of windowsOf(json)) {
    for (; at < chars.length; at++) {
      if (inString) {
        at = endOfString(chars, at);
        if (at >= chars.length) break;
        inString = false;
        continue;
      }
      const byte = chars.charCodeAt(at);
      const closes = byte === CLOSE_OBJECT || byte === CLOSE_ARRAY;
      if (open?.start === offset + at && byte <= SPACE) {
        open.start++;
      } else if (open && depth === 2 && (closes || byte === COMMA)) {
        if (spans.push({ ...open, end: offset + at }) === most) return spans;
        open = undefined;
      }
      if (byte === QUOTE) {
        lastString = offset + at;
        inString = true;
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        depth++;
      } else if (closes) {
        depth--;
      } else if (byte === COLON && depth === 2) {
        open = { nameStart: lastString, start: offset + at + 1, end: 0 };
      }
    }
    at -= chars.length;
    offset += chars.length;
  }
  return spans;
}

/** Searching a string is quicker than searching bytes, even with the copy. A short one is cheap to collect. */
function* windowsOf({ parts }: Blocks): Generator<string> {
  for (const part of parts) {
    for (let start = 0; start < part.length; start += WINDOW_BYTES) {
      yield ByteString.of(part.subarray(start, start + WINDOW_BYTES)).chars;
    }
  }
}
