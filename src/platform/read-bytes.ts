import { BLOCK_BYTES, Blocks, newBlock } from "./blocks.ts";
import { ByteString } from "./byte-string.ts";
import type { Lease } from "./memory.ts";

/** The Streams standard's `min`, which the runtime has and its types lack. */
interface FillingReader {
  read(view: Uint8Array, options: { min: number }): Promise<{ done: boolean; value?: Uint8Array }>;
  releaseLock(): void;
}

/* Left to itself the runtime reads 4 KiB at a time, and each read costs more than copying its bytes. */
const FIRST_READ = 8 * 1024;
const LARGEST_READ = 256 * 1024;
/** Each buffer for a body is this many times the size of the last, up to a whole block. */
const GROWTH = 8;

/** The length of an encoded body says nothing of what it expands to. */
export function declaredLength(headers: Pick<Headers, "get">): number | undefined {
  const header = headers.get("content-encoding") === null ? headers.get("content-length") : null;
  return header === null ? undefined : Number(header);
}

/**
 * A request's body, charged to `memory` as it is read. A small one is given as the runtime read it. Once the body is
 * known to be over `limit` it gives undefined, and leaves the rest. `declared` is its `declaredLength`.
 */
export function readBytes(
  request: Request,
  declared: number | undefined,
  limit: number,
  memory: Lease,
): Promise<ArrayBuffer | ByteString | undefined> {
  if (declared !== undefined && declared > limit) return Promise.resolve(undefined);
  if ((declared !== undefined && declared <= LARGEST_READ) || !request.body) {
    return memory.take(declared ?? 0)?.then(() => request.arrayBuffer()) ?? request.arrayBuffer();
  }
  return readBlocks(request.body, declared ?? 0, limit, memory).then((blocks) => {
    const bytes = blocks && new ByteString(blocks.chars);
    blocks?.recycle();
    return bytes;
  });
}

/**
 * `readBytes` for an answer to Postern's own request, whose rest would only hold its connection open. It waits
 * unread until there is room for the length that it declares.
 */
export async function readOrCancel(
  response: Response,
  limit: number,
  memory?: Lease,
): Promise<Blocks | undefined> {
  if (!response.body) return new Blocks([]);
  const declared = declaredLength(response.headers) ?? 0;
  let blocks: Blocks | undefined;
  try {
    if (declared > limit) return undefined;
    await memory?.grow(declared);
    blocks = await readBlocks(response.body, declared, limit, memory, declared);
    return blocks;
  } finally {
    if (!blocks) await response.body.cancel().catch(() => {});
  }
}

/** Charges each buffer before it reads into it, but for the bytes that are `paid` for. */
async function readBlocks(
  body: ReadableStream,
  declared: number,
  limit: number,
  memory: Lease | undefined,
  paid = 0,
): Promise<Blocks | undefined> {
  const reader: FillingReader = body.getReader({ mode: "byob" });
  const parts: Uint8Array[] = [];
  let length = 0;
  try {
    for (let size = FIRST_READ; ; size = Math.min(size * GROWTH, BLOCK_BYTES)) {
      await memory?.grow(Math.min(size, Math.max(length + size - paid, 0)));
      let { buffer } = size === BLOCK_BYTES ? newBlock() : new Uint8Array(size);
      for (let filled = 0; filled < size; ) {
        // Only for bytes that are sure to come: the standard lets a stream that ends short of `min` fail.
        const min = Math.max(Math.min(size - filled, declared - length), 1);
        const { done, value } = await reader.read(new Uint8Array(buffer, filled), { min });
        if (!value) throw new TypeError("The body was cancelled");
        // A read takes the buffer away, and gives it back as another object.
        buffer = value.buffer;
        filled += value.length;
        length += value.length;
        if (length > limit) return undefined;
        if (done) return new Blocks([...parts, new Uint8Array(buffer, 0, filled)]);
      }
      parts.push(new Uint8Array(buffer));
    }
  } finally {
    reader.releaseLock();
  }
}

/** Reads a body as it arrives, into one buffer that grows while the reads fill it. */
export class ChunkReader {
  readonly #reader: ReadableStreamBYOBReader;
  #space: Uint8Array | undefined;
  #size = FIRST_READ;

  constructor(body: ReadableStream) {
    this.#reader = body.getReader({ mode: "byob" });
  }

  /** How much the buffer will have grown by the next read. */
  get growth(): number {
    return this.#size - FIRST_READ;
  }

  /** Undefined at the end. A chunk lasts until the next read. */
  async read(): Promise<Uint8Array | undefined> {
    const space = this.#space?.length === this.#size ? this.#space : new Uint8Array(this.#size);
    this.#space = undefined;
    const { done, value } = await this.#reader.read(space);
    if (done) return undefined;
    this.#space = new Uint8Array(value.buffer);
    if (value.length === this.#size) this.#size = Math.min(this.#size * 2, LARGEST_READ);
    return value;
  }

  /** Goes back to a small buffer, since the stream may now be idle for long. */
  shrink(): void {
    this.#size = FIRST_READ;
  }

  cancel(): Promise<void> {
    return this.#reader.cancel().catch(() => {});
  }
}
