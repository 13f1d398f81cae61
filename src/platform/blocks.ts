import { ByteString } from "./byte-string.ts";
import { MiB } from "./limits.ts";
import { addToBudget, trimCaches } from "./memory.ts";

/** Workers have had Node's Buffer by default since the compatibility date 2026-08-04. */
declare const Buffer: {
  concat(parts: Uint8Array[]): Uint8Array;
  from(buffer: ArrayBufferLike, offset: number, length: number): { indexOf(bytes: Uint8Array): number };
};

export const BLOCK_BYTES = MiB / 2;

const MOST_SPARE_BLOCKS = 88;

/** The runtime searches for bytes many times faster than for a number. */
const LINE_BREAKS = [Uint8Array.of(0x0a), Uint8Array.of(0x0d)];

const decoder = new TextDecoder();

/** Blocks are used again, since the first write to fresh memory costs several times as much as a copy. */
const spare: ArrayBuffer[] = [];
addToBudget({
  get calculatedSize() {
    return spare.length * BLOCK_BYTES;
  },
  pop: () => spare.pop(),
});

/** It may still hold another message's bytes, so hand on only the part that has been written. */
export function newBlock(): Uint8Array {
  return new Uint8Array(spare.pop() ?? new ArrayBuffer(BLOCK_BYTES));
}

/** The index of the first CR or LF, or -1. */
export function lineBreakIn({ buffer, byteOffset, length }: Uint8Array): number {
  const bytes = Buffer.from(buffer, byteOffset, length);
  const found = LINE_BREAKS.map((lineBreak) => bytes.indexOf(lineBreak)).filter((at) => at !== -1);
  return found.length === 0 ? -1 : Math.min(...found);
}

/** UTF-8 in several buffers, so that a large message can be held, cut up and sent on without a copy. */
export class Blocks {
  readonly parts: Uint8Array[];
  readonly length: number;

  constructor(parts: Uint8Array[]) {
    this.parts = parts.filter((part) => part.length > 0);
    this.length = parts.reduce((sum, part) => sum + part.length, 0);
  }

  /** Shares the bytes. */
  slice(start: number, end: number = this.length): Blocks {
    const parts: Uint8Array[] = [];
    let offset = 0;
    for (const part of this.parts) {
      if (offset < end && offset + part.length > start) {
        parts.push(part.subarray(Math.max(start - offset, 0), end - offset));
      }
      offset += part.length;
    }
    return new Blocks(parts);
  }

  /** A copy, as `ByteString` holds it. */
  get chars(): string {
    return this.parts.map((part) => ByteString.of(part).chars).join("");
  }

  /** A copy in one piece. */
  bytes(): Uint8Array {
    return Buffer.concat(this.parts);
  }

  text(): string {
    return decoder.decode(this.bytes());
  }

  /** Gives the blocks to later messages. Every view of them becomes empty, so none can show what those hold. */
  recycle(): void {
    for (const { buffer } of this.parts) {
      if (buffer.byteLength !== BLOCK_BYTES || spare.length >= MOST_SPARE_BLOCKS) continue;
      spare.push((buffer as ArrayBuffer).transfer());
    }
    trimCaches();
  }
}

/** Copies bytes that come in chunks of any size into whole blocks. */
export class BlockWriter {
  readonly #blocks: Uint8Array[] = [];
  #length = 0;

  get length(): number {
    return this.#length;
  }

  write(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; ) {
      const used = this.#length % BLOCK_BYTES;
      if (used === 0) this.#blocks.push(newBlock());
      const fitting = bytes.subarray(at, at + BLOCK_BYTES - used);
      this.#blocks.at(-1)?.set(fitting, used);
      at += fitting.length;
      this.#length += fitting.length;
    }
  }

  written(): Blocks {
    return new Blocks(this.#blocks).slice(0, this.#length);
  }
}
