export interface Timer {
  readonly at: number;
  readonly run: () => void;
}

type Execution = Pick<ExecutionContext, "waitUntil">;

/** The requests that begin within `WINDOW_MS` share one timer, which fires `SHARED_MS` after the first. */
const WINDOW_MS = 250;
const SHARED_MS = 2 * WINDOW_MS;

/** What wakes each request of a window. One that has ended leaves its place empty. */
type Sleepers = ((() => void) | undefined)[];

/** The windows whose timers have yet to fire, oldest first. */
const windows: Sleepers[] = [];
let windowEndsAt = 0;

/**
 * The first request of a window sets its timer, and stays alive for it. The timer only resolves promises,
 * since the runtime continues each of those in the request that made it.
 */
function currentWindow(execution: Execution, now: number): Sleepers {
  const latest = windows.at(-1);
  if (latest && now < windowEndsAt) return latest;
  const sleepers: Sleepers = [];
  windows.push(sleepers);
  windowEndsAt = now + WINDOW_MS;
  const fired = new Promise((resolve) => setTimeout(resolve, SHARED_MS)).then(() => {
    // Also earlier windows, in case the runtime ended the request that had their timer.
    for (const wake of windows.splice(0, windows.indexOf(sleepers) + 1).flat()) wake?.();
  });
  execution.waitUntil(fired);
  return sleepers;
}

/**
 * All of one request's timeouts. A timer of the runtime is costly, and a quick request ends before its first
 * timeout. So a request begins on a timer that the isolate shares, and after that has one, for the earliest.
 */
export class Timers {
  #pending: Timer[] = [];
  #firesAt = Number.POSITIVE_INFINITY;
  #handle: ReturnType<typeof setTimeout> | null = null;
  #window: Sleepers | undefined;
  #place = 0;
  /** Set until the shared timer has been joined, which happens only once. */
  #execution: Execution | undefined;

  constructor(execution?: Execution) {
    this.#execution = execution;
  }

  after(ms: number, run: () => void): Timer {
    const now = Date.now();
    const timer = { at: now + ms, run };
    this.#pending.push(timer);
    if (timer.at >= this.#firesAt) return timer;
    if (this.#execution && ms > SHARED_MS) this.#share(this.#execution, now);
    else this.#set(timer.at, now);
    this.#execution = undefined;
    return timer;
  }

  /** Gives what `work` does, unless that takes longer than `ms`. The work itself is not stopped. */
  within<T>(ms: number, work: Promise<T>, late: () => Error): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = this.after(ms, () => reject(late()));
      work.then((value) => {
        this.cancel(timer);
        resolve(value);
      }, reject);
    });
  }

  cancel(timer: Timer | undefined): void {
    if (this.#pending.at(-1) === timer) this.#pending.pop();
    else this.#pending = this.#pending.filter((pending) => pending !== timer);
  }

  cancelAll(): void {
    this.#unset();
    this.#pending = [];
  }

  #share(execution: Execution, now: number): void {
    this.#firesAt = now + SHARED_MS;
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#window = currentWindow(execution, now);
    this.#place = this.#window.push(resolve) - 1;
    void promise.then(() => this.#fire(Date.now()));
  }

  #set(at: number, now: number): void {
    this.#unset();
    this.#firesAt = at;
    this.#handle = setTimeout(() => this.#fire(Math.max(Date.now(), at)), at - now);
  }

  #unset(): void {
    if (this.#handle !== null) clearTimeout(this.#handle);
    if (this.#window) this.#window[this.#place] = undefined;
    this.#handle = null;
    this.#window = undefined;
    this.#firesAt = Number.POSITIVE_INFINITY;
  }

  #fire(now: number): void {
    const due = this.#pending.filter(({ at }) => at <= now);
    this.#pending = this.#pending.filter(({ at }) => at > now);
    this.#unset();
    if (this.#pending.length > 0) this.#set(Math.min(...this.#pending.map(({ at }) => at)), now);
    for (const { run } of due) run();
  }
}
