import { SharedText } from "../../platform/shared-text.ts";
import { type Pieces, sizeOf } from "../../protocol/encode.ts";

/** A larger message is streamed, and stays charged to the memory budget until its client has read it. */
const MOST_BYTES = 512 * 1024;

/**
 * A small message as one body, or undefined if it must be streamed. Give bytes to a `Response` at once, since the
 * next message may write over them. The Fetch standard has it take a copy.
 */
export function wholeBody(message: Pieces): string | Uint8Array | undefined {
  if (sizeOf(message) > MOST_BYTES) return undefined;
  let before = "";
  let shared: SharedText | undefined;
  let after = "";
  for (const piece of message) {
    if (typeof piece !== "string") {
      if (shared || !(piece instanceof SharedText)) return undefined;
      shared = piece;
    } else if (shared) {
      after += piece;
    } else {
      before += piece;
    }
  }
  return shared ? shared.between(before, after) : before;
}
