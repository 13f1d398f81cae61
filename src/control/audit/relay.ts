import { DurableObject } from "cloudflare:workers";
import type { RefusalRecord } from "../../contracts/refusal-record.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import type { Env } from "../env.ts";
import type { AuditRelayObject, ExportProgress } from "../objects.ts";
import { connect } from "../store/database.ts";
import { Exporter } from "./export/exporter.ts";
import { KeptRefusals } from "./kept-refusals.ts";

const HOUR_MS = 3_600_000;
/** Gathers records that come close together into one batch. */
const GATHER_MS = 250;

const TENANT = "tenant";
const HOURLY_AT = "hourly-at";

/**
 * Passes on a tenant's audit records: its refusals to Postgres, and all kinds to its collector. Anyone can cause a
 * refusal, so they wait here until Postgres is awake anyway: on the hour, or when an admin asks for them.
 */
export class AuditRelay extends DurableObject<Env> implements AuditRelayObject {
  readonly #kv = this.ctx.storage.kv;
  readonly #refusals = new KeptRefusals(this.#kv);
  readonly #exporter = new Exporter(this.#kv, this.env, this.#refusals);

  keepRefusals(tenant: string, records: RefusalRecord[]): Promise<void> {
    for (const record of records) this.#refusals.keep(record);
    return this.#schedule(tenant);
  }

  /** Returns once Postgres has the refusals that were kept until now. */
  async storeRefusals(tenant: string): Promise<void> {
    const stored = await this.#refusals.store(connect(this.env), tenant);
    if (stored && this.#exporter.isOn) await this.wakeExport(tenant);
  }

  /** Says that the tenant's outbox has records. */
  wakeExport(tenant: string): Promise<void> {
    this.#exporter.wake();
    return this.#schedule(tenant);
  }

  /** Says that the tenant's export may have begun, changed or ended. */
  async reloadExport(tenant: string, hasExport: boolean): Promise<void> {
    if (!hasExport && !this.#exporter.isOn) return;
    this.#exporter.forgetDestination();
    await this.#schedule(tenant);
  }

  exportProgress(): ExportProgress {
    return this.#exporter.progress;
  }

  /** For a tenant that has been deleted. */
  erase(): Promise<void> {
    return this.ctx.storage.deleteAll();
  }

  override async alarm(): Promise<void> {
    const tenant = this.#kv.get<string>(TENANT);
    if (tenant === undefined) return;
    if ((this.#kv.get<number>(HOURLY_AT) ?? Number.POSITIVE_INFINITY) <= Date.now())
      await this.#hourly(tenant);
    if ((this.#exporter.dueAt ?? Number.POSITIVE_INFINITY) <= Date.now()) await this.#exporter.run(tenant);
    await this.#schedule(tenant);
  }

  /** It also reads the export's settings again, which bounds how long a lost `reloadExport` matters. */
  async #hourly(tenant: string): Promise<void> {
    this.#kv.delete(HOURLY_AT);
    try {
      await this.#refusals.store(connect(this.env), tenant);
      // Only now, so that an outage does not let the refusals pile up here.
      this.#refusals.renewQuota();
    } catch (error) {
      logFailure("audit.store_failed", { tenant, kind: "refusal", error: messageOf(error) });
    }
    if (this.#exporter.isOn) this.#exporter.forgetDestination();
  }

  /** Sets the alarm for whatever is due first. An object with nothing to do has none. */
  async #schedule(tenant: string): Promise<void> {
    if (this.#refusals.isEmpty && !this.#exporter.isOn) return this.erase();
    if (this.#kv.get(TENANT) === undefined) this.#kv.put(TENANT, tenant);

    const now = Date.now();
    const needsHourly = !this.#refusals.isEmpty || this.#exporter.isFailing;
    if (needsHourly && this.#kv.get(HOURLY_AT) === undefined) {
      this.#kv.put(HOURLY_AT, now - (now % HOUR_MS) + HOUR_MS);
    }
    const times = [this.#kv.get<number>(HOURLY_AT), this.#exporter.dueAt].filter(
      (time) => time !== undefined,
    );
    if (times.length === 0) return;
    const dueAt = Math.max(Math.min(...times), now + GATHER_MS);
    const setFor = await this.ctx.storage.getAlarm();
    if (setFor === null || dueAt < setFor) await this.ctx.storage.setAlarm(dueAt);
  }
}
