import type { TenantValue } from "../../../contracts/snapshot.ts";
import type { Env } from "../../env.ts";
import { snapshotReader } from "../../snapshots/index.ts";
import { SnapshotUnavailable } from "../../snapshots/reader.ts";
import type { SessionRecord } from "./store.ts";

/**
 * Whether the tenant has been deleted, or its keys revoked, since the session began. Nobody can reach such a
 * session again. A snapshot that lags or cannot be read ends none.
 */
export async function isOrphaned(env: Env, record: SessionRecord | undefined): Promise<boolean> {
  if (!record) return false;
  const { tenant } = record.endpoint;
  const reader = snapshotReader(env);
  try {
    const revision = await reader.current(tenant);
    const endedAt = revision
      ? (await revision.value<TenantValue>(revision.manifest.tenant)).keys.epoch
      : reader.deletedAt(tenant);
    return (endedAt ?? 0) > (record.epoch ?? 0);
  } catch (error) {
    if (error instanceof SnapshotUnavailable) return false;
    throw error;
  }
}
