import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { neonConfig } from "@neondatabase/serverless";
import { afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { insertCalls } from "../../../src/control/audit/kinds/calls.ts";
import { AuditRelay } from "../../../src/control/audit/relay.ts";
import { connect } from "../../../src/control/store/database.ts";
import { createTenant } from "../../../src/control/store/tenants.ts";
import { generateKey } from "../../../src/keys/seal.ts";
import { openEmbedded } from "../../../src/local/database/embedded.ts";
import { migrate } from "../../../src/local/database/migrate.ts";
import { serveNeonEndpoint } from "../../../src/local/database/neon-endpoint.ts";
import { recordOf, startAuditCollector } from "../../support/audit.ts";

/* Hours pass in these tests, so the clock and the object's storage are doubles. Postgres and the collector are real. */

vi.mock("cloudflare:workers", () => ({
  DurableObject: class {
    constructor(ctx, env) {
      Object.assign(this, { ctx, env });
    }
  },
}));

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const send = neonConfig.fetchFunction;
let env;
let db;
let tenant;
let start;
/** The minutes since `start` in which Postgres was asked anything. */
let touches;

beforeAll(async () => {
  const directory = await mkdtemp(join(tmpdir(), "postern-relay-"));
  const database = await openEmbedded(join(directory, "postgres"));
  await migrate(database);
  const endpoint = await serveNeonEndpoint(database);
  env = { DATABASE_URL: endpoint.connectionString, NEON_FETCH_ENDPOINT: endpoint.url, POSTERN_LOCAL: "true" };
  db = connect(env);
  return async () => {
    await endpoint.close();
    await database.close();
    await rm(directory, { recursive: true });
  };
});

beforeEach(async () => {
  tenant = randomUUID();
  await createTenant(db, generateKey(), tenant);
  await db`update tenants set created_at = now() - interval '1 day' where name = ${tenant}`;
  start = Math.ceil(Date.now() / HOUR) * HOUR;
  vi.setSystemTime(start);
  vi.spyOn(console, "error").mockReturnValue();
  touches = new Set();
  neonConfig.fetchFunction = (...request) => {
    touches.add(Math.floor((Date.now() - start) / MINUTE));
    return send(...request);
  };
});

afterEach(() => {
  neonConfig.fetchFunction = send;
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** Every call and alarm meets a new instance, as after an eviction. */
function newRelay() {
  const stored = new Map();
  let alarm = null;
  const kv = {
    get: (key) => structuredClone(stored.get(key)),
    put: (key, value) => void stored.set(key, structuredClone(value)),
    delete: (key) => stored.delete(key),
    list: ({ prefix, limit }) =>
      [...stored.keys()]
        .filter((key) => key.startsWith(prefix))
        .sort()
        .slice(0, limit)
        .map((key) => [key, kv.get(key)]),
  };
  const setAlarm = (time) => {
    alarm = time;
  };
  const storage = { kv, getAlarm: () => alarm, setAlarm, deleteAll: () => stored.clear() };
  const object = () => new AuditRelay({ storage }, env);
  async function pass(milliseconds) {
    const until = Date.now() + milliseconds;
    while (alarm !== null && alarm <= until) {
      vi.setSystemTime(alarm);
      alarm = null;
      await object().alarm();
    }
    vi.setSystemTime(until);
  }
  return { object, pass, stored };
}

function refusal(changes = {}) {
  const refused = { endpoint: "mcp", status: 401, verified: false, reason: "No", ip: "192.0.2.1" };
  return { kind: "refusal", id: randomUUID(), at: Date.now(), ...refused, ...changes };
}

async function startExport(relay) {
  const collector = await startAuditCollector();
  await db`insert into audit_exports values (${tenant}, ${JSON.stringify({ url: collector.url })})`;
  await relay.object().reloadExport(tenant, true);
  return collector;
}

test("a scan reaches the collector at once, and Postgres on the hour", async () => {
  const relay = newRelay();
  const collector = await startExport(relay);
  for (let scan = 1; scan <= 12; scan++) {
    await relay.object().keepRefusals(tenant, [refusal()]);
    await relay.pass(10 * MINUTE);
    expect(collector.records).toHaveLength(scan);
  }
  await relay.pass(24 * HOUR);
  expect([...touches]).toEqual([0, 60, 120]);
  expect(collector.records).toHaveLength(12);
  expect(await db`select from audited_refusals where tenant = ${tenant}`).toHaveLength(12);
});

test("an hour holds 50 refusals of a network and 200 of all strangers, and says how many it left out", async () => {
  const relay = newRelay();
  const oneNetwork = Array.from({ length: 70 }, (_, host) => refusal({ ip: `2001:db8::${host}` }));
  const many = Array.from({ length: 250 }, (_, host) => refusal({ ip: `192.0.2.${host}` }));
  const verified = refusal({ verified: true, subject: "alice" });
  await relay.object().keepRefusals(tenant, [...oneNetwork, ...many, refusal({ omitted: 1000 }), verified]);
  await relay.pass(HOUR);

  const rows = await db`select * from audited_refusals where tenant = ${tenant}`;
  expect(rows.filter(({ ip_json }) => ip_json?.includes(":"))).toHaveLength(50);
  expect(rows.filter(({ verified, omitted }) => !verified && !omitted)).toHaveLength(200);
  expect(rows.filter(({ omitted }) => omitted)).toMatchObject([{ omitted: "1120" }]);
  expect(rows.filter(({ verified }) => verified)).toHaveLength(1);
  expect(relay.stored.size).toBe(0);
});

test("a collector that is down for hours is tried every five minutes, and Postgres asked once an hour", async () => {
  const relay = newRelay();
  const collector = await startExport(relay);
  collector.answer = () => 503;
  const records = [recordOf({ name: tenant }), recordOf({ name: tenant }, { at: start - HOUR })];
  for (const record of records) {
    await insertCalls(db, [record]);
    await relay.object().wakeExport(tenant);
    await relay.pass(1000);
  }
  await relay.pass(3.5 * HOUR);
  expect([...touches]).toEqual([0, 60, 120, 180]);
  expect(collector.requests.length).toBeGreaterThan(40);
  expect(collector.requests.length).toBeLessThan(60);

  collector.answer = () => 200;
  await relay.pass(5 * MINUTE);
  expect(collector.records.map(({ id }) => id).sort()).toEqual(records.map(({ id }) => id).sort());
  expect(relay.object().exportProgress().error).toBeUndefined();
});

test("an object that was not told of its tenant's deletion empties itself within the hour", async () => {
  const relay = newRelay();
  (await startExport(relay)).answer = () => 503;
  await relay.object().keepRefusals(tenant, [refusal()]);
  await relay.pass(MINUTE);
  await db`delete from tenants where name = ${tenant}`;
  await relay.pass(HOUR);
  expect(relay.stored.size).toBe(0);
});
