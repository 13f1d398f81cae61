/** Workers have had Node's Buffer by default since the compatibility date 2026-08-04. */
declare const Buffer: {
  from(buffer: ArrayBufferLike, offset: number, length: number): { toString(encoding: "latin1"): string };
  from(chars: string, encoding: "latin1"): Uint8Array;
  byteLength(text: string): number;
};

const NOT_ASCII = /[\x80-\xff]/;

const lenientDecoder = new TextDecoder();

export function utf8Length(text: string): number {
  return Buffer.byteLength(text);
}

/**
 * UTF-8 that has not been decoded, held as a string with one character for each byte. Searching that is
 * several times quicker than searching a `Uint8Array`, and making it is a copy, where decoding is far slower.
 * All that gives JSON and event streams their structure is ASCII, and so reads the same in it as in text.
 */
export class ByteString {
  readonly chars: string;

  /** Copies the bytes. The web's own "latin1" is windows-1252, which cannot be turned back. */
  static of({ buffer, byteOffset, length }: Uint8Array): ByteString {
    return new ByteString(Buffer.from(buffer, byteOffset, length).toString("latin1"));
  }

  constructor(chars: string) {
    this.chars = chars;
  }

  get length(): number {
    return this.chars.length;
  }

  slice(start: number, end?: number): ByteString {
    return new ByteString(this.chars.slice(start, end));
  }

  bytes(): Uint8Array {
    return Buffer.from(this.chars, "latin1");
  }

  text(decoder: Pick<typeof lenientDecoder, "decode"> = lenientDecoder): string {
    return NOT_ASCII.test(this.chars) ? decoder.decode(this.bytes()) : this.chars;
  }
}
