import { BLOCK_BYTES, Blocks } from "./blocks.ts";

/** The room on each side of the text. */
const MARGIN = 1024;

const encoder = new TextEncoder();

/** A text that many messages carry, such as a page of a list. It is encoded once, with room for the rest of a message. */
export class SharedText extends Blocks {
  readonly #buffer: Uint8Array;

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
    const end = MARGIN + this.length;
    if (start < 0 || encoder.encodeInto(before, this.#buffer.subarray(start, MARGIN)).read < before.length)
      return;
    const { read, written } = encoder.encodeInto(after, this.#buffer.subarray(end));
    return read < after.length ? undefined : this.#buffer.subarray(start, end + written);
  }

  /** Other messages go on using it. */
  override recycle(): void {}
}
