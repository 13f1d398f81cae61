import { schedulerOf } from "../../contracts/scheduler.ts";
import { LIMITS } from "../../platform/limits.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import { pollNow } from "../reconcile/index.ts";
import type { Position } from "../store/changes.ts";
import { readUpstreams, unpolledUpstreams } from "../store/parts.ts";
import { readPosition, readTenant } from "../store/tenants.ts";
import { acknowledge, announce, isWaiting, type Written } from "./acknowledge.ts";
import type { ApiContext } from "./router.ts";

/**
 * Acknowledges a write that may leave upstreams due for a poll. With `?wait=true` it polls them first: those
 * in `changed` or, if there are none, any that an earlier write left unpolled.
 */
export async function settle(
  c: ApiContext,
  tenant: string,
  position: Position,
  changed: string[] = [],
): Promise<Written> {
  if (!isWaiting(c)) {
    c.executionCtx.waitUntil(pollSoon(c, tenant));
    return acknowledge(c, tenant, position);
  }

  const { db } = c.var;
  // A slow upstream must not hold back a revocation in the same write.
  await announce(c, tenant, position);
  const polled = changed.length > 0 ? changed : await unpolledUpstreams(db, tenant);
  await pollNow(c.env, tenant, polled);

  const { sequence } = (await readPosition(db, tenant)) ?? position;
  const written = await acknowledge(c, tenant, { ...position, sequence });
  const published = await readTenant(db, tenant);
  return { ...written, warnings: [...(await failures(c, tenant, polled)), ...(published?.warnings ?? [])] };
}

/** If this fails, the next cron tick finds the same upstreams due. */
async function pollSoon(c: ApiContext, tenant: string): Promise<void> {
  try {
    await schedulerOf(c.env).queuePolls(tenant);
  } catch (error) {
    logFailure("api.enqueue_failed", { tenant, error: messageOf(error) });
  }
}

async function failures(c: ApiContext, tenant: string, polled: string[]): Promise<string[]> {
  if (polled.length === 0) return [];
  const names = new Set(polled);
  const { parts } = await readUpstreams(c.var.db, tenant, { count: LIMITS.tenantUpstreams });
  return parts
    .filter(({ name, status }) => status.state === "down" && names.has(name))
    .map(({ name, status }) => `Upstream ${name} is down: ${status.error}`);
}
