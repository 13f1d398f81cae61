import { missingScopes, principalsOf, Visibility } from "../../../contracts/access.ts";
import type {
  Caller,
  GrantIndex,
  Hash,
  Principal,
  PrincipalSnapshot,
  VisibleSet,
} from "../../../contracts/snapshot.ts";
import { evictionCount } from "../../snapshots/cache.ts";
import type { Revision } from "../../snapshots/reader.ts";
import { type Directory, readDirectory } from "./directory.ts";
import { View } from "./view.ts";

export type { Target } from "./view.ts";
export type { View };

/**
 * Each verified token's last view. It is held weakly, so it keeps no evicted snapshot in memory. Nor is it given out
 * once `evictionCount` has moved, since a decision would then keep what was evicted.
 */
const views = new WeakMap<Caller, { view: WeakRef<View>; evictions: number }>();

/** Gives the name of the tool that a request is about to call, if that can be told before it is admitted. */
export type ToolHint = () => Promise<string | undefined>;

/** Without a hint, so many of a server's definition chunks are read ahead, for the list that is likely to come. */
const CHUNKS_AHEAD = 4;
const GRANTS_AT_ONCE = 20;

/** What a caller may use of a server; undefined if there is no such server or no grant applies. */
export function viewOf(
  revision: Revision,
  serverName: string,
  caller: Caller,
  hint?: ToolHint,
): View | Promise<View | undefined> {
  const last = views.get(caller);
  const view = last?.evictions === evictionCount() ? last.view.deref() : undefined;
  if (view?.isOf(revision, serverName)) return view;
  return decide(revision, serverName, caller, hint);
}

/** A caller's views of many servers. Grants are read in bulk, so one that does not name the caller costs little. */
export async function* viewsOf(
  revision: Revision,
  serverNames: string[],
  caller: Caller,
): AsyncGenerator<View> {
  const entries = serverNames.flatMap((name) => revision.server(name) ?? []);
  const principals = principalsOf(caller);
  for (let start = 0; start < entries.length; start += GRANTS_AT_ONCE) {
    const batch = entries.slice(start, start + GRANTS_AT_ONCE);
    const indexes = await revision.decodedAll(
      batch.map(({ grants }) => grants),
      readGrantIndex,
    );
    for (const [position, { name }] of batch.entries()) {
      if (!principals.some((principal) => indexes[position]?.principals.has(principal))) continue;
      const view = await decide(revision, name, caller);
      if (view) yield view;
    }
  }
}

/** On a cold isolate each round of reads is a network round trip, so all that is needed is read in two. */
async function decide(
  revision: Revision,
  serverName: string,
  caller: Caller,
  hint?: ToolHint,
): Promise<View | undefined> {
  const entry = revision.server(serverName);
  if (!entry) return undefined;
  const evictions = evictionCount();
  const readsAhead = hint !== undefined && !revision.holds(entry.server, readDirectory);
  // Not awaited: it may depend on a body that is slow to come.
  let toolName: string | undefined;
  if (readsAhead) {
    void hint().then((name) => {
      toolName = name;
    });
  }

  const [directory, index] = await Promise.all([
    revision.decoded(entry.server, readDirectory),
    revision.decoded(entry.grants, readGrantIndex),
  ]);
  const named = principalsOf(caller)
    .map((principal) => index.principals.get(principal))
    .filter((entry) => entry !== undefined);
  if (named.length === 0) return undefined;

  const likelySets = new Set(
    named.flatMap(([, , rules = []]) => rules.flatMap((at) => index.visibleAt[at] ?? [])),
  );
  const [snapshots] = await Promise.all([
    revision.principals(serverName, named),
    // What is only read ahead may fail. If it turns out to be needed, it is read again.
    Promise.allSettled([
      revision.decodedAll([...likelySets], readVisibleSet),
      revision.values(readsAhead ? likelyChunks(directory, toolName) : []),
    ]),
  ]);
  const hashes = visibleSetsOf(snapshots, index, caller);
  if (hashes.length === 0) return undefined;

  const granted = await revision.decodedAll(hashes, readVisibleSet);
  const view = new View(revision, directory, granted, `${revision.tenant}/${entry.server}/${hashes.join()}`);
  views.set(caller, { view: new WeakRef(view), evictions });
  return view;
}

function likelyChunks({ server: { chunks }, objects }: Directory, toolName: string | undefined): Hash[] {
  const tool = toolName === undefined ? undefined : objects.tool.get(toolName);
  return tool ? chunks.slice(tool.chunk, tool.chunk + 1) : chunks.slice(0, CHUNKS_AHEAD);
}

/** Sorted and distinct, so that callers with equal access share their cached lists. */
function visibleSetsOf(snapshots: PrincipalSnapshot[], index: IndexedGrants, caller: Caller): Hash[] {
  const hashes = new Set<Hash>();
  for (const { grants } of snapshots) {
    for (const { rule, scopes } of grants) {
      const visible = index.rules.get(rule);
      if (visible && missingScopes(scopes, caller).length === 0) hashes.add(visible);
    }
  }
  return [...hashes].sort();
}

interface IndexedGrants {
  principals: Map<Principal, GrantIndex["principals"][number]>;
  /** Each rule's visible set, by the rule's hash and by its position. */
  rules: Map<Hash, Hash>;
  visibleAt: Hash[];
}

function readGrantIndex({ principals, rules }: GrantIndex): IndexedGrants {
  return {
    principals: new Map(principals.map((entry) => [entry[0], entry])),
    rules: new Map(rules),
    visibleAt: rules.map(([, visible]) => visible),
  };
}

function readVisibleSet(set: VisibleSet): Visibility {
  return new Visibility(set);
}
