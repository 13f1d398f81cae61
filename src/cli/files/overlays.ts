import { type Fault, fault, type Path } from "../../control/config/faults.ts";
import { isObject, type JsonObject } from "../../protocol/json.ts";
import type { Place } from "../../syntax/parsed.ts";
import { EXIT, Failure } from "../failure.ts";
import { alone, type Merged, readSource, refuseFile, type Source } from "./source.ts";

/*
 * An overlay is a JSON Merge Patch (RFC 7396) of the document: mappings merge, null removes a key, and anything
 * else replaces. It differs where that would quietly leave or drop something: see `removalFault` and `isReplaced`.
 */

/** A value, and the last file that wrote to it. */
interface Layered {
  source: Source;
  value: unknown;
  /** For a mapping that an overlay was merged into, in place of `value`. */
  members?: Map<string, Layered>;
}

/** Reads a document and lays each overlay over it in turn. */
export async function readOverlaid(file: string, overlays: string[]): Promise<Merged> {
  if ([file, ...overlays].filter((path) => path === "-").length > 1)
    throw new Failure("Standard input can be only one of the files.", EXIT.usage);
  const base = await readSource(file);
  if (overlays.length === 0) return alone(base);

  const sources = [base];
  for (const path of overlays) sources.push(await readSource(path));
  const notMapping = sources.find(({ data }) => !isObject(data));
  if (notMapping)
    throw refuseFile(alone(notMapping), [fault([], "Expected a mapping; one that changes nothing is {}")]);

  const root = sources.slice(1).reduce(applyOverlay, { source: base, value: base.data });
  return {
    file: `${base.file} with ${sources
      .slice(1)
      .map((source) => source.file)
      .join(" and ")}`,
    data: dataOf(root),
    sources,
    sourceOf: (path) => sourceAt(root, path),
  };
}

function applyOverlay(root: Layered, source: Source): Layered {
  const faults: Fault[] = [];

  function merge(under: Layered | undefined, patch: JsonObject, path: Path, place?: Place): Layered {
    const members = membersOf(under);
    for (const [key, value] of Object.entries(patch)) {
      const [at, written, earlier] = [[...path, key], place?.children?.get(key), members.get(key)];
      if (value === null) {
        const problem = removalFault(earlier, written);
        if (problem) faults.push(fault(at, problem));
        members.delete(key);
      } else if (isObject(value) && !isReplaced(at, value, earlier)) {
        members.set(key, merge(earlier, value, at, written));
      } else {
        members.set(key, { source, value });
      }
    }
    return { source, value: undefined, members };
  }

  const merged = merge(root, source.data as JsonObject, [], source.root);
  if (faults.length > 0) throw refuseFile(alone(source), faults);
  return merged;
}

/** A heading whose lines were all commented out must not remove everything, nor a misspelt name nothing. */
function removalFault(earlier: Layered | undefined, written: Place | undefined): string | undefined {
  if (written?.isBlank)
    return "Has no value. Write null to remove the key, or delete the line to leave it as it is";
  return earlier ? undefined : "Cannot be removed: no earlier file has this key";
}

/**
 * The mappings that are taken whole. One type of `auth` has no use for another's keys. A tool argument's
 * override holds JSON for the upstream, in which null is a value.
 */
function isReplaced(path: Path, { type }: JsonObject, earlier: Layered | undefined): boolean {
  const [section, , part, , kind, , field] = path;
  if (section === "upstreams" && part === "auth" && path.length === 3)
    return type !== undefined && type !== membersOf(earlier).get("type")?.value;
  return section === "servers" && kind === "overrides" && field === "arguments" && path.length === 8;
}

/** A copy of a mapping's members. Any other value has none. */
function membersOf(layered: Layered | undefined): Map<string, Layered> {
  if (!isObject(layered?.value)) return new Map(layered?.members);
  const { source } = layered;
  return new Map(Object.entries(layered.value).map(([key, value]) => [key, { source, value }]));
}

function dataOf({ value, members }: Layered): unknown {
  return members ? Object.fromEntries(Array.from(members, ([key, member]) => [key, dataOf(member)])) : value;
}

/** A field that is missing belongs to the last file that wrote to its parent. */
function sourceAt({ source, members }: Layered, [step, ...rest]: Path): Source {
  const member = step === undefined ? undefined : members?.get(String(step));
  return member ? sourceAt(member, rest) : source;
}
