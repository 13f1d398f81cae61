import { type Pieces, sizeOf } from "../../protocol/encode.ts";

/** A larger message is streamed, and stays charged to the memory budget until its client has read it. */
const MOST_BYTES = 512 * 1024;

const encoder = new TextEncoder();

/** UTF-8 takes up to three bytes for a character, of which `sizeOf` counts two. */
let scratch: Uint8Array | undefined;

/**
 * A small message as one body, or undefined if it is not small. Bytes last only until the next call, so give
 * them to a `Response` at once: the Fetch standard has it take a copy.
 */
export function wholeBody(message: Pieces): string | Uint8Array | undefined {
  if (sizeOf(message) > MOST_BYTES) return undefined;
  if (message.length === 1 && typeof message[0] === "string") return message[0];
  if (message.every((piece) => typeof piece === "string")) return message.join("");

  scratch ??= new Uint8Array(1.5 * MOST_BYTES);
  let length = 0;
  for (const piece of message) {
    if (typeof piece === "string") {
      length += encoder.encodeInto(piece, scratch.subarray(length)).written;
      continue;
    }
    for (const part of piece.parts) {
      scratch.set(part, length);
      length += part.length;
    }
  }
  return scratch.subarray(0, length);
}
