import { schedulerOf } from "../../contracts/scheduler.ts";
import { hashOf } from "../../platform/hash.ts";
import type { Env } from "../env.ts";
import { connect } from "../store/database.ts";
import { issuedToken } from "../store/tokens.ts";

const CHECKED = "checked";

/** The tokens that Postgres vouched for after the tenant's last write, by hash, with when each expires. */
interface Checked {
  unchangedSince: number;
  expiries: Record<string, number>;
}

/** Tells whether a connector's token holds. Only a write can revoke one, so Postgres is asked only after a write. */
export async function tokenHolds(
  env: Env,
  kv: SyncKvStorage,
  tenant: string,
  token: string,
): Promise<boolean> {
  const [hash, unchangedSince] = await Promise.all([
    hashOf(token),
    schedulerOf(env)
      .unchangedSince(tenant)
      .catch(() => undefined),
  ]);
  const checked = (): Checked["expiries"] => {
    const stored = kv.get<Checked>(CHECKED);
    return stored && stored.unchangedSince === unchangedSince ? stored.expiries : {};
  };
  const known = checked()[hash];
  if (known !== undefined) return known > Date.now();

  const record = await issuedToken(connect(env), token, "connector");
  if (record && unchangedSince !== undefined) {
    const expiries = { ...checked(), [hash]: record.expiresAt.getTime() };
    kv.put<Checked>(CHECKED, { unchangedSince, expiries });
  }
  return record !== undefined;
}
