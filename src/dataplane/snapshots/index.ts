import type { Env } from "../env.ts";
import { type Revision, SnapshotReader } from "./reader.ts";

type SnapshotBindings = Pick<Env, "SNAPSHOTS" | "SNAPSHOT_FALLBACK">;

let reader: SnapshotReader | undefined;

/** The isolate's one reader. */
export function snapshotReader(env: SnapshotBindings): SnapshotReader {
  reader ??= new SnapshotReader({ kv: env.SNAPSHOTS, fallback: env.SNAPSHOT_FALLBACK });
  return reader;
}

export function currentRevision(env: SnapshotBindings, tenant: string): Promise<Revision | undefined> {
  return snapshotReader(env).current(tenant);
}

export function latestRevision(env: SnapshotBindings, tenant: string): Promise<Revision | undefined> {
  return snapshotReader(env).latest(tenant);
}

/** The current revision or, if these keys are newer than its own, a later one if the Publisher has one. */
export async function revisionWithKeys(
  env: SnapshotBindings,
  tenant: string,
  keyId: number | undefined,
): Promise<Revision | undefined> {
  const revision = await currentRevision(env, tenant);
  return (await snapshotReader(env).withKeys(tenant, revision, keyId)) ?? revision;
}
