import { splitQualified } from "../../contracts/pattern.ts";
import { secretReferences } from "./check.ts";
import { type Fault, fault, type Path } from "./faults.ts";
import type { ServerConfig, TenantConfig } from "./schema.ts";

/** A place in the document that would be left dangling by a deletion. Its message says what it is. */
export type Dependent = Fault;

/** The exposures, pinned tools, grants and policies that name an upstream. A pattern of upstreams names none. */
export function* upstreamDependents(config: TenantConfig, upstream: string): Generator<Dependent> {
  for (const [name, server] of Object.entries(config.servers)) {
    for (const [path, message] of placesNaming(upstream, server)) {
      yield fault(["servers", name, ...path], `Server ${name}: ${message}`);
    }
  }
}

/** A grant or policy that names nothing else is listed whole: a policy without its `on` would cover every call. */
function* placesNaming(upstream: string, server: ServerConfig): Generator<[Path, string]> {
  function* within(owner: Path, title: string, lists: [Path, string[]][]): Generator<[Path, string]> {
    const entries = lists.flatMap(([list, names]) =>
      names.map((entry, index) => ({ entry, path: [...owner, ...list, index] })),
    );
    const naming = entries.filter(({ entry }) => splitQualified(entry)?.[0] === upstream);
    if (naming.length > 0 && naming.length === entries.length) {
      yield [owner, `${title}, which names nothing else`];
    } else for (const { entry, path } of naming) yield [path, `${JSON.stringify(entry)} in ${title}`];
  }

  if (Object.hasOwn(server.expose, upstream)) yield [["expose", upstream], `its exposure of ${upstream}`];
  for (const [index, entry] of server.pinned.entries()) {
    if (splitQualified(entry)?.[0] !== upstream) continue;
    yield [["pinned", index], `${JSON.stringify(entry)} in its pinned tools`];
  }
  for (const [index, { to, access }] of server.grants.entries()) {
    if (access === "all") continue;
    const lists = Object.entries(access).map(([list, names]): [Path, string[]] => [["access", list], names]);
    yield* within(["grants", index], `the grant to ${to[0]}${to.length > 1 ? " and others" : ""}`, lists);
  }
  for (const [index, { use, on = [] }] of server.policies.entries()) {
    yield* within(["policies", index], `the ${use} policy`, [[["on"], on]]);
  }
}

/** By secret, the settings that cannot do without it: an upstream's `auth`, a header, a whole policy, or `signIn`. */
export function secretDependents(config: TenantConfig): Map<string, Dependent[]> {
  const references = Map.groupBy(secretReferences(config), ([, secret]) => secret);
  return new Map(
    Array.from(references, ([secret, places]) => [secret, places.map(([path]) => holderOf(config, path))]),
  );
}

function holderOf(config: TenantConfig, reference: Path): Dependent {
  const path = reference.slice(0, -1);
  const [section, name, key, index] = path;
  if (section === "upstreams") return fault(path, `Upstream ${name}: its ${path.slice(2).join(".")}`);
  if (section === "export") return fault(path, `The ${name} export: its ${path.slice(2).join(".")}`);
  const policy = key === "policies" ? config.servers[String(name)]?.policies[Number(index)] : undefined;
  return fault(path, policy ? `Server ${name}: the ${policy.use} policy` : `All of ${path.join(".")}`);
}

/** A copy of a document, or of a part of one, without what is at these paths. */
export function withoutPaths(value: unknown, paths: Path[]): unknown {
  if (paths.length === 0 || typeof value !== "object" || value === null) return value;
  const below = Map.groupBy(paths, ([step]) => String(step));
  const kept = Object.entries(value).flatMap(([key, member]) => {
    const rest = below.get(key)?.map((path) => path.slice(1)) ?? [];
    return rest.some((path) => path.length === 0) ? [] : [[key, withoutPaths(member, rest)] as const];
  });
  return Array.isArray(value) ? kept.map(([, member]) => member) : Object.fromEntries(kept);
}
