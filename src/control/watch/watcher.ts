import { DurableObject } from "cloudflare:workers";
import { logFailure, messageOf } from "../../platform/log.ts";
import { LIST_CHANGES } from "../../protocol/subscriptions.ts";
import { upstreamUrlProblem } from "../../upstream/connector/address.ts";
import { credentialsFor } from "../../upstream/credentials/index.ts";
import type { UpstreamEndpoint } from "../../upstream/http.ts";
import { staySubscribed } from "../../upstream/listener.ts";
import type { Env } from "../env.ts";
import type { WatcherObject } from "../objects.ts";
import { pollerFor } from "../reconcile/poll.ts";
import type { WatchOrder } from "./orders.ts";

/** Gathers the notifications of one change into one poll. */
const DEBOUNCE_MS = 100;
/** The least time from the end of one poll to the next, however much an upstream says. */
const REST_MS = 1000;
const RETRY_MS = 10_000;
/** How long it waits for another poll to end. Overlapping polls wake Postgres, but the other may have died. */
const PATIENCE_MS = 60_000;
/** How soon a watcher is back after a restart. */
const KEEP_ALIVE_MS = 30_000;

const EVERY_LIST = Object.fromEntries(LIST_CHANGES.map(({ flag }) => [flag, true]));

/** Listens to one upstream, and polls it when it says that a list has changed. */
export class Watcher extends DurableObject<Env> implements WatcherObject {
  #listening: AbortController | undefined;
  #pollAt: number | undefined;
  #restUntil = 0;
  #patientUntil: number | undefined;

  /** Starts, changes or, without an order, ends the watch. */
  async assign(order: WatchOrder | undefined): Promise<void> {
    this.#listening?.abort();
    this.#listening = undefined;
    if (!order) return this.ctx.storage.deleteAll();
    this.ctx.storage.kv.put("order", order);
    await this.ctx.storage.setAlarm(Date.now());
  }

  /** Polls run here because alarms never overlap, and each has an invocation's limits to itself. */
  override async alarm(): Promise<void> {
    const order = this.ctx.storage.kv.get<WatchOrder>("order");
    if (!order) return;
    this.#listening ??= this.#listen(order);
    if (this.#pollAt !== undefined && this.#pollAt <= Date.now()) await this.#poll(order);
    await this.#setAlarm();
  }

  #listen(order: WatchOrder): AbortController {
    const { tenant, name, upstream } = order;
    const listening = new AbortController();
    const subscribed = staySubscribed(
      {
        upstream,
        endpoint: () => this.#endpoint(order),
        filter: EVERY_LIST,
        signal: listening.signal,
        // A list may have changed while nobody was listening.
        onOpen: () => this.#pollSoon(),
        onNotification: ({ method }) => {
          if (LIST_CHANGES.some((list) => list.method === method)) this.#pollSoon();
        },
      },
      (error) => logFailure("watch.failed", { tenant, upstream: name, error: messageOf(error) }),
    );
    this.ctx.waitUntil(subscribed);
    return listening;
  }

  async #endpoint({ tenant, name, keys, secrets, upstream }: WatchOrder): Promise<UpstreamEndpoint> {
    const { env } = this;
    const problem = upstreamUrlProblem(upstream.url, env.POSTERN_LOCAL === "true");
    if (problem) throw new Error(problem);
    const origin = env.POSTERN_ORIGIN;
    return credentialsFor({ env, tenant, keys, secrets, origin, upstream: { ...upstream, name } });
  }

  #pollSoon(): void {
    if (this.#pollAt !== undefined) return;
    this.#pollAt = Date.now() + DEBOUNCE_MS;
    this.ctx.waitUntil(this.#setAlarm());
  }

  async #poll({ tenant, name }: WatchOrder): Promise<void> {
    if (Date.now() < this.#restUntil) return;
    // Cleared first, so that a change during the poll leads to another.
    this.#pollAt = undefined;
    try {
      this.#patientUntil ??= Date.now() + PATIENCE_MS;
      const unlessPolling = Date.now() < this.#patientUntil;
      // The other poll will not do, since it may have read the lists before they changed.
      if (await pollerFor(this.env)({ tenant, name, unlessPolling })) this.#patientUntil = undefined;
      else this.#pollSoon();
      this.#restUntil = Date.now() + REST_MS;
    } catch (error) {
      logFailure("poll.unrecorded", { tenant, upstream: name, error: messageOf(error) });
      this.#patientUntil = 0;
      this.#restUntil = Date.now() + RETRY_MS;
      this.#pollSoon();
    }
  }

  #setAlarm(): Promise<void> {
    // An order that came during a poll has yet to be taken up.
    if (!this.#listening) return this.ctx.storage.setAlarm(Date.now());
    if (this.#pollAt === undefined) return this.ctx.storage.setAlarm(Date.now() + KEEP_ALIVE_MS);
    return this.ctx.storage.setAlarm(Math.max(this.#pollAt, this.#restUntil));
  }
}
