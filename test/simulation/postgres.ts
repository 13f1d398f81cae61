import { createHash } from "node:crypto";
import { tenantSchema } from "../../src/control/config/schema.ts";

const KEYS = { token: {}, identity: { publicKey: {}, privateKey: "sealed" }, state: "sealed" };
const PROFILE = { protocol: "2026-07-28", handshake: false, capabilities: { tools: {} } };

/** Makes what the compiler reads from a document, each upstream's tool definitions, and revoked token ids. */
function stateOf({ document, tools, revoked = [] }) {
  const definitions = new Map();
  const entryOf = (tool) => {
    const text = JSON.stringify(tool);
    const hash = createHash("sha256").update(text).digest("hex");
    definitions.set(hash, text);
    return { kind: "tool", name: tool.name, hash, bytes: Buffer.byteLength(text), state: "active" };
  };
  const catalogs = new Map(
    Object.entries(tools).map(([upstream, list]) => [
      upstream,
      { profile: PROFILE, entries: list.map(entryOf) },
    ]),
  );
  const input = {
    config: tenantSchema.parse(document),
    catalogs,
    awaited: [],
    keys: KEYS,
    secrets: new Map(),
    revoked,
  };
  return { input, definitions };
}

/** One tenant in Postgres, as a `PublicationSource` that can fail before or after a query takes effect. */
export class Postgres {
  sequence = 0;
  publishedSequence = 0;
  /** Each recorded revision, in the order of arrival. */
  revisions = [];
  /** How many queries have been sent. */
  queries = 0;
  #world;
  #tenant;
  #state;
  #owners = [];

  constructor(world) {
    this.#world = world;
  }

  commit(tenant) {
    this.#tenant = tenant;
    this.#state = undefined;
    return ++this.sequence;
  }

  load() {
    return this.query(() => ({
      sequence: this.sequence,
      version: this.sequence,
      revision: this.revisions.at(-1) ?? 0,
      input: { ...this.#current().input, owners: this.#owners },
    }));
  }

  definitions(hashes) {
    return this.query(() => {
      const { definitions } = this.#current();
      return new Map(
        hashes.filter((hash) => definitions.has(hash)).map((hash) => [hash, definitions.get(hash)]),
      );
    });
  }

  record({ sequence, revision, owners }) {
    return this.query(() => {
      if (this.#world.strikes("recordFails")) throw new Error("deadlock detected");
      if (sequence < this.publishedSequence) return;
      this.publishedSequence = sequence;
      this.#owners = owners;
      if (!this.revisions.includes(revision)) this.revisions.push(revision);
    });
  }

  outbox(name) {
    return this.query(() => {
      if (this.#world.strikes("outboxUnreadable")) throw new Error("canceling statement due to timeout");
      const { sequence, publishedSequence } = this;
      return sequence > 0 ? [{ name, sequence, unpublished: sequence > publishedSequence }] : [];
    });
  }

  async query(effect) {
    const world = this.#world;
    this.queries++;
    await world.travel();
    if (world.strikes("postgresDown")) throw new Error("Postgres is down.");
    const result = effect();
    await world.travel();
    if (world.strikes("postgresLosesAnswer")) throw new Error("Postgres's answer was lost.");
    return result;
  }

  #current() {
    this.#state ??= stateOf(this.#tenant);
    return this.#state;
  }
}
