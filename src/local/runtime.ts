import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { convertV4MiniflareOptions, Miniflare, type MiniflareOptions } from "miniflare";
import type { BuiltWorker, BuiltWorkers } from "./build.ts";
import { LOOPBACK } from "./loopback.ts";

export interface RuntimeSettings extends BuiltWorkers {
  /** Where KV and Durable Objects are kept. */
  stateDirectory: string;
  inspect?: boolean;
  onLog(line: string): void;
}

interface EdgeWorker {
  /** workerd calls a handler that is not in a class only with exactly one argument. */
  endStreams(unused: null): Promise<void>;
}

/** The Workers on one workerd process. */
export class Runtime {
  readonly miniflare: Miniflare;
  readonly #settings: RuntimeSettings;
  #workerd: ChildProcess | undefined;

  /** Without a port, the Workers are reached only through `miniflare` until `listen` is called. */
  constructor(settings: RuntimeSettings, port?: number) {
    this.#settings = settings;
    subscribe("child_process", this.#noticeChild);
    this.miniflare = new Miniflare(this.#options(port));
  }

  /** Restarts workerd with the edge Worker on this port. */
  async listen(port: number): Promise<void> {
    await this.miniflare.setOptions(this.#options(port));
  }

  /** Fires the control Worker's cron triggers, which Miniflare never does by itself. */
  async tick(scheduledTime = new Date()): Promise<void> {
    const { name, cronTriggers = [] } = this.#settings.control;
    const control = await this.miniflare.getWorker(name);
    for (const cron of cronTriggers) {
      const { outcome } = await control.scheduled({ cron, scheduledTime });
      if (outcome !== "ok") throw new Error(`The cron trigger "${cron}" ended with: ${outcome}`);
    }
  }

  /** Refuses new connections and gives requests in flight this long to finish. */
  async stop(drainMs: number): Promise<void> {
    unsubscribe("child_process", this.#noticeChild);
    const workerd = this.#workerd;
    if (drainMs > 0) await this.#endStreams(drainMs);
    if (drainMs === 0 || !workerd?.kill("SIGTERM")) return await this.miniflare.dispose();

    const deadline = setTimeout(() => workerd.kill("SIGKILL"), drainMs);
    // Disposing within the exit event keeps Miniflare from taking the exit for a crash and restarting workerd.
    await new Promise((resolve) => workerd.once("exit", () => resolve(this.miniflare.dispose())));
    clearTimeout(deadline);
  }

  /** Open streams would hold up the drain to its deadline. A runtime too broken to end them is stopped anyway. */
  async #endStreams(patienceMs: number): Promise<void> {
    const ended = this.miniflare
      .getWorker(this.#settings.edge.name)
      .then((edge) => (edge as unknown as EdgeWorker).endStreams(null))
      .catch(() => {});
    await Promise.race([ended, once(AbortSignal.timeout(patienceMs), "abort")]);
  }

  /** workerd drains on SIGTERM, but Miniflare only ever sends it SIGKILL and does not hand out the process. */
  readonly #noticeChild = (message: unknown): void => {
    const { process: child } = message as { process: ChildProcess };
    child.once("spawn", () => {
      if (child.spawnfile.endsWith("workerd")) this.#workerd = child;
    });
  };

  #options(port: number | undefined): MiniflareOptions {
    const { edge, control, sandbox, stateDirectory, inspect, onLog } = this.#settings;
    // A direct socket skips Miniflare's entry Worker, which would cost more than the gateway itself.
    const unsafeDirectSockets = port === undefined ? [] : [{ host: LOOPBACK, port }];
    return convertV4MiniflareOptions({
      host: LOOPBACK,
      port: 0,
      cf: false,
      inspectorPort: inspect ? 0 : undefined,
      resourcePersistencePath: stateDirectory,
      handleStructuredLogs: ({ message }) => onLog(message),
      workers: [{ ...edge, unsafeDirectSockets }, withoutBatchDelay(control), sandbox],
    });
  }
}

/**
 * Local queues live in memory, so a message that waits for its batch to fill is lost with the process.
 * Batches still form under load, since a queue delivers one at a time.
 */
function withoutBatchDelay(worker: BuiltWorker): BuiltWorker {
  const consumers = Object.entries(worker.queueConsumers ?? {});
  const queueConsumers = consumers.map(([queue, consumer]) => [queue, { ...consumer, maxBatchTimeout: 0 }]);
  return { ...worker, queueConsumers: Object.fromEntries(queueConsumers) };
}
