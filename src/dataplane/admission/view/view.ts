import type { Visibility } from "../../../contracts/access.ts";
import type {
  DefinitionChunk,
  ExposedObject,
  Kind,
  ServerValue,
  UpstreamSettings,
} from "../../../contracts/snapshot.ts";
import { LONGEST_UNLISTED_URI } from "../../../contracts/uri.ts";
import { type MatchBudget, RequestedUri } from "../../../contracts/uri-pattern.ts";
import { hashOf } from "../../../platform/hash.ts";
import { Refusal } from "../../../protocol/jsonrpc.ts";
import type { Revision } from "../../snapshots/revision.ts";
import type { Directory } from "./directory.ts";
import { type Listing, listingOf } from "./listing.ts";

/** Where a request goes. */
export interface Target {
  upstream: UpstreamSettings;
  /** The name or URI to send. */
  original: string;
  /** Absent for a URI that no upstream lists. */
  object?: ExposedObject;
}

/** One caller's part of one server in one revision. Hidden and missing objects are alike to it. */
export class View {
  readonly server: ServerValue;
  readonly #revision: Revision;
  readonly #directory: Directory;
  readonly #granted: Visibility[];
  readonly #access: string;

  /** `access` is equal for two views only if their tenant, server and visible sets are. */
  constructor(revision: Revision, directory: Directory, granted: Visibility[], access: string) {
    this.server = directory.server;
    this.#revision = revision;
    this.#directory = directory;
    this.#granted = granted;
    this.#access = access;
  }

  isOf(revision: Revision, serverName: string): boolean {
    return revision === this.#revision && serverName === this.server.name;
  }

  find(kind: Kind, name: string): Required<Target> | undefined {
    const object = this.#directory.objects[kind].get(name);
    if (!object || !this.#shows(object)) return undefined;
    const upstream = this.#directory.upstreams.get(object.upstream);
    return upstream && { upstream, original: object.original, object };
  }

  /** The tool that an app's page means by its upstream's own name, if the caller has exactly one such. */
  findByOwnName(name: string): Required<Target> | undefined {
    const [tool, rival] = this.#directory.ownNames.get(name)?.filter((object) => this.#shows(object)) ?? [];
    return tool && !rival ? this.find("tool", tool.name) : undefined;
  }

  /** Throws a refusal if matching the URI takes more work than the budget has. */
  resolveUri(uri: string, budget?: MatchBudget): Target | undefined {
    if (this.#directory.objects.resource.has(uri)) return this.find("resource", uri);
    if (uri.length > LONGEST_UNLISTED_URI) return undefined;

    const requested = new RequestedUri(uri, budget);
    const owner = this.#directory.uris.ownerOf(requested);
    if (!owner?.aliases.every((resource) => this.#shows(resource))) return undefined;

    const opened =
      owner.templates.some((template) => this.#shows(template)) ||
      this.#granted.some((grant) => grant.opens(owner.upstream, requested));
    const upstream = this.#directory.upstreams.get(owner.upstream);
    return opened && upstream ? { upstream, original: uri } : undefined;
  }

  /** The upstream from which the caller may read a URI, for when there is no request to refuse. */
  upstreamOf(uri: string): string | undefined {
    try {
      return this.resolveUri(uri)?.upstream.name;
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  /** A completion's `ref/resource`. A template is never read as a URI, or a wider one would open a hidden one. */
  resolveReference(reference: string): Target | undefined {
    const isTemplate = reference.includes("{") || this.#directory.objects.template.has(reference);
    return isTemplate ? this.find("template", reference) : this.resolveUri(reference);
  }

  listing(kind: Kind): Listing {
    return listingOf(this.#access, kind, this.server, this.#granted);
  }

  count(kind: Kind): number {
    return this.listing(kind).positions.length;
  }

  list(kind: Kind, start?: number, end?: number): ExposedObject[] {
    return pick(this.server.objects, this.listing(kind).positions.subarray(start, end));
  }

  /** Those that the caller can reach. For resources, that is also through a template or a pattern. */
  upstreams(kind: Kind): UpstreamSettings[] {
    return pick(this.server.upstreams, this.listing(kind).upstreams);
  }

  /** Changes when this caller's list does, and never because of an object that is hidden from them. */
  async fingerprint(kind: Kind): Promise<string> {
    const listing = this.listing(kind);
    listing.fingerprint ??= await hashOf([kind, ...this.#marks(kind)].join());
    return listing.fingerprint;
  }

  /** The exposed definition as JSON text. */
  async definition(object: ExposedObject): Promise<string> {
    return itemAt(await this.#chunk(object.chunk), object.index);
  }

  /** The `RequestPlan` as JSON text, if the object is an operation of a REST API. */
  async plan({ chunk, plan }: ExposedObject): Promise<string | undefined> {
    return plan === undefined ? undefined : itemAt(await this.#chunk(chunk), plan);
  }

  /** A tool's `ArgumentShaping` as JSON text, if it has one. */
  async shaping({ chunk, shaping }: ExposedObject): Promise<string | undefined> {
    return shaping === undefined ? undefined : itemAt(await this.#chunk(chunk), shaping);
  }

  async definitions(objects: ExposedObject[]): Promise<string[]> {
    const needed = [...new Set(objects.map(({ chunk }) => chunk))];
    const hashes = needed.map((chunk) => itemAt(this.server.chunks, chunk));
    const read = await this.#revision.values<DefinitionChunk>(hashes);
    const chunks: DefinitionChunk[] = [];
    for (const [position, chunk] of needed.entries()) chunks[chunk] = itemAt(read, position);
    return objects.map(({ chunk, index }) => itemAt(itemAt(chunks, chunk), index));
  }

  /** All that a list depends on. In search and code mode, that includes the pins and the upstreams' names. */
  #marks(kind: Kind): string[] {
    const objects = this.list(kind);
    const toolMode = kind === "tool" && this.server.search?.toolMode;
    if (!toolMode) return objects.map(({ hash }) => hash);
    return objects.map(({ hash, upstream, pinned }) => `${toolMode}/${upstream}/${hash}/${pinned}`);
  }

  #shows(object: ExposedObject): boolean {
    return this.#granted.some((grant) => grant.shows(object));
  }

  #chunk(chunk: number): Promise<DefinitionChunk> {
    return this.#revision.value<DefinitionChunk>(itemAt(this.server.chunks, chunk));
  }
}

function pick<T>(items: T[], indexes: Uint16Array): T[] {
  return Array.from(indexes, (index) => itemAt(items, index));
}

function itemAt<T>(items: T[], index: number): T {
  const item = items[index];
  if (item === undefined) throw new Error("The snapshot refers to something that it does not hold.");
  return item;
}
