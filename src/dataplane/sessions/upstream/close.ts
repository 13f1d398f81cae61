import type { ServerValue, TenantValue } from "../../../contracts/snapshot.ts";
import { forEachConcurrently } from "../../../platform/concurrency.ts";
import { logFailure, messageOf } from "../../../platform/log.ts";
import { credentialsFor, isAccountAuth, plainEndpoint } from "../../../upstream/credentials/index.ts";
import { UpstreamSession } from "../../../upstream/mcp/session.ts";
import type { Endpoint, Identity } from "../../admission/identity/index.ts";
import type { Env } from "../../env.ts";
import { currentRevision } from "../../snapshots/index.ts";
import { UPSTREAMS_AT_ONCE } from "./pool.ts";
import { type StoredUpstreamSession, unsealed } from "./record.ts";

export interface Ending {
  /** The caller who asked for it, if one did. */
  identity?: Identity;
  /** Whether the tenant has been deleted, or its keys revoked. */
  isOrphaned?: boolean;
}

/**
 * Closes upstream sessions that are no longer needed, with credentials from the current snapshot.
 * After an idle timeout there is no caller to act for, so it presents the account that opened the
 * session, or else what a poll would. A deleted tenant has no credentials left, so it presents none.
 */
export async function closeUpstreamSessions(
  env: Env,
  endpoint: Endpoint,
  sessions: StoredUpstreamSession[],
  { identity, isOrphaned }: Ending = {},
): Promise<void> {
  const { tenant, origin } = endpoint;

  async function close(stored: StoredUpstreamSession): Promise<void> {
    const record = await unsealed(env.POSTERN_KEYRING, tenant, stored);
    if (!record) return;
    const revision = await currentRevision(env, tenant);
    const entry = revision?.server(endpoint.server);
    const server = entry && (await revision?.value<ServerValue>(entry.server));
    const upstream = server?.upstreams.find(
      ({ name, url }) => name === stored.upstream && url === stored.url,
    );
    if (!revision || !server || !upstream) {
      const plain = isOrphaned && plainEndpoint({ name: stored.upstream, url: stored.url });
      if (plain) await new UpstreamSession(plain, record).close();
      return;
    }
    const { secrets } = server;
    const { keys } = await revision.value<TenantValue>(revision.manifest.tenant);
    const opener = stored.account && { subject: stored.account.subject, teams: [], roles: [], scopes: [] };
    const onBehalfOf =
      identity ?? (opener && isAccountAuth(upstream.auth) ? { caller: opener, token: "" } : undefined);
    const credentials = await credentialsFor({ env, tenant, keys, origin, upstream, secrets, onBehalfOf });
    await new UpstreamSession(credentials, record).close();
  }

  await forEachConcurrently(sessions, UPSTREAMS_AT_ONCE, (stored) =>
    close(stored).catch((error) => {
      logFailure("session.unclosed", { tenant, upstream: stored.upstream, reason: messageOf(error) });
    }),
  );
}
