import { type Blocks, lineBreakIn } from "../platform/blocks.ts";
import { utf8Length } from "../platform/byte-string.ts";
import type { Outcome, RequestId, RpcNotification, Success } from "./jsonrpc.ts";

const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;

/** A message in pieces, so that a large one is never copied whole. */
export type Pieces = (string | Blocks)[];

const encoded = new WeakMap<Success, Pieces>();

/** The most memory that the pieces hold. */
export function sizeOf(message: Pieces): number {
  let size = 0;
  for (const piece of message) size += typeof piece === "string" ? 2 * piece.length : piece.length;
  return size;
}

/** The bytes that the pieces are sent as. */
export function byteLengthOf(message: Pieces): number {
  let length = 0;
  for (const piece of message) length += typeof piece === "string" ? utf8Length(piece) : piece.length;
  return length;
}

export function encodeAnswer(id: RequestId | undefined, outcome: Outcome): Pieces {
  if ("error" in outcome) return [JSON.stringify({ jsonrpc: "2.0", id, error: outcome.error })];

  const opening = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":`;
  if (!outcome.bulk?.length) return [`${opening}${JSON.stringify(outcome.result)}}`];
  return [opening, ...(encoded.get(outcome) ?? afterOpening(outcome))];
}

/** For a result with `bulk` that answers many requests, and is not modified: it is encoded only now. */
export function encodedOnce(success: Success): Success {
  encoded.set(success, afterOpening(success));
  return success;
}

/** The rest of an answer, from where its result begins. */
function afterOpening({ result, bulk = [] }: Success): Pieces {
  const pieces: Pieces = [];
  for (const [name, json] of bulk)
    pieces.push(`${pieces.length === 0 ? "{" : ","}${JSON.stringify(name)}:`, json);
  const others = JSON.stringify(result);
  pieces.push(others === "{}" ? "}}" : `,${others.slice(1)}}`);
  return pieces;
}

/** With an id, it is a request. */
export function encodeNotification({ id, method, params }: RpcNotification & { id?: RequestId }): Pieces {
  return [JSON.stringify({ jsonrpc: "2.0", id, method, params })];
}

export function asEvent(message: Pieces): Pieces {
  return ["event: message\ndata: ", ...message.map(onOneLine), "\n\n"];
}

/** In JSON a line break can only be white space, but it would end an event's data. */
function onOneLine(piece: string | Blocks): string | Blocks {
  if (typeof piece === "string") return piece;
  for (const part of piece.parts) {
    const first = lineBreakIn(part);
    if (first === -1) continue;
    for (let at = first; at < part.length; at++) if (part[at] === LF || part[at] === CR) part[at] = SPACE;
  }
  return piece;
}
