import type { Refusal } from "../../../protocol/jsonrpc.ts";
import { reportRefusal } from "../../../refusals/report.ts";
import type { Arrival } from "../../admission/authorize.ts";
import { authenticate } from "../../admission/identity/authenticate.ts";
import { type Identity, InvalidToken, tokenIdOf } from "../../admission/identity/identity.ts";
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
  // For a 403 the token was verified a moment ago and is remembered, unless the Origin was refused first.
  const identity =
    status === 401
      ? holderOf(refusal)
      : await authenticate(revision, endpoint, authorization, isLocal(env), env.POSTERN_KEYRING).catch(
          holderOf,
        );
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

/** Whose token a 401 refused, if its signature was good. */
function holderOf({ cause }: Error): Identity | undefined {
  return cause instanceof InvalidToken ? cause.holder : undefined;
}
