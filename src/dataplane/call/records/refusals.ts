import type { Refusal } from "../../../protocol/jsonrpc.ts";
import { reportRefusal } from "../../../refusals/report.ts";
import type { Arrival } from "../../admission/authorize.ts";
import { authenticate, holderOf } from "../../admission/identity/authenticate.ts";
import { type Identity, tokenIdOf } from "../../admission/identity/identity.ts";
import { isLocal } from "../../env.ts";
import { currentRevision } from "../../snapshots/index.ts";

/** Audits an MCP request that ended in a 401 or a 403, without delaying the answer. Other refusals are passed over. */
export function auditRefusal(arrival: Arrival, refusal: Refusal): void {
  const { status } = refusal;
  if (status === 401 || status === 403) arrival.execution.waitUntil(audit(arrival, refusal, status));
}

async function audit(arrival: Arrival, refusal: Refusal, status: 401 | 403): Promise<void> {
  const { env, endpoint, authorization, headers } = arrival;
  const revision = await currentRevision(env, endpoint.tenant).catch(() => undefined);
  if (!revision) return;
  const presented = [authorization, isLocal(env), env.POSTERN_KEYRING] as const;
  const holderIn = (error: Error): Promise<Identity | undefined> => holderOf(error, revision, ...presented);
  // For a 403 the token was verified a moment ago and is remembered, unless the Origin was refused first.
  const identity = await (status === 401
    ? holderIn(refusal)
    : authenticate(revision, endpoint, ...presented).catch(holderIn));
  await reportRefusal(env, endpoint.tenant, {
    endpoint: "mcp",
    status,
    reason: refusal.message,
    // Any other text of the URL is the caller's own, and might be a secret.
    server: revision.server(endpoint.server) && endpoint.server,
    subject: identity?.caller.subject,
    tokenId: identity && tokenIdOf(identity),
    headers,
  });
}
