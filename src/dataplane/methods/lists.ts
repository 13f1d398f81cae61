import type { ExposedObject, Kind, SearchSettings } from "../../contracts/snapshot.ts";
import { LIMITS, MiB } from "../../platform/limits.ts";
import type { Lease } from "../../platform/memory.ts";
import { SharedText } from "../../platform/shared-text.ts";
import { encodedOnce } from "../../protocol/encode.ts";
import type { Call, ClientEra } from "../../protocol/era.ts";
import type { Json } from "../../protocol/json.ts";
import { INVALID_PARAMS, Refusal, type Success } from "../../protocol/jsonrpc.ts";
import type { Access } from "../admission/authorize.ts";
import { claimOf, isSigned, sign } from "../admission/signing.ts";
import type { View } from "../admission/view/index.ts";
import type { Channel } from "../call/channel.ts";
import { ownResult } from "../call/own-result.ts";

const CURSOR = /^([1-9]\d{0,5})\.(.+)$/;

/** Definitions are stored in chunks. A page reads this many at a time, and sets aside this much for each. */
const CHUNKS = { atOnce: 8, bytes: MiB / 4 };

/** A JSON array as it is sent, the offset of the first object after it, and the length of the whole list. */
interface Page {
  json: SharedText;
  end: number;
  total: number;
  /** If it is the whole list, the result that carries it. */
  whole?: Success;
}

/** Answers with a page of the caller's list of one kind, under the result's member `member`. */
export function list(
  kind: Kind,
  member: string,
): (access: Access, call: Call, channel: Channel) => Success | Promise<Success> {
  /** Each view's list, if it is one page. That is held weakly, since the cache accounts for its memory. */
  const wholeLists = new WeakMap<View, { era: ClientEra; page: WeakRef<Page> }>();

  async function answerWithPage(access: Access, call: Call, memory: Lease): Promise<Success> {
    const { view } = access;
    const { era } = call.client;
    const fingerprint = await view.fingerprint(kind);
    const { cursor } = call.params;
    const start = cursor === undefined || cursor === null ? 0 : await startOf(access, fingerprint, cursor);
    const page = await pageOf(access, era, kind, fingerprint, start, memory);
    const { json, end, total } = page;
    if (start === 0 && end === total) {
      page.whole ??= encodedOnce(ownResult(access, call, {}, [[member, json]]));
      wholeLists.set(view, { era, page: new WeakRef(page) });
    }
    // A client that reads slowly holds the page even after the cache has let go of it.
    await memory.take(json.length);
    if (page.whole) return page.whole;
    const nextCursor = end < total ? `${end}.${await signOffset(access, fingerprint, end)}` : undefined;
    return ownResult(access, call, { nextCursor }, [[member, json]]);
  }

  return (access, call, { memory }) => {
    const known = call.params.cursor === undefined ? wholeLists.get(access.view) : undefined;
    const page = known?.era === call.client.era ? known.page.deref() : undefined;
    if (page?.whole && memory.tryTake(page.json.length)) return page.whole;
    return answerWithPage(access, call, memory);
  };
}

/** Shared by all of a server's callers who have the same list. */
function pageOf(
  { revision, view }: Access,
  era: ClientEra,
  kind: Kind,
  fingerprint: string,
  start: number,
  memory: Lease,
): Page | Promise<Page> {
  const end = start + view.server.pageSize;
  return revision.derived(`page/${view.server.name}/${era.name}/${start}/${end}/${fingerprint}`, async () => {
    const search = kind === "tool" && view.server.search;
    const { definitions, total } = search
      ? await gatewayPage(view, search, start, end, memory)
      : {
          definitions: await readDefinitions(view, view.list(kind, start, end), memory),
          total: view.count(kind),
        };
    const adapted = kind === "tool" ? definitions.map(era.toolDefinition) : definitions;
    const json = new SharedText(`[${adapted.join()}]`);
    return { value: { json, end: start + definitions.length, total }, bytes: json.size };
  });
}

/** Stops once they have reached `LIMITS.pageCharacters`. They are charged to `memory` while more are being read. */
async function readDefinitions(view: View, wanted: ExposedObject[], memory: Lease): Promise<string[]> {
  const definitions: string[] = [];
  let length = 0;
  let charged = 0;
  for (const { objects, chunks } of batchesOf(wanted)) {
    if (length >= LIMITS.pageCharacters) break;
    const needed = Math.max(2 * length + chunks.size * CHUNKS.bytes - charged, 0);
    await memory.grow(needed);
    charged += needed;
    for (const definition of await view.definitions(objects)) {
      if (length >= LIMITS.pageCharacters) break;
      definitions.push(definition);
      length += definition.length;
    }
  }
  memory.release(charged);
  memory.settle();
  return definitions;
}

function* batchesOf(all: ExposedObject[]): Generator<{ objects: ExposedObject[]; chunks: Set<number> }> {
  let objects: ExposedObject[] = [];
  let chunks = new Set<number>();
  for (const object of all) {
    if (chunks.size === CHUNKS.atOnce && !chunks.has(object.chunk)) {
      yield { objects, chunks };
      [objects, chunks] = [[], new Set()];
    }
    objects.push(object);
    chunks.add(object.chunk);
  }
  yield { objects, chunks };
}

/** In search and code mode, the list is the gateway's own tools and then the pinned ones. */
async function gatewayPage(
  view: View,
  { toolMode }: SearchSettings,
  start: number,
  end: number,
  memory: Lease,
): Promise<{ definitions: string[]; total: number }> {
  const { gatewayTools } = await import("../tool-modes/index.ts");
  const tools = view.list("tool");
  const forModel = tools.filter(({ app }) => !app?.hiddenFromModel);
  const own = gatewayTools(toolMode, forModel).map((tool) => JSON.stringify(tool));
  const pinned = tools.filter((tool) => tool.pinned);
  const shown = pinned.slice(Math.max(start - own.length, 0), Math.max(end - own.length, 0));
  return {
    definitions: [...own.slice(start, end), ...(await readDefinitions(view, shown, memory))],
    total: own.length + pinned.length,
  };
}

async function startOf(access: Access, fingerprint: string, cursor: Json): Promise<number> {
  const [, offset, signature] = (typeof cursor === "string" && CURSOR.exec(cursor)) || [];
  const start = Number(offset);
  if (signature && (await isSigned(access, cursorClaim(access, fingerprint, start), signature))) return start;
  throw new Refusal(
    INVALID_PARAMS,
    "Invalid cursor: it is not from this list, or the list has changed since",
  );
}

/** The fingerprint is signed too: in a list that has changed, an offset would skip or repeat objects. */
function cursorClaim(access: Access, fingerprint: string, offset: number): string {
  return claimOf(access, "cursor", fingerprint, offset);
}

async function signOffset(access: Access, fingerprint: string, offset: number): Promise<string> {
  const claim = cursorClaim(access, fingerprint, offset);
  const { signature } = await access.revision.derived(claim, async () => ({
    value: { signature: await sign(access, claim) },
    bytes: claim.length,
  }));
  return signature;
}
