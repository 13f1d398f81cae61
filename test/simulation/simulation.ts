import { SnapshotReader, SnapshotUnavailable } from "../../src/dataplane/snapshots/reader.ts";
import { OUTAGES, someFaults } from "./faults.ts";
import { Host } from "./host.ts";
import { Kv, LOCATIONS } from "./kv.ts";
import { KvAudit } from "./kv-audit.ts";
import { changed, expectedSight, FIRST_MODEL, sightOf, TENANT, tenantOf } from "./model.ts";
import { Postgres } from "./postgres.ts";
import { Scheduler } from "./scheduler.ts";
import { DAY, HOUR, MINUTE, SECOND, World } from "./world.ts";

const EPISODES = 3;

/** Covers the cron, a retry, the latest write, the rewrite after it, propagation and a cached read. */
const SETTLING_TIME = 10 * MINUTE;

const intact = (part) => part;

class Simulation {
  #world;
  #leaseSeconds;
  #kv;
  #audit;
  #postgres;
  #publisher;
  #scheduler;
  #isolates;
  #model = FIRST_MODEL;
  /** What each committed sequence should show, and when it was acknowledged. */
  #history = [];
  #sights = new Map();

  constructor(world, { kv = intact, sweep = intact }) {
    this.#world = world;
    // The shortest lease runs out within an outage. The longest lets days pass in few steps.
    this.#leaseSeconds = world.pick([300, 43_200]);
    this.#kv = new Kv(world);
    this.#audit = new KvAudit(world, this.#kv);
    this.#postgres = new Postgres(world);
    this.#publisher = new Host(world, { kv: kv(this.#audit), source: this.#postgres });
    this.#scheduler = new Scheduler(world, {
      postgres: this.#postgres,
      publisher: this.#publisher,
      sabotage: sweep,
    });
    this.#isolates = LOCATIONS.map((location) => this.#newIsolate(location));
  }

  async run() {
    const world = this.#world;
    try {
      world.after(0, () => this.#write(FIRST_MODEL));
      await this.#episode();
      for (let episode = 1; episode < EPISODES; episode++) {
        await this.#calm();
        await this.#episode();
      }
      await this.#checkOutcome();
    } finally {
      this.#publisher.close();
      this.#scheduler.close();
    }
  }

  /** Minutes of faults, writes and requests. */
  async #episode() {
    const world = this.#world;
    const length = (2 + world.below(9)) * MINUTE;
    world.faults = someFaults(world);

    const burstAt = world.below(length / 2);
    for (let admin = 0; admin < 3; admin++) {
      world.after(burstAt + world.below(2 * SECOND), () => this.#write());
      world.after(world.below(length), () => this.#write());
    }
    world.after(burstAt + world.below(3 * SECOND), () => {
      if (world.random() < 0.6) world.faults[world.pick(OUTAGES)] = 1;
    });
    for (let request = 0; request < 12; request++) {
      world.after(burstAt + world.below(2 * MINUTE), () => this.#anyRequest());
      world.after(world.below(length), () => this.#anyRequest());
    }
    await this.#withCron(length);
  }

  /** It may end just as the last episode's values fall due for collection. */
  async #calm() {
    const world = this.#world;
    world.faults = {};
    await this.#withCron(world.below(3) * MINUTE);
    if (this.#leaseSeconds > 300)
      await world.advance(world.pick([0, DAY - world.below(12 * MINUTE), 2 * DAY]));
  }

  async #withCron(duration) {
    for (let tick = 0; tick < duration; tick += MINUTE) this.#world.after(tick, () => this.#sweep());
    await this.#world.advance(duration);
  }

  /** An admin's change: acknowledged only if its notice, its commit and its announcement are all answered. */
  async #write(model) {
    const world = this.#world;
    const entry = {};
    const commit = () => {
      this.#model = model ?? changed(this.#model, world);
      entry.sight = expectedSight(this.#model);
      this.#history.push(entry);
      return this.#postgres.commit(tenantOf(this.#model, this.#leaseSeconds));
    };
    try {
      await this.#scheduler.expectWrite();
      if (world.strikes("commitLandsLate")) {
        world.after(world.below(90 * SECOND), () => void commit());
        throw new Error("The query timed out.");
      }
      const sequence = await this.#postgres.query(commit);
      if (world.strikes("writerDies")) throw new Error("The Worker died.");
      await this.#publisher.call("announce", TENANT, sequence);
      entry.acknowledgedAt = world.now;
    } catch {
      world.count("writeUnacknowledged");
    }
  }

  #sweep() {
    return this.#scheduler.tick().catch(() => this.#world.count("sweepFailed"));
  }

  #newIsolate(location) {
    const world = this.#world;
    const read = async (_tenant, keys) => {
      const texts = await this.#publisher.call("read", keys);
      world.check(texts.length === keys.length, `A value in use was collected: ${keys[texts.length]}`);
      world.count("fallbackRead");
      return texts;
    };
    const options = { kv: this.#kv.at(location), fallback: { read }, now: () => world.now };
    // The small cache forgets values in the middle of a request.
    return { reader: new SnapshotReader({ ...options, cacheBytes: world.pick([8000, 1e6]) }), newest: 0 };
  }

  async #anyRequest() {
    const world = this.#world;
    const location = world.pick(LOCATIONS);
    if (world.random() < 0.1) this.#isolates[location] = this.#newIsolate(location);
    try {
      await this.#request(this.#isolates[location]);
    } catch (error) {
      if (!(error instanceof SnapshotUnavailable)) throw error;
      world.count(error.code);
    }
  }

  /** Gives the position in the history of the latest change that the request could be showing. */
  async #request(isolate) {
    const world = this.#world;
    const { newest } = isolate;
    const leaseAgo = world.now - this.#leaseSeconds * SECOND;
    const revision = await isolate.reader.current(TENANT);
    world.check((revision?.number ?? 0) >= newest, "An isolate went back to an older revision");
    if (!revision) return -1;
    isolate.newest = Math.max(isolate.newest, revision.number);

    const sight = await sightOf(revision);
    const shown = this.#history.findLastIndex((entry) => entry.sight === sight);
    const sameAsBefore = (this.#sights.get(revision.number) ?? sight) === sight;
    world.check(shown >= 0 && sameAsBefore, "A request saw parts of two revisions");
    this.#sights.set(revision.number, sight);

    const due = this.#history.findLastIndex((entry) => entry.acknowledgedAt <= leaseAgo);
    world.check(shown >= due, "A change was not in force a whole lease after it was acknowledged");
    world.count("served");
    return shown;
  }

  /** An acknowledged change must not need the outbox. One that was only committed does, and must not wait an hour. */
  async #checkOutcome() {
    const world = this.#world;
    world.faults = { outboxUnreadable: 1 };
    await this.#checkServed(this.#history.findLastIndex((entry) => entry.acknowledgedAt));
    world.faults = {};
    await this.#checkServed(this.#history.length - 1);

    const { sequence, publishedSequence, revisions } = this.#postgres;
    const published = [...this.#audit.revisions];
    world.check(publishedSequence === sequence, "The outbox was never cleared");
    world.check(revisions.join() === published.join(), "The history differs from what was published");
    await this.#checkIdle();

    if (this.#leaseSeconds > 300 && published.length > 0) {
      await world.advance(HOUR);
      const endangered = this.#audit.endangeredKeys();
      world.check(endangered.length === 0, `A value in use was left to expire: ${endangered}`);
      await world.advance(DAY + MINUTE);
      const leftOver = this.#audit.unusedKeys();
      world.check(leftOver.length === 0, `Unused values were never collected: ${leftOver}`);
    }
    await world.advance(0);
  }

  /** Now that all is served, Postgres is left alone but for one query at the top of an hour. */
  async #checkIdle() {
    const world = this.#world;
    await this.#withCron(3 * MINUTE);
    const { queries } = this.#postgres;
    const lastTickAt = world.now - MINUTE;
    await this.#withCron(10 * MINUTE);
    const hoursBegun = Math.floor((world.now - MINUTE) / HOUR) - Math.floor(lastTickAt / HOUR);
    world.check(this.#postgres.queries - queries === hoursBegun, "An idle gateway kept Postgres awake");
  }

  async #checkServed(change) {
    const world = this.#world;
    if (change < 0) return;
    await this.#withCron(SETTLING_TIME);
    for (const isolate of [...this.#isolates, this.#newIsolate(world.pick(LOCATIONS))]) {
      world.after(0, async () =>
        world.check((await this.#request(isolate)) >= change, "A change is never served"),
      );
    }
    await world.advance(MINUTE);
  }
}

/** Runs one seed and gives its tally. `sabotage` may wrap the `kv` that the Publisher writes to, or the options of the `sweep`. */
export async function simulate(seed, sabotage = {}) {
  const world = new World(seed);
  const { error } = console;
  console.error = () => world.count("failureLogged");
  try {
    await new Simulation(world, sabotage).run();
    return world.tally;
  } catch (cause) {
    throw new Error(`Seed ${seed}: ${cause.message}. Repeat it with: npm run simulate -- --seed ${seed}`, {
      cause,
    });
  } finally {
    console.error = error;
  }
}

/** Runs `count` seeds in a row, and adds up their tallies. */
export async function simulateMany(count, { from = 1, sabotage, onPassed } = {}) {
  const totals = {};
  for (let seed = from; seed < from + count; seed++) {
    for (const [name, times] of Object.entries(await simulate(seed, sabotage))) {
      totals[name] = (totals[name] ?? 0) + times;
    }
    onPassed?.(seed);
  }
  return totals;
}
