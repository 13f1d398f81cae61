import { LRUCache } from "lru-cache";
import { PosternError } from "./errors.ts";
import { MiB } from "./limits.ts";

/*
 * An isolate has 128 MB for all its requests, of every tenant, and is killed when it uses more. So its caches
 * and its messages in flight draw on one budget. Caches give way to messages, down to a floor.
 */

/** The rest of the 128 MB is for the code, and for garbage that has yet to be collected. */
const BUDGET = 88 * MiB;
const CACHES = { most: 48 * MiB, floor: 8 * MiB };
/** Kept for tenants that hold less than `LIGHT_USE`, so that one tenant's flood refuses nobody else. */
const SHARED_RESERVE = 8 * MiB;
const LIGHT_USE = 2 * MiB;
/** A request that holds less than this may use half of that reserve, even if the flood is its own tenant's. */
const SMALL_LEASE = MiB / 4;

/** The most that one request can hold. */
export const LARGEST_LEASE = BUDGET - CACHES.floor - SHARED_RESERVE;

/** The runtime may drop a request without running its `finally`, so a lease that is not renewed lapses. */
const LEASE_MS = 10_000;
/** How long work that does not fit waits for room. An answer waits longer, since it cannot be asked for again. */
export const PATIENCE_MS = { request: 2000, answer: 10_000 };
const POLL_MS = 20;

/** How much more a message that is still arriving may turn out to need: to be held, or to be parsed too. */
export const HEADROOM = { held: 24 * MiB, parsed: 64 * MiB };
/** How long one slow peer can keep the headroom to itself. */
const TURN_MS = 5000;

/** The key, the list links and the object header of one cache entry. */
const ENTRY_OVERHEAD = 200;

/** A store that gives up its entries, one by one, when messages need the room. */
interface Evictable {
  readonly calculatedSize: number;
  pop(): unknown;
}

const caches: Evictable[] = [];
/** The leases that hold anything, in no order. */
const leases: Lease[] = [];
/** An entry is made only once a tenant's caller is authorized, so there is a tiny one for each real tenant. */
const leasedByTenant = new Map<string, { bytes: number }>();
let leased = 0;
/** The one lease that may grow into the headroom. */
let turn: { lease: Lease; endsAt: number } | undefined;

/** Puts a store on the budget. Call `trimCaches` whenever it has grown. */
export function addToBudget(store: Evictable): void {
  caches.push(store);
}

/** Evicts from the largest cache until the caches fit beside the messages in flight. */
export function trimCaches(): void {
  const room = Math.min(CACHES.most, BUDGET - leased);
  while (caches.reduce((sum, cache) => sum + cache.calculatedSize, 0) > room) {
    caches.reduce((a, b) => (a.calculatedSize >= b.calculatedSize ? a : b)).pop();
  }
}

/** An estimate that covers the value parsed from a snapshot's `json` and the indexes built over it. */
export function parsedBytes(json: string): number {
  return 3 * json.length;
}

/**
 * A least-recently-used cache on the isolate's budget; declare it at module level. It is for settled values
 * only, since a promise that one request made hangs in another if the first is cancelled.
 */
export class Cache<Value extends object> {
  readonly #entries: LRUCache<string, Value>;

  /** `mostBytes` keeps one kind of entry from pushing out all the others. `onDrop` hears of each that goes. */
  constructor(mostBytes: number = CACHES.most, onDrop?: () => void) {
    this.#entries = new LRUCache({ maxSize: mostBytes, dispose: onDrop });
    addToBudget(this.#entries);
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key);
  }

  /** `bytes` is roughly the memory that the value keeps alive. */
  set(key: string, value: Value, bytes: number): Value {
    this.#entries.set(key, value, { size: Math.ceil(bytes) + key.length + ENTRY_OVERHEAD });
    trimCaches();
    return value;
  }

  delete(key: string): void {
    this.#entries.delete(key);
  }

  clear(): void {
    if (this.#entries.size > 0) this.#entries.clear();
  }
}

/** The isolate has no room for a message: just now, or (`isPermanent`) even if it had nothing else to do. */
export class OutOfMemory extends PosternError {
  readonly code = "out-of-memory";
  readonly isPermanent: boolean;

  constructor(isPermanent: boolean) {
    super(
      isPermanent
        ? `The message would take more memory than the limit of ${LARGEST_LEASE / MiB} MiB`
        : "The gateway has no memory for this message just now",
    );
    this.isPermanent = isPermanent;
  }
}

/** What one request holds of the budget. Its owner renews it every few seconds, and closes it at the end. */
export class Lease {
  /** Set to `PATIENCE_MS.answer` once the upstream has been called. */
  patienceMs: number = PATIENCE_MS.request;
  headroom: number = HEADROOM.held;
  /** Ends any wait for room. */
  signal: AbortSignal | undefined;

  readonly #tenant: string;
  #ofTenant: { bytes: number } | undefined;
  /** Its place in `leases`, while it holds anything. */
  #index = -1;
  #bytes = 0;
  #lapsesAt = 0;
  #isClosed = false;

  constructor(tenant: string) {
    this.#tenant = tenant;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Adds to the lease, if there is room now. */
  tryTake(bytes: number): boolean {
    if (this.#isClosed) return false;
    if (!this.#fits(bytes)) {
      for (const lease of leases.filter((other) => other.#lapsesAt < Date.now())) lease.release();
      if (!this.#fits(bytes)) return false;
    }
    this.add(bytes);
    return true;
  }

  /** Throws `OutOfMemory` unless there is room now. */
  takeNow(bytes: number): void {
    if (!this.tryTake(bytes)) throw new OutOfMemory(this.#bytes + bytes > LARGEST_LEASE);
  }

  /** Waits for room, or throws `OutOfMemory`. It gives no promise if there is room now. */
  take(bytes: number): Promise<void> | undefined {
    return this.tryTake(bytes) ? undefined : this.#wait(bytes, () => this.tryTake(bytes));
  }

  /**
   * `take` for a part of a message that will need more. Such messages could fill the budget between them, and
   * each wait for the others to finish. So all but one leave `headroom` free, and that one can finish in it.
   */
  grow(bytes: number): void | Promise<void> {
    if (!this.#tryGrow(bytes)) return this.#wait(bytes, () => this.#tryGrow(bytes));
  }

  /** The message that was growing has all that it needs. */
  settle(): void {
    if (turn?.lease === this) turn = undefined;
  }

  /** Counts memory that is in use already, whether it fits or not. */
  add(bytes: number): void {
    if (this.#isClosed) return;
    if (this.#bytes === 0) this.renew();
    this.#count(bytes);
    if (leased > BUDGET - CACHES.most) trimCaches();
  }

  /** Takes over all that another lease holds. */
  absorb(other: Lease): void {
    const bytes = other.#bytes;
    other.release();
    this.add(bytes);
  }

  renew(): void {
    this.#lapsesAt = Date.now() + LEASE_MS;
  }

  /** Gives back this much, or else everything. */
  release(bytes: number = this.#bytes): void {
    this.#count(-Math.min(bytes, this.#bytes));
    if (this.#bytes === 0) this.settle();
  }

  /** Gives back everything, and refuses more to work that outlives the request. */
  close(): void {
    this.release();
    this.#isClosed = true;
  }

  /** It polls, since a promise of the request that frees the room cannot wake this one. */
  async #wait(bytes: number, attempt: () => boolean): Promise<void> {
    if (this.#bytes + bytes > LARGEST_LEASE) throw new OutOfMemory(true);
    const givesUpAt = Date.now() + this.patienceMs;
    do {
      if (Date.now() >= givesUpAt || this.#isClosed || this.signal?.aborted) throw new OutOfMemory(false);
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    } while (!attempt());
  }

  #tryGrow(bytes: number): boolean {
    if (this.#isLight(bytes) || this.#bytes + bytes <= SMALL_LEASE) return this.tryTake(bytes);
    if (leased + bytes + this.headroom <= LARGEST_LEASE) return this.tryTake(bytes);
    const hasTurn = turn !== undefined && Date.now() < turn.endsAt;
    if ((hasTurn && turn?.lease !== this) || !this.tryTake(bytes)) return false;
    if (!hasTurn) turn = { lease: this, endsAt: Date.now() + TURN_MS };
    return true;
  }

  #isLight(bytes: number): boolean {
    return (leasedByTenant.get(this.#tenant)?.bytes ?? 0) + bytes <= LIGHT_USE;
  }

  #fits(bytes: number): boolean {
    const over = leased + bytes - LARGEST_LEASE;
    if (over <= 0) return true;
    if (over <= SHARED_RESERVE / 2 && this.#bytes + bytes <= SMALL_LEASE) return true;
    return over <= SHARED_RESERVE && this.#isLight(bytes);
  }

  #count(bytes: number): void {
    if (bytes === 0) return;
    if (this.#bytes === 0) this.#index = leases.push(this) - 1;
    this.#ofTenant ??= tallyOf(this.#tenant);
    this.#ofTenant.bytes += bytes;
    this.#bytes += bytes;
    leased += bytes;
    if (this.#bytes > 0) return;
    const last = leases.pop() as Lease;
    if (last === this) return;
    last.#index = this.#index;
    leases[this.#index] = last;
  }
}

function tallyOf(tenant: string): { bytes: number } {
  const tally = leasedByTenant.get(tenant) ?? { bytes: 0 };
  leasedByTenant.set(tenant, tally);
  return tally;
}

/** A lease for work that no request waits on, such as a subscription. It renews itself while it holds anything. */
export class BackgroundLease extends Lease {
  #timer: ReturnType<typeof setTimeout> | null = null;

  /** Without a tenant, it counts as one with all other such work. */
  constructor(tenant = "") {
    super(tenant);
  }

  override renew(): void {
    super.renew();
    this.#timer ??= setTimeout(() => {
      this.#timer = null;
      this.renew();
    }, LEASE_MS / 2);
  }

  override release(bytes?: number): void {
    super.release(bytes);
    if (this.bytes > 0 || this.#timer === null) return;
    clearTimeout(this.#timer);
    this.#timer = null;
  }
}
