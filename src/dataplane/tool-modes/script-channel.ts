import { Lease } from "../../platform/memory.ts";
import type { Timer, Timers } from "../../platform/timers.ts";
import type { RpcNotification } from "../../protocol/jsonrpc.ts";
import type { CallSession, Channel, ClientAnswer } from "../call/channel.ts";

const RENEW_MS = 1000;

/**
 * The channel of one call that a script makes. It speaks to the client through the channel of `run_code`, but is
 * cancelled by itself, so that one tool's timeout is an error that the script can catch.
 */
export class ScriptChannel implements Channel, Disposable {
  readonly timers: Timers;
  readonly session: CallSession | undefined;
  /** Its own, so that each answer's memory is given back as soon as the script has it. */
  readonly memory: Lease;
  /** Whether the call got as far as its upstream. */
  wasSent = false;

  readonly #outer: Channel;
  readonly #beforeSend: Channel["onSend"];
  readonly #cancellation = new AbortController();
  #renewal: Timer | undefined;

  constructor(outer: Channel, tenant: string, beforeSend: Channel["onSend"]) {
    this.timers = outer.timers;
    this.session = outer.session;
    this.memory = new Lease(tenant);
    this.#outer = outer;
    this.#beforeSend = beforeSend;
    this.#renew();
  }

  get signal(): AbortSignal {
    return this.#cancellation.signal;
  }

  get isCancelled(): boolean {
    return this.signal.aborted;
  }

  cancel(reason?: unknown): void {
    this.#cancellation.abort(reason);
  }

  notify(notification: RpcNotification): Promise<void> {
    return this.#outer.notify(notification);
  }

  ask(request: RpcNotification, signal: AbortSignal): Promise<ClientAnswer> {
    return this.#outer.ask(request, signal);
  }

  async onSend(): Promise<void> {
    await this.#beforeSend();
    this.wasSent = !this.signal.aborted;
  }

  /** `run_code` has done both for the whole run. */
  watchClient(): void {}
  keepAlive(): void {}

  [Symbol.dispose](): void {
    this.timers.cancel(this.#renewal);
    this.memory.close();
  }

  #renew(): void {
    this.memory.renew();
    this.#renewal = this.timers.after(RENEW_MS, () => this.#renew());
  }
}
