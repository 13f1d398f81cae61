import { DurableObject } from "cloudflare:workers";
import { parseHubUrl, TOO_MANY_STREAMS } from "../../contracts/hubs.ts";
import type { Head } from "../../contracts/snapshot.ts";
import { newer } from "../../contracts/snapshot.ts";
import { LIMITS } from "../../platform/limits.ts";
import type { Env } from "../env.ts";
import type { HubObject } from "../objects.ts";

/**
 * Passes a tenant's heads on to a share of its open streams, and hibernates in between. It stores nothing: a
 * restart closes its sockets, and each stream that connects again is given the current head.
 */
export class Hub extends DurableObject<Env> implements HubObject {
  /** Set only while the Publisher is sure to say when there is another. */
  #head: Head | undefined;

  override async fetch(request: Request): Promise<Response> {
    const { tenant, shard, holder } = parseHubUrl(request.url);
    if (this.#openSockets(holder).length >= LIMITS.streamsPerCaller) {
      return new Response(null, { status: TOO_MANY_STREAMS });
    }

    // Accepted before anything is awaited, so that the limit and `refresh` both count it.
    const { 0: theirs, 1: ours } = new WebSocketPair();
    this.ctx.acceptWebSocket(ours, [holder]);
    try {
      ours.send(this.#head ? JSON.stringify(this.#head) : await this.#follow(tenant, shard));
    } catch (error) {
      ours.close();
      throw error;
    }
    return new Response(null, { status: 101, webSocket: theirs });
  }

  /** Says that the head has changed. A hub with no streams does not ask for it, and so is not told again. */
  async refresh(tenant: string, shard: number): Promise<void> {
    this.#head = undefined;
    if (this.#openSockets().length === 0) return;
    const frame = await this.#follow(tenant, shard);
    for (const socket of this.#openSockets()) socket.send(frame);
  }

  /** Says that the tenant is deleted. The Publisher forgets its hubs, so this one must not rely on being told again. */
  async close(tombstone: Head): Promise<void> {
    this.#head = undefined;
    for (const socket of this.#openSockets()) {
      socket.send(JSON.stringify(tombstone));
      socket.close(1000);
    }
  }

  async #follow(tenant: string, shard: number): Promise<string> {
    const head = await this.env.PUBLISHER.getByName(tenant).follow(shard);
    // Two answers may overtake each other.
    this.#head = newer(this.#head, head);
    return JSON.stringify(this.#head);
  }

  #openSockets(holder?: string): WebSocket[] {
    return this.ctx.getWebSockets(holder).filter(({ readyState }) => readyState === WebSocket.OPEN);
  }
}
