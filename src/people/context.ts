import type { Context } from "hono";
import { createMiddleware } from "hono/factory";
import type { SignInRecord } from "../contracts/sign-in-record.ts";
import type {
  Caller,
  ExposedObject,
  Hash,
  Issuer,
  Kind,
  Manifest,
  ServerValue,
  SignInSettings,
  TenantValue,
  UpstreamSettings,
} from "../contracts/snapshot.ts";
import type { Signer } from "../keys/signed.ts";
import type { CredentialRequest } from "../upstream/credentials/index.ts";
import type { UpstreamEndpoint } from "../upstream/http.ts";
import type { UpstreamObjects } from "./accounts/address.ts";
import type { ApprovalObjects } from "./approvals/approvals.ts";
import { Failure } from "./errors.ts";
import type { People } from "./person/address.ts";

/** One whole revision of a tenant. Other requests share what it returns, so nothing may be modified. */
export interface Revision {
  manifest: Manifest;
  value<T extends object>(hash: Hash): Promise<T>;
}

/** What one caller may use of one server. */
export interface ServerView {
  /** All of the server, also what is hidden from them. */
  server: ServerValue;
  count(kind: Kind): number;
  list(kind: Kind, start?: number, end?: number): ExposedObject[];
  upstreams(kind: Kind): UpstreamSettings[];
  /** As JSON text. */
  definitions(objects: ExposedObject[]): Promise<string[]>;
}

/** What the edge Worker lends to these routes. */
export interface Edge {
  /** The control Worker. */
  control: Pick<Fetcher, "fetch">;
  keyring: string;
  /** Whether URLs may be http on loopback. */
  local: boolean;
  people: People;
  approvals: ApprovalObjects;
  upstreamAccounts: UpstreamObjects;
  auditQueue: Queue<SignInRecord>;
  /** Undefined for an unknown tenant. */
  currentRevision(tenant: string): Promise<Revision | undefined>;
  /** The same, but it does not wait for KV to bring the revision that has these keys. */
  revisionWithKeys(tenant: string, keyId: number): Promise<Revision | undefined>;
  /** The caller's views of those of these servers on which they have a grant. */
  viewsOf(tenant: string, servers: string[], caller: Caller): AsyncIterable<ServerView>;
  /** How to reach an upstream, as a call would. */
  endpointOf(
    tenant: Tenant,
    request: Omit<CredentialRequest, "env" | "tenant" | "keys" | "origin">,
  ): Promise<UpstreamEndpoint>;
  /** Counts a request in a sliding window. Gives 0, or the milliseconds until there is room. */
  admit(bucket: string, requests: number, seconds: number): Promise<number>;
  /** Whether the issuer's keys signed this JWT, and it is in date. Throws if they cannot be fetched. */
  isSignedBy(issuer: Issuer, jwt: string): Promise<boolean>;
}

/** The tenant that a request's URL names, as of one revision. */
export interface Tenant {
  name: string;
  origin: string;
  /** `ORIGIN/t/NAME`: the portal, and the tenant's identifier as an OAuth issuer. */
  url: string;
  revision: Revision;
  settings: TenantValue;
  signer: Signer;
}

/** What is known so far of the sign-in that a request belongs to, for the audit log. */
export type Attempt = Pick<SignInRecord, "step" | "subject" | "client" | "server">;

export interface PeopleEnv {
  Bindings: Edge;
  Variables: {
    tenant: Tenant;
    attempt: Attempt | undefined;
    /** A URL that tells the client of a failure, for the failure's page to link to. */
    wayBack: string | undefined;
  };
}

export type PeopleContext = Context<PeopleEnv>;

function nothingHere(): Failure {
  return new Failure(
    "not_found",
    "Nobody can sign in at this address. Check it, or ask your admin to turn on sign-in.",
  );
}

/** Sets `tenant` from the path. */
export const withTenant = createMiddleware<PeopleEnv>(async (c, next) => {
  const name = c.req.param("tenant") ?? "";
  const revision = await c.env.currentRevision(name);
  if (revision === undefined) throw nothingHere();

  const { origin } = new URL(c.req.url);
  const settings = await revision.value<TenantValue>(revision.manifest.tenant);
  const signer = { keyring: c.env.keyring, tenant: name, keys: settings.keys, catchUp };
  const tenant = { name, origin, url: `${origin}/t/${name}`, revision, settings, signer };

  /** The rest of the request then goes by the later revision, so that it signs nothing with revoked keys. */
  async function catchUp(keyId: number | undefined): Promise<void> {
    if (keyId === undefined || keyId <= (signer.keys.id ?? 0)) return;
    const later = await c.env.revisionWithKeys(name, keyId);
    if (later === undefined) return;
    tenant.settings = await later.value<TenantValue>(later.manifest.tenant);
    tenant.revision = later;
    signer.keys = tenant.settings.keys;
  }

  c.set("tenant", tenant);
  await next();
});

/** Throws a 404 for a tenant that has no `signIn`. */
export function signInSettings(c: PeopleContext): SignInSettings {
  const { signIn } = c.var.tenant.settings;
  if (signIn === undefined) throw nothingHere();
  return signIn;
}
