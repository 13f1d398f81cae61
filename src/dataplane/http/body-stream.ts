import { type Pieces, sizeOf } from "../../protocol/encode.ts";

/** Unsent bytes past which a writer is asked to wait. */
const BACKLOG_BYTES = 64 * 1024;

/** The runtime copies each chunk that it sends, so a long text goes out in slices of this many characters. */
const SLICE_LENGTH = 256 * 1024;

const encoder = new TextEncoder();

/** A response body that its client takes at its own pace. */
export interface OutgoingBody {
  readonly body: ReadableStream<Uint8Array>;
  /** Since when the client has taken nothing of what waits for it. Infinity if nothing does. */
  readonly stalledSince: number;
  /** Sends the last message. It resolves once the client has taken that, or has left. */
  end(message: Pieces): Promise<void>;
  /** Breaks the body off, and lets go of all that is unsent. */
  drop(): void;
}

/** Whether a message is best sent as one chunk. */
function isShortText(message: Pieces): boolean {
  return sizeOf(message) <= 2 * SLICE_LENGTH && message.every((piece) => typeof piece === "string");
}

/** A body that is written as time goes by. A message becomes bytes only as fast as the client takes them. */
export class BodyStream implements OutgoingBody {
  readonly body: ReadableStream<Uint8Array>;
  stalledSince = Number.POSITIVE_INFINITY;
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #waiting: (() => void)[] = [];
  #unsent: Iterator<Uint8Array>[] = [];
  #ended: PromiseWithResolvers<void> | undefined;

  constructor(onCancel: () => void) {
    this.body = new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.#controller = controller;
        },
        pull: () => {
          this.stalledSince = Number.POSITIVE_INFINITY;
          this.#flush();
        },
        cancel: () => {
          this.#stop();
          onCancel();
        },
      },
      { highWaterMark: BACKLOG_BYTES, size: (chunk) => chunk.length },
    );
  }

  get backedUp(): boolean {
    return (this.#controller?.desiredSize ?? 1) <= 0;
  }

  write(message: Pieces): void {
    if (this.#ended || !this.#controller) return;
    this.#unsent.push(chunksOf(message));
    this.#flush();
  }

  /** Resolves when the reader wants more, or on `release`. */
  drained(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  release(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  end(message: Pieces): Promise<void> {
    this.write(message);
    this.#ended ??= Promise.withResolvers();
    this.#flush();
    if (!this.#controller) this.#ended.resolve();
    return this.#ended.promise;
  }

  drop(): void {
    this.#controller?.error(new Error("The client stopped reading"));
    this.#stop();
  }

  #flush(): void {
    while (this.#controller && !this.backedUp && this.#unsent[0]) {
      const { done, value } = this.#unsent[0].next();
      if (done) this.#unsent.shift();
      else this.#controller.enqueue(value);
    }
    if (this.backedUp) {
      this.stalledSince = Math.min(this.stalledSince, Date.now());
    } else if (this.#ended) {
      this.#controller?.close();
      this.#stop();
    } else {
      this.release();
    }
  }

  #stop(): void {
    this.#controller = undefined;
    this.#unsent = [];
    this.stalledSince = Number.POSITIVE_INFINITY;
    this.#ended?.resolve();
    this.release();
  }
}

/**
 * A body that is one large message. It queues nothing, so the runtime has copied a chunk by the time it asks for
 * the next, and the message's blocks can be used again. A `FixedLengthStream` would copy each twice.
 */
export class MessageBody implements OutgoingBody {
  readonly body: ReadableStream<Uint8Array>;
  stalledSince = Number.POSITIVE_INFINITY;
  readonly #ended = Promise.withResolvers<boolean>();
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #unsent: Iterator<Uint8Array> | undefined;

  /** `length` is the message's, in bytes. With a `Content-Length`, neither end has chunks to frame. */
  constructor(length: number) {
    this.body = new ReadableStream<Uint8Array>(
      {
        expectedLength: length,
        start: (controller) => {
          this.#controller = controller;
        },
        pull: (controller) => this.#sendNext(controller),
        cancel: () => this.#stop(false),
      },
      { highWaterMark: 0 },
    );
  }

  /** Call it before the runtime has the body. */
  async end(message: Pieces): Promise<void> {
    this.#unsent = chunksOf(message);
    this.stalledSince = Date.now();
    const wasTaken = await this.#ended.promise;
    if (wasTaken) for (const piece of message) if (typeof piece !== "string") piece.recycle();
  }

  drop(): void {
    this.#controller?.error(new Error("The client stopped reading"));
    this.#stop(false);
  }

  #sendNext(controller: ReadableStreamDefaultController<Uint8Array>): void {
    const chunk = this.#unsent?.next().value;
    this.stalledSince = Date.now();
    if (chunk) {
      controller.enqueue(chunk);
    } else {
      controller.close();
      this.#stop(true);
    }
  }

  #stop(wasTaken: boolean): void {
    this.#controller = undefined;
    this.#unsent = undefined;
    this.#ended.resolve(wasTaken);
  }
}

function* chunksOf(message: Pieces): Generator<Uint8Array> {
  for (const piece of isShortText(message) ? [message.join("")] : message) {
    if (typeof piece === "string") yield* slicesOf(piece);
    else yield* piece.parts;
  }
}

function* slicesOf(text: string): Generator<Uint8Array> {
  for (let start = 0; start < text.length; ) {
    const splitsPair = (text.codePointAt(start + SLICE_LENGTH - 1) ?? 0) > 0xffff;
    const end = start + SLICE_LENGTH + (splitsPair ? 1 : 0);
    yield encoder.encode(text.slice(start, end));
    start = end;
  }
}
