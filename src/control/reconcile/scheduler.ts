import { DurableObject } from "cloudflare:workers";
import { allEnded } from "../../platform/concurrency.ts";
import type { Env } from "../env.ts";
import type { SchedulerObject } from "../objects.ts";
import { type HourlyChore, Sweep, type TenantActivity } from "../publish/sweep.ts";
import { connect } from "../store/database.ts";
import { pollInputSource } from "../store/poll-inputs.ts";
import type { BegunPoll, Claim, PollOrder, PollOutcome } from "../store/polls.ts";
import { readOutbox } from "../store/publication.ts";
import type { Health } from "../store/scheduler-link.ts";
import { Copier } from "./copier.ts";
import { Entries } from "./entries.ts";
import { Timetable } from "./timetable.ts";

/** What `sendBatch` accepts. */
const MESSAGES_A_SEND = 100;

/**
 * Lets Postgres sleep while nothing changes. It keeps a copy of what each poll needs, queues the polls, holds
 * their health, and knows which tenants are being written to. A gateway has one: `schedulerOf(env)`. Without its
 * storage, as after an upgrade, it starts again from Postgres at the next tick.
 */
export class Scheduler extends DurableObject<Env> implements SchedulerObject {
  readonly #db = connect(this.env);
  readonly #entries = new Entries(this.ctx.storage.sql);
  readonly #copier = new Copier(this.#entries, pollInputSource(this.#db), Date.now);
  readonly #timetable = new Timetable(this.#entries, Date.now);
  readonly #sweep = new Sweep({
    sql: this.ctx.storage.sql,
    now: Date.now,
    readOutbox: (tenants) => readOutbox(this.#db, tenants),
    readCopies: (tenants) => this.#copier.copyTenants(tenants),
    publishers: this.env.PUBLISHER,
  });

  constructor(state: DurableObjectState, env: Env) {
    super(state, env);
    const { kv } = state.storage;
    if (env.POSTERN_LOCAL_RUN === undefined || env.POSTERN_LOCAL_RUN === kv.get("run")) return;
    // Local queues live in memory, so the polls that an earlier run had claimed are gone. Its database may differ too.
    kv.put("run", env.POSTERN_LOCAL_RUN);
    this.#timetable.releaseAll();
    this.#sweep.markDone("sweep", 0);
  }

  /** The cron tick for this time. Polls do not wait for the sweep, but those that it finds due follow it. */
  async tick(at: number): Promise<void> {
    const queueDue = (by: number): Promise<void> => this.#enqueue(this.#timetable.claimDue(by));
    await allEnded([
      queueDue(Math.max(at, Date.now())),
      this.#sweep.run(at).then(() => queueDue(Date.now())),
      this.#sweep.restoreAlarms(),
      this.#setAlarm(),
    ]);
  }

  async isDue(chore: HourlyChore, at: number): Promise<boolean> {
    return this.#sweep.isDue(chore, at);
  }

  async markDone(chore: HourlyChore, at: number): Promise<void> {
    this.#sweep.markDone(chore, at);
  }

  async expectWrite(tenant: string): Promise<void> {
    this.#sweep.expectWrite(tenant);
  }

  async unchangedSince(tenant: string): Promise<number | undefined> {
    return this.#sweep.unchangedSince(tenant);
  }

  async activityOf(tenant: string): Promise<TenantActivity> {
    return this.#sweep.activityOf(tenant);
  }

  /** Reads a tenant that has been written to, and queues a poll of these upstreams or else of those that are due. */
  async queuePolls(tenant: string, names?: string[]): Promise<void> {
    await this.#copier.copyTenants([tenant]);
    const timetable = this.#timetable;
    await this.#enqueue(names ? timetable.claimNow(tenant, names) : timetable.claimDue(Date.now(), tenant));
  }

  async isAnyClaimed(tenant: string, names: string[]): Promise<boolean> {
    return names.some((name) => this.#timetable.isClaimed({ tenant, name }));
  }

  /** The copy will do, unless a write may have outdated it or the poll needs a later ticket than a running one's. */
  async beginPoll(order: PollOrder): Promise<BegunPoll | "busy" | undefined> {
    const isPolling = this.#timetable.isPolling(order);
    if (isPolling && order.unlessPolling) return "busy";
    const entry = this.#entries.get(order);
    if (order.claim !== undefined && order.claim !== entry?.claim?.id) return undefined;
    if (!entry || isPolling || this.#sweep.isExpectingWrite(order.tenant)) await this.#copier.copy([order]);
    return this.#timetable.begin(order);
  }

  async endPoll(poll: Claim, outcome: PollOutcome): Promise<void> {
    if (outcome.written) await this.#copier.copy([poll]);
    this.#timetable.end(poll, outcome);
    await this.#setAlarm();
  }

  async healthOf(tenant: string, names: string[]): Promise<(Health | undefined)[]> {
    return names.map((name) => this.#timetable.healthOf({ tenant, name }));
  }

  reportCall(tenant: string, name: string, error?: string): Promise<void> {
    this.#timetable.reportCall({ tenant, name }, error);
    return this.#setAlarm();
  }

  reportConnector(tenant: string, connector: string): Promise<void> {
    this.#timetable.reportConnector(tenant, connector);
    return this.#setAlarm();
  }

  /** Queues the polls that are wanted before they are due. */
  override async alarm(): Promise<void> {
    await this.#enqueue(this.#timetable.claimWanted());
    await this.#setAlarm();
  }

  async #setAlarm(): Promise<void> {
    const at = this.#entries.nextWantedAt();
    if (at !== undefined) await this.ctx.storage.setAlarm(Math.max(at, Date.now()));
  }

  async #enqueue(claims: Claim[]): Promise<void> {
    for (let sent = 0; sent < claims.length; sent += MESSAGES_A_SEND) {
      try {
        await this.env.POLLS.sendBatch(claims.slice(sent, sent + MESSAGES_A_SEND).map((body) => ({ body })));
      } catch (error) {
        this.#timetable.release(claims.slice(sent));
        throw error;
      }
    }
  }
}
