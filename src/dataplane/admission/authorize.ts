import type { ServerEntry } from "../../contracts/snapshot.ts";
import { claimedKeyId } from "../../keys/key-ids.ts";
import { MiB } from "../../platform/limits.ts";
import type { HeaderReader } from "../../protocol/era.ts";
import { httpRefusal } from "../../protocol/jsonrpc.ts";
import { type Env, isLocal } from "../env.ts";
import { dependentCache, evictionCount } from "../snapshots/cache.ts";
import { currentRevision, snapshotReader } from "../snapshots/index.ts";
import type { Revision } from "../snapshots/reader.ts";
import { authenticate, type Endpoint, type Identity, requireScopes } from "./identity/index.ts";
import { keyGeneration } from "./identity/issuer-keys.ts";
import { type ToolHint, type View, viewOf } from "./view/index.ts";

/** A kind of request, for which a server may require scopes. */
export type Operation = keyof ServerEntry["requiredScopes"];

/** What a client presented to an endpoint, none of it checked yet, with the runtime that it arrived in. */
export interface Arrival {
  env: Env;
  execution: Pick<ExecutionContext, "waitUntil">;
  endpoint: Endpoint;
  /** The `Authorization` header. */
  authorization: string | null;
  /** The `Origin` header, if it is not the gateway's own. */
  foreignOrigin: string | undefined;
  /** All the headers, of which an upstream may be sent some. */
  headers: HeaderReader;
}

interface Decision {
  revision: Revision;
  identity: Identity;
  view: View;
  /** Until then it needs making again only for another revision, or other keys. Milliseconds since the epoch. */
  holdsUntil: number;
  /** That of the issuers' keys at the time. */
  generation: number;
}

/** A verified caller, and their view of one revision. */
export interface Access extends Arrival, Decision {
  /** Those whose scopes the caller was found to have. */
  operations: Operation[];
}

/** For this long an issuer's token is not looked at again. After that, the issuer's keys may be due to be fetched. */
const TRUST_MS = 1000;

/** A decision, with all that it was made from but the `Authorization` header. It holds nothing of a request. */
type Made = Decision & Pick<Arrival, "env" | "endpoint" | "foreignOrigin">;

/** The last decision for each `Authorization` header. */
const decisions = dependentCache<Made>(12 * MiB);
/** The view, the identity's own objects and the decision's. */
const DECISION_BYTES = 600;

/**
 * The access decision: origin, token, grant and scopes, against the current revision. Requests, streams,
 * sessions and calls that have waited all get theirs here. Throws a 401, a 403 or a 503.
 */
export function authorize(
  arrival: Arrival,
  operations: Operation[] = [],
  hint?: ToolHint,
): Access | Promise<Access> {
  const last = decisions.get(arrival.authorization ?? "");
  const isSame = last?.endpoint === arrival.endpoint && last.foreignOrigin === arrival.foreignOrigin;
  if (isSame && stillHolds(last, operations)) return accessOf(arrival, last, operations);
  return decide(arrival, operations, hint);
}

/** Makes the decision again after a wait, for these operations. While nothing has changed, that takes no I/O. */
export function reauthorize(access: Access, operations = access.operations): Access | Promise<Access> {
  if (!stillHolds(access, operations)) return decide(access, operations);
  return operations === access.operations ? access : accessOf(access, access, operations);
}

async function decide(arrival: Arrival, operations: Operation[], hint?: ToolHint): Promise<Access> {
  const { env, endpoint, authorization, foreignOrigin } = arrival;
  const evictions = evictionCount();
  const revision = await currentRevision(env, endpoint.tenant);
  if (foreignOrigin !== undefined) requireOrigin(revision, endpoint, foreignOrigin);
  const generation = keyGeneration();
  let identity: Identity;
  try {
    identity = await authenticate(revision, endpoint, authorization, isLocal(env), env.POSTERN_KEYRING);
  } catch (refusal) {
    const keyId = claimedKeyId(authorization?.split(" ").at(-1) ?? "");
    if (!(await snapshotReader(env).withKeys(endpoint.tenant, revision, keyId))) throw refusal;
    return decide(arrival, operations, hint);
  }
  const view = revision && (await viewOf(revision, endpoint.server, identity.caller, hint));
  if (!revision || !view) throw httpRefusal(403, "There is no such server, or the caller has no grant on it");
  for (const operation of operations) await requireScopes(revision, endpoint, identity.caller, operation);

  const isOwnToken = identity.tokenId !== undefined;
  const holdsUntil = isOwnToken ? identity.expiresAt : Math.min(Date.now() + TRUST_MS, identity.expiresAt);
  const made = { env, endpoint, foreignOrigin, revision, identity, view, holdsUntil, generation };
  if (authorization && evictionCount() === evictions) {
    decisions.set(authorization, made, authorization.length + DECISION_BYTES);
  }
  return accessOf(arrival, made, operations);
}

function stillHolds(
  { env, endpoint, revision, identity, holdsUntil, generation }: Made,
  operations: Operation[],
): boolean {
  const now = Date.now();
  if (now >= holdsUntil || generation !== keyGeneration() || !snapshotReader(env).isCurrent(revision, now))
    return false;
  for (const operation of operations) {
    for (const scope of revision.server(endpoint.server)?.requiredScopes[operation] ?? []) {
      if (!identity.caller.scopes.includes(scope)) return false;
    }
  }
  return true;
}

/** Names each field, since spreading two objects into one is several times slower. */
function accessOf(
  { env, execution, endpoint, authorization, foreignOrigin, headers }: Arrival,
  { revision, identity, view, holdsUntil, generation }: Decision,
  operations: Operation[],
): Access {
  return {
    env,
    execution,
    endpoint,
    authorization,
    foreignOrigin,
    headers,
    revision,
    identity,
    view,
    holdsUntil,
    generation,
    operations,
  };
}

/** The allowed origins are in the snapshot, so without one no foreign origin is allowed. */
export function requireOrigin(revision: Revision | undefined, endpoint: Endpoint, origin: string): void {
  if (revision?.server(endpoint.server)?.allowedOrigins.includes(origin)) return;
  throw httpRefusal(403, "The Origin is not among the server's allowedOrigins");
}
