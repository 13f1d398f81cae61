import { logFailure, messageOf } from "../../platform/log.ts";
import { collect, repair, upload, writeHead } from "./kv-steps.ts";
import { Ledger, type State } from "./ledger.ts";
import { prepare } from "./prepare.ts";
import { record } from "./record.ts";
import { dueAt, isWritten, restAfter, retryDelay, type Situation, STEPS, type Step } from "./schedule.ts";
import type { PublicationSource } from "./source.ts";
import type { StepContext } from "./step.ts";
import { UnconfirmedExpiries } from "./unconfirmed-expiries.ts";
import { Values } from "./values.ts";

/** When to run again if a run never ends. */
const WATCHDOG_MS = 30_000;

/** At two bytes a character, half of the 32 MiB that one remote call can carry. */
const LONGEST_ANSWER = 8 * 1024 * 1024;

const TAKE: Record<Step, (context: StepContext) => Promise<void>> = {
  prepare,
  upload,
  head: writeHead,
  record,
  repair,
  collect,
};

export interface EngineOptions extends Pick<StepContext, "storage" | "kv" | "now"> {
  sourceFor(tenant: string): PublicationSource;
}

/** The revision that serves a change or, while there is none, why the last attempt failed. */
export interface Progress {
  revision?: number;
  problem?: string;
}

/** Publishes one tenant. All that it knows is in `storage`, so it can be dropped and remade at any moment. */
export class PublicationEngine {
  readonly #options: EngineOptions;
  readonly #ledger: Ledger;
  readonly #values: Values;
  readonly #unconfirmed: UnconfirmedExpiries;

  constructor(options: EngineOptions) {
    this.#options = options;
    this.#ledger = new Ledger(options.storage.sql);
    this.#values = new Values(options.storage.sql);
    this.#unconfirmed = new UnconfirmedExpiries(options.storage.sql);
  }

  get state(): Pick<State, "tenant" | "written"> {
    return this.#ledger.state;
  }

  /** Whether a change has been announced that this revision may not show. */
  hasChangeAfter(revision: number): boolean {
    return this.#ledger.staleSince() !== undefined || (this.#ledger.state.current?.revision ?? 0) > revision;
  }

  /** Every announcement leads to a load, whatever its sequence, which goes back if Postgres is restored. */
  async announce(tenant: string, sequence: number): Promise<void> {
    const { storage, now } = this.#options;
    const { served } = this.#ledger.state;
    storage.transactionSync(() => {
      this.#ledger.announce(now());
      this.#ledger.update({ tenant, served: served && served.sequence < sequence ? served : undefined });
    });
    await storage.setAlarm(now());
  }

  /** The platform drops an alarm that cannot even start, as after a broken deploy. Nothing would renew the lease. */
  async restoreAlarm(): Promise<void> {
    const { storage, now } = this.#options;
    if (this.#ledger.state.tenant && (await storage.getAlarm()) === null) await storage.setAlarm(now());
  }

  progress(sequence: number): Progress {
    const { served, problem } = this.#ledger.state;
    return served && served.sequence >= sequence ? { revision: served.revision } : { problem };
  }

  /** The texts of the first keys: as many as fit in one answer, up to the first that is unknown. */
  read(keys: string[]): string[] {
    const texts: string[] = [];
    let length = 0;
    for (const key of keys) {
      const text = this.#values.read(key);
      length += text?.length ?? 0;
      if (text === undefined || (length > LONGEST_ANSWER && texts.length > 0)) break;
      texts.push(text);
    }
    return texts;
  }

  /** Takes each step that is due, whether or not another fails, and sets the alarm. Runs must not overlap. */
  async run(): Promise<void> {
    const { storage, kv, now, sourceFor } = this.#options;
    // The platform retries an alarm only six times, so each run leaves a new one behind before it can fail.
    await storage.setAlarm(now() + WATCHDOG_MS);

    const { tenant } = this.#ledger.state;
    const source = sourceFor(tenant);
    const records = { ledger: this.#ledger, values: this.#values, unconfirmed: this.#unconfirmed };
    const context = { ...records, tenant, storage, kv, source, now };
    const failed = new Map<Step, string>();
    let postgresMs = 0;
    for (const step of STEPS) {
      const startedAt = now();
      if (dueAt(step, this.#situation()) > startedAt) continue;
      try {
        await TAKE[step](context);
      } catch (error) {
        failed.set(step, messageOf(error));
        logFailure("publish.failed", { tenant, step, error: messageOf(error) });
      }
      if (step === "prepare" || step === "record") postgresMs += now() - startedAt;
    }

    if (postgresMs > 0) this.#ledger.update({ restUntil: now() + restAfter(postgresMs) });
    this.#noteOutcome(failed);
    await this.#scheduleNext(failed);
  }

  #noteOutcome(failed: Map<Step, string>): void {
    const state = this.#ledger.state;
    const { current } = state;
    const [problem] = failed.values();
    this.#ledger.update({
      failures: failed.size > 0 ? state.failures + 1 : 0,
      problem,
      served: current && isWritten(state) ? current : state.served,
    });
  }

  async #scheduleNext(failed: Map<Step, string>): Promise<void> {
    const { storage, now } = this.#options;
    const situation = this.#situation();
    const retryAt = now() + retryDelay(situation.failures);
    const times = STEPS.map((step) => Math.max(dueAt(step, situation), failed.has(step) ? retryAt : now()));
    await storage.setAlarm(Math.min(...times));
  }

  #situation(): Situation {
    return {
      ...this.#ledger.state,
      staleSince: this.#ledger.staleSince(),
      unrecordedRevision: this.#ledger.unrecorded()[0]?.revision,
      longestIdleSince: this.#values.longestIdleSince(),
      repairAt: this.#unconfirmed.nextDueAt(),
    };
  }
}
