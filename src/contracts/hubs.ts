import { hashOf } from "../platform/hash.ts";

/*
 * How an open stream hears of publications. It opens a WebSocket to a hub, a Durable Object of the control
 * Worker. Each frame is the tenant's `Head` as JSON: the current one first, then each that is written.
 */

/** Hubs per tenant. Each holds up to 32,768 sockets. */
export const SHARDS = 16;

/** The status with which a hub refuses a caller who has too many streams. */
export const TOO_MANY_STREAMS = 429;

export interface HubAddress {
  tenant: string;
  shard: number;
  /** Stands for one subject at one server. All of its streams meet in one hub, which can therefore count them. */
  holder: string;
}

export async function hubAddress(tenant: string, server: string, subject: string): Promise<HubAddress> {
  const holder = await hashOf(JSON.stringify([server, subject]));
  return { tenant, shard: Number.parseInt(holder.slice(0, 4), 16) % SHARDS, holder };
}

export function hubName(tenant: string, shard: number): string {
  return `${tenant}/${shard}`;
}

export function hubUrl({ tenant, shard, holder }: HubAddress): string {
  return `https://hub/${tenant}/${shard}/${holder}`;
}

export function parseHubUrl(url: string): HubAddress {
  const [, tenant = "", shard, holder = ""] = new URL(url).pathname.split("/");
  return { tenant, shard: Number(shard), holder };
}
