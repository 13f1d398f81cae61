import { Sweep } from "../../src/control/publish/sweep.ts";
import { TENANT } from "./model.ts";
import { openSqlite } from "./sqlite.ts";

/** Runs the real sweep as the Scheduler does. Each call gets a new instance, as if the object had been reset. */
export class Scheduler {
  #world;
  #sqlite = openSqlite();
  #newSweep;

  constructor(world, { postgres, publisher, sabotage }) {
    this.#world = world;
    const options = {
      sql: this.#sqlite.sql,
      now: () => world.now,
      readOutbox: () => postgres.outbox(TENANT),
      readCopies: async () => true,
      publishers: {
        getByName: () => ({
          announce: (tenant, sequence) => publisher.call("announce", tenant, sequence),
          restoreAlarm: () => publisher.call("restoreAlarm"),
        }),
      },
    };
    this.#newSweep = () => new Sweep(sabotage(options));
  }

  expectWrite() {
    return this.#call((sweep) => sweep.expectWrite(TENANT));
  }

  tick() {
    const at = this.#world.now;
    return this.#call((sweep) => Promise.all([sweep.run(at), sweep.restoreAlarms()]));
  }

  close() {
    this.#sqlite.close();
  }

  /** A remote call to the object. It may fail before or after it takes effect. */
  async #call(method) {
    const world = this.#world;
    await world.travel();
    if (world.strikes("schedulerUnreachable")) throw new Error("The Scheduler is unreachable.");
    await method(this.#newSweep());
    if (world.strikes("schedulerLosesAnswer")) throw new Error("The Scheduler's answer was lost.");
  }
}
