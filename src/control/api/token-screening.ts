import { HEAD_CACHE_SECONDS, headKey, valueKey } from "../../contracts/kv-keys.ts";
import { schedulerOf } from "../../contracts/scheduler.ts";
import type { Hash, Manifest, StoredHead, TenantKeys, TenantValue } from "../../contracts/snapshot.ts";
import { EVEN_IF_EXPIRED } from "../../keys/expiry.ts";
import { claimedKeyId } from "../../keys/key-ids.ts";
import { claimedTenant, type TokenClaims, verifyTenantToken } from "../../keys/token.ts";
import { nameSchema } from "../config/names.ts";
import type { Env } from "../env.ts";

/* Anyone can send the API a JWT, and must not keep Postgres awake with it. So the snapshot's keys are tried first. */

interface Screening {
  /** False if the token is certainly no good. */
  mayHold: boolean;
  /** What it says, if the published keys verify it, even though it may have expired. */
  claims?: TokenClaims;
}

/** Tells, without Postgres, whether an admin token is worth looking up there. It lets nobody in. */
export async function screenAdminToken(env: Env, token: string): Promise<Screening> {
  const tenant = nameSchema.safeParse(claimedTenant(token)).data;
  if (tenant === undefined) return { mayHold: false };
  try {
    const head = await publishedHead(env, tenant);
    const keys = head && (await publishedKeys(env, tenant, head));
    const claims = keys && (await verifyTenantToken(token, tenant, keys, "admin", EVEN_IF_EXPIRED));
    if (claims) return { mayHold: claims.expiresAt > Date.now(), claims };
    // KV lags behind a new tenant and new keys, and Postgres is awake after a write anyway.
    const activity = await schedulerOf(env).activityOf(tenant);
    if (activity === "unknown") return { mayHold: false };
    if (activity === "changing" || !keys) return { mayHold: true };
    // If KV refuses writes, new keys take longer than that to get here.
    const namesNewerKeys = (claimedKeyId(token) ?? 0) > (keys.id ?? 0);
    if (!namesNewerKeys) return { mayHold: false };
    return { mayHold: await env.PUBLISHER.getByName(tenant).hasChangeAfter(head.revision) };
  } catch {
    // Admins must get in while KV or the Scheduler is down, or a value has yet to reach this location.
    return { mayHold: true };
  }
}

/** As this location's KV has it. Undefined if there is no such tenant. */
export async function publishedHead(
  env: Pick<Env, "SNAPSHOTS">,
  tenant: string,
): Promise<StoredHead | undefined> {
  const options = { type: "json", cacheTtl: HEAD_CACHE_SECONDS } as const;
  const head = await env.SNAPSHOTS.get<StoredHead>(headKey(tenant), options);
  return head && !head.deletedAt ? head : undefined;
}

/** Undefined once the lease has run out, since the snapshot may then be far behind. */
async function publishedKeys(env: Env, tenant: string, head: StoredHead): Promise<TenantKeys | undefined> {
  if (head.leaseExpiresAt <= Date.now()) return undefined;
  const copies = new Map(head.copies);
  async function value<Value>(hash: Hash): Promise<Value> {
    const text = copies.get(hash) ?? (await env.SNAPSHOTS.get(valueKey(tenant, hash)));
    if (text === null) throw new Error("KV lacks a value of the snapshot.");
    return JSON.parse(text);
  }
  const manifest = await value<Manifest>(head.manifest);
  return (await value<TenantValue>(manifest.tenant)).keys;
}
