import type { JWK } from "jose";
import { isObject, type Json, type JsonObject } from "../protocol/json.ts";

/*
 * What the control plane writes to KV and the dataplane reads.
 *
 *   Head -> Manifest -> TenantValue
 *                    -> ServerValue -> DefinitionChunk, IndexSegment
 *                    -> GrantIndex  -> PrincipalSnapshot, VisibleSet
 *
 * Collections keyed by a user's text are arrays of entries, so `__proto__` is a name like any other.
 */

/**
 * The highest format that this code reads. It is raised when an older edge Worker could misread what a newer
 * Publisher writes, and a revision has the lowest that it can.
 */
export const FORMAT = 3;

/** SHA-256 in hex: the address of an immutable value. */
export type Hash = string;

/** AES-GCM ciphertext under the operator's keyring, bound to a tenant and a name. */
export type Sealed = string;

export const KINDS = ["tool", "resource", "template", "prompt"] as const;
export type Kind = (typeof KINDS)[number];

/** The list that selects each kind in an exposure or a grant. */
export const SECTION_OF = {
  tool: "tools",
  resource: "resources",
  template: "resources",
  prompt: "prompts",
} as const satisfies Record<Kind, string>;
export type Section = (typeof SECTION_OF)[Kind];

/** `sub:NAME`, `team:NAME`, `role:NAME` or `any`. */
export type Principal = string;

/** Who is asking, as far as access is concerned. It comes from a verified token and nothing else. */
export interface Caller {
  subject: string;
  teams: string[];
  roles: string[];
  scopes: string[];
}

/** `{tenant}/head`: the only key that is ever overwritten. */
export interface Head {
  format: number;
  revision: number;
  /** Milliseconds since the epoch. Past it, every request is denied. */
  leaseExpiresAt: number;
  manifest: Hash;
  /**
   * Makes it the tombstone of a deleted tenant, which has no manifest. Its lease has expired, so an edge Worker
   * that does not know this field denies every request too.
   */
  deletedAt?: number;
}

/**
 * A head as KV holds it. It brings copies of the manifest and the tenant's value while those are small, which
 * spares a cold isolate two round trips. They are stored under their own keys all the same.
 */
export interface StoredHead extends Head {
  copies?: [hash: Hash, text: string][];
}

/** The later of two heads: by revision, then by lease. Of two equal ones it gives the second. */
export function newer(known: Head | undefined, read: Head | null): Head | undefined {
  if (!known || !read) return read ?? known;
  if (read.revision === known.revision) return read.leaseExpiresAt < known.leaseExpiresAt ? known : read;
  return read.revision < known.revision ? known : read;
}

export interface Manifest {
  tenant: Hash;
  servers: ServerEntry[];
}

/** Holds what must be known before a caller is verified, so anonymous requests load nothing larger. */
export interface ServerEntry {
  name: string;
  allowedOrigins: string[];
  requiredScopes: { discover: string[]; list: string[]; call: string[] };
  /** The scopes that the server's grants ask for. */
  grantScopes: string[];
  server: Hash;
  grants: Hash;
}

export interface TenantValue {
  keys: TenantKeys;
  issuers: Issuer[];
  /** Ids of revoked tokens, and of sign-ins that an admin ended. */
  revoked: string[];
  /** Subjects whose every token is refused. */
  blocked?: string[];
  /** Subjects whose block was lifted not long ago, and when, in milliseconds since the epoch. */
  unblocked?: [subject: string, at: number][];
  teams?: Memberships;
  signIn?: SignInSettings;
}

/** The document's `teams`, turned round: the teams that each principal joins. */
export type Memberships = [principal: Principal, teams: string[]][];

/** How the tenant acts as an OAuth authorization server. */
export interface SignInSettings {
  /** Left out, a person signs in by pasting a Postern token. */
  provider?: ProviderSettings;
  accessSeconds: number;
  days: number;
  scopes: [scope: string, to: Principal[]][];
  redirectUris: string[];
  admins: AdminGrant[];
}

/** Postern as an OpenID Connect client of one of the tenant's issuers. */
export interface ProviderSettings {
  issuer: Issuer;
  clientId: string;
  secret?: [name: string, value: Sealed];
  scopes: string[];
  parameters: [name: string, value: string][];
}

/** A collector of the document's `export`, with the secrets that its headers name. */
export interface Destination {
  url: string;
  headers: [name: string, value: string | { secret: string; sealed: Sealed }][];
}

export interface AdminGrant {
  to: Principal[];
  access: "read" | "write";
}

export interface TenantKeys {
  /** When they were made, in milliseconds since the epoch. It rises with each rotation. Early keys have none. */
  id?: number;
  /** Verifies the tokens that Postern issues. Its private half never leaves the control plane. */
  token: JWK;
  /** Signs the JWTs of `auth.type: identity`, and nothing else. */
  identity: { publicKey: JWK; privateKey: Sealed };
  /** The HMAC key of cursors, request state, session ids and all that sign-in hands out. */
  state: Sealed;
  /**
   * Names and seals what is stored for each person, so it must never be replaced. A tenant that lacks it
   * uses `state`, and keeps that value here when `state` is replaced.
   */
  people?: Sealed;
  /**
   * When the tenant was created or its keys were last revoked, in milliseconds since the epoch. Whatever the edge
   * names or seals without these keys is bound to it. A tenant from before this field has none.
   */
  epoch?: number;
  /** Those that were replaced and not revoked, newest first. Absent until the first rotation. */
  previous?: PreviousKeys[];
}

/** Keys that sign nothing more, and only verify. */
export interface PreviousKeys extends Pick<TenantKeys, "id" | "token" | "state"> {
  /** The public half. */
  identity: JWK;
}

export interface Issuer {
  issuer: string;
  jwksUrl?: string;
  audiences: string[];
  claims: { subject: string; teams: string; roles: string; audience?: string };
  require: [claim: string, value: string | number | boolean][];
  prefix: string;
  scopePrefix?: string;
  impliedScopes?: [broader: string, narrower: string[]][];
}

export interface ServerValue {
  name: string;
  /** That of the tenant's keys. */
  epoch?: number;
  title?: string;
  instructions?: string;
  mode: "stateless" | "stateful";
  pageSize: number;
  /** Without those that were never polled or are withheld. */
  upstreams: UpstreamSettings[];
  /** Checked at publication; read by `src/policies`. */
  policies: PolicySettings[];
  /** Only those that this server's upstreams and policies name. */
  secrets: [name: string, value: Sealed][];
  /** Everything exposed, in listing order. */
  objects: ExposedObject[];
  /** URIs that an upstream lists but this server does not expose. No template or pattern opens them. */
  closedUris: string[];
  /** The exposed resource patterns, which give an owner to URIs that no upstream lists. */
  patterns: UriPattern[];
  chunks: Hash[];
  /** Absent where tools are simply listed. */
  search?: SearchSettings;
  /** The tenant's, repeated in each server so that a call has it at hand. */
  traces?: Destination & { sample: number };
}

export type GatewayTool = "search_tools" | "call_tool" | "call_read_only_tool" | "run_code";

/** The tools that the gateway itself answers in each `toolMode`. */
export const GATEWAY_TOOLS: Record<"list" | SearchSettings["toolMode"], GatewayTool[]> = {
  list: [],
  search: ["search_tools", "call_tool", "call_read_only_tool"],
  code: ["search_tools", "run_code"],
};

/** How a server offers its tools in place of listing them all. */
export interface SearchSettings {
  toolMode: "search" | "code";
  /** `IndexSegment`s whose documents, taken in order, are the tools, which come first in `objects`. */
  tools: Hash[];
  /** An `IndexSegment` with a document for each of `upstreams`. */
  upstreams: Hash;
}

/** A part of a search index, its arrays in base64url. `src/search/segment.ts` writes and reads it. */
export interface IndexSegment {
  size: number;
  terms: string;
  starts: string;
  documents: string;
  weights: string;
}

export type UriPattern = [upstream: string, pattern: string];
export type PolicySettings = { use: string } & Record<string, unknown>;
export type AuthSettings = { type: string } & Record<string, unknown>;

/** What a poll learned about how to talk to an upstream. */
export interface UpstreamProfile {
  /** The protocol version to speak. */
  protocol: string;
  /** Whether a call must be preceded by `initialize`. */
  handshake: boolean;
  /** The capabilities that the upstream reported. */
  capabilities: JsonObject;
  /** For a REST API, the OpenAPI version of its document. Each of its definitions then has a request plan. */
  openapi?: string;
  instructions?: string;
  /** What it asked for, if its settings have no `auth`. */
  auth?: AuthSettings;
  /** Set if it hands out session ids, and so may remember things between calls. */
  sessions?: true;
  apps?: Apps;
}

/** An upstream's MCP Apps: tools with a page, which is a `ui://` resource that the host shows. */
export interface Apps {
  tools: AppTool[];
  /** The pages that the upstream does not list. */
  unlisted: string[];
}

export interface AppTool {
  name: string;
  pages: string[];
  /** Who may call it: `model`, `app`, or both if left out. */
  visibility?: string[];
}

/** What an exposed object has to do with an app. */
export interface AppTraits {
  /** Of a tool. Whatever grants it grants these too. */
  pages?: string[];
  /** A tool that only a page may call. It is listed, for the host to hide, but Postern never offers it to a model. */
  hiddenFromModel?: true;
  /** A renamed tool that a page may call, which knows it only by the upstream's name. */
  byOwnName?: true;
  /** A page that can be read, but is in no list. */
  unlisted?: true;
}

export function offersSubscriptions({ capabilities: { resources } }: UpstreamProfile): boolean {
  return isObject(resources) && resources.subscribe === true;
}

export interface UpstreamSettings extends Omit<UpstreamProfile, "sessions" | "apps"> {
  hasApps?: true;
  name: string;
  url: string;
  timeoutSeconds: number;
  forwardHeaders: string[];
  /** Left out, they are checked against the schema. */
  arguments?: "repair" | "pass";
  headers?: Record<string, string | { secret: string }>;
  clientCertificate?: string;
}

export interface ExposedObject {
  kind: Kind;
  /** What clients see: a name, a URI or a URI template. */
  name: string;
  upstream: string;
  /** What the upstream calls it. */
  original: string;
  /** Changes whenever the exposed definition does. */
  hash: Hash;
  app?: AppTraits;
  /** The definition is `chunks[chunk][index]`. */
  chunk: number;
  index: number;
  /** For an operation of a REST API, where its `RequestPlan` is in that chunk. */
  plan?: number;
  /** Where in the same chunk a tool's `ArgumentShaping` is, if the server adds arguments to its calls. */
  shaping?: number;
  /** Whether a tool is listed in search and code mode too. */
  pinned?: true;
}

export type ArgumentShaping = {
  /** Always sent, whatever the caller gives. */
  values: [name: string, value: Json][];
  /** Sent if the caller gives none. */
  defaults: [name: string, value: Json][];
  /** The upstream's own, which the arguments must fit once these are added. */
  inputSchema: JsonObject;
};

/** Exposed definitions, renamed and overridden, each as JSON text so that no digit is lost. Plans and shapings follow them. */
export type DefinitionChunk = string[];

/** Says which revision of each principal's snapshot is current, and what each access rule shows today. */
export interface GrantIndex {
  /** `rules` are positions in `rules` below. They decide nothing, but say which visible sets to read ahead. */
  principals: [principal: Principal, revision: number, rules?: number[]][];
  rules: [rule: Hash, visible: Hash][];
}

/** `{tenant}/{sub}/{vhost}/{revision}`. It names rules, not objects, so a catalog change leaves it alone. */
export interface PrincipalSnapshot {
  grants: { rule: Hash; scopes: string[] }[];
}

/**
 * What one access rule shows: the exposed names of the objects that it names outright, and its other
 * `UPSTREAM/name` patterns. Those stay patterns, since spelled out they would grow as rules times objects.
 */
export type VisibleSet = Record<Kind, string[]> & { patterns: Record<Section, string[]> };

/** The control Worker's `SnapshotFallback` entrypoint, which has the values that KV has yet to spread. */
export interface Fallback {
  /** The texts of the first keys, in order: as many as fit in one answer, up to the first that it lacks. */
  read(tenant: string, keys: string[]): Promise<string[]>;
  /** The last head that was written. */
  head(tenant: string): Promise<Head | undefined>;
}
