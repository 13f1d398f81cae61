import { BLOCK_BYTES, Blocks } from "./blocks.ts";

/** The room on each side of the text. */
const MARGIN = 1024;
const LAST_ASCII = 0x7f;

const encoder = new TextEncoder();

/** A text that many messages carry, such as a page of a list. It is encoded once, with room for the rest of a message. */
export class SharedText extends Blocks {
  readonly #buffer: Uint8Array;
  /** The ending that is in the buffer, and the offset after it. */
  #after: string | undefined;
  #end = 0;

  constructor(text: string) {
    const bytes = encoder.encode(text);
    const buffer = new Uint8Array(bytes.length + 2 * MARGIN);
    buffer.set(bytes, MARGIN);
    const own = buffer.subarray(MARGIN, -MARGIN);
    const starts = Array.from(
      { length: Math.ceil(own.length / BLOCK_BYTES) },
      (_, index) => index * BLOCK_BYTES,
    );
    super(starts.map((start) => own.subarray(start, start + BLOCK_BYTES)));
    this.#buffer = buffer;
  }

  /** The memory that it takes. */
  get size(): number {
    return this.#buffer.length;
  }

  /**
   * The text between two others, without a copy. The bytes last only until the next call. Undefined if either is too
   * long, or if `before` is not ASCII.
   */
  between(before: string, after: string): Uint8Array | undefined {
    const start = MARGIN - before.length;
    if (start < 0 || !this.#endWith(after)) return undefined;
    // For a few characters, a loop is quicker than a call into the runtime.
    for (let at = 0; at < before.length; at++) {
      const code = before.charCodeAt(at);
      if (code > LAST_ASCII) return undefined;
      this.#buffer[start + at] = code;
    }
    return this.#buffer.subarray(start, this.#end);
  }

  /** Messages mostly end alike, so an ending is encoded only when it changes. False if it does not fit. */
  #endWith(after: string): boolean {
    if (after === this.#after) return true;
    const from = MARGIN + this.length;
    const { read, written } = encoder.encodeInto(after, this.#buffer.subarray(from));
    this.#after = read === after.length ? after : undefined;
    this.#end = from + written;
    return this.#after !== undefined;
  }

  /** Other messages go on using it. */
  override recycle(): void {}
}
