import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { neonConfig } from "@neondatabase/serverless";
import { afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { compile } from "../../../src/control/compile/compile.ts";
import { tenantSchema } from "../../../src/control/config/schema.ts";
import { commitChange } from "../../../src/control/store/changes.ts";
import { connect, isOutage, isUniqueViolation } from "../../../src/control/store/database.ts";
import { readDocument, replaceDocument } from "../../../src/control/store/documents.ts";
import { publicationSource } from "../../../src/control/store/publication.ts";
import { listRevisions, readDiff } from "../../../src/control/store/revisions.ts";
import { createTenant, readTenant } from "../../../src/control/store/tenants.ts";
import { generateKey } from "../../../src/keys/seal.ts";
import { openEmbedded } from "../../../src/local/database/embedded.ts";
import { migrate } from "../../../src/local/database/migrate.ts";
import { serveNeonEndpoint } from "../../../src/local/database/neon-endpoint.ts";

const send = neonConfig.fetchFunction;
const upstream = { url: "https://calc.example.com/mcp" };
let db;
let tenant;
let scheduler;

beforeAll(async () => {
  const directory = await mkdtemp(join(tmpdir(), "postern-store-"));
  const database = await openEmbedded(join(directory, "postgres"));
  await migrate(database);
  const endpoint = await serveNeonEndpoint(database);
  const SCHEDULER = { getByName: () => scheduler };
  db = connect({ DATABASE_URL: endpoint.connectionString, NEON_FETCH_ENDPOINT: endpoint.url, SCHEDULER });
  return async () => {
    await endpoint.close();
    await database.close();
    await rm(directory, { recursive: true });
  };
});

beforeEach(async () => {
  scheduler = { expectWrite: async () => {} };
  tenant = randomUUID();
  await createTenant(db, generateKey(), tenant);
});

afterEach(() => {
  neonConfig.fetchFunction = send;
});

function write(version, after) {
  const change = {
    tenant,
    actor: { source: "admin", name: "operator" },
    action: "config.put",
    publishes: true,
  };
  const config = tenantSchema.parse(after);
  return commitChange(db, change, replaceDocument(db, { tenant, version, before: {}, after, config }));
}

test("a change is not written unless the Scheduler has been told to expect it", async () => {
  scheduler.expectWrite = () => Promise.reject(new Error("unreachable"));
  await expect(write(1, {})).rejects.toThrow("The Scheduler is unavailable");
  expect(await readTenant(db, tenant)).toMatchObject({ version: 0, publishing: false });
});

/** Loses the next few requests, either on their way there or on their way back. */
function lose(what, times = 1) {
  let left = times;
  neonConfig.fetchFunction = async (url, init) => {
    if (left-- <= 0) return send(url, init);
    if (what === "response") await (await send(url, init)).text();
    throw new Error("connection reset");
  };
}

describe("a change", () => {
  test.each(["request", "response"])("commits exactly once when its %s is lost", async (what) => {
    lose(what);
    expect(await write(1, { leaseSeconds: 600 })).toEqual({ sequence: 1, version: 1 });
    expect(await db`select action from changes where tenant = ${tenant}`).toEqual([{ action: "config.put" }]);
  });

  test("is not mistaken for committed when another writer took its version", async () => {
    await write(1, { leaseSeconds: 600 });
    lose("request");
    await expect(write(1, { leaseSeconds: 900 })).rejects.toSatisfy(isUniqueViolation);
    expect(await readDocument(db, tenant)).toMatchObject({ sequence: 1, document: { leaseSeconds: 600 } });
  });

  test("fails as an outage when the database stays out of reach", async () => {
    lose("request", 2);
    await expect(write(1, {})).rejects.toSatisfy(isOutage);
  });

  test("sends as many statements for a thousand parts as for one, in one request", async () => {
    const batches = [];
    neonConfig.fetchFunction = (url, init) => {
      batches.push(JSON.parse(init.body).queries.length);
      return send(url, init);
    };
    const parts = (count, part) =>
      Object.fromEntries(Array.from({ length: count }, (_, n) => [`n${n}`, part]));
    const server = { grants: [{ to: ["any"], access: "all" }] };

    await write(1, { upstreams: parts(1, upstream), servers: parts(1, server) });
    await write(2, { upstreams: parts(1000, upstream), servers: parts(1000, server) });
    expect(batches).toEqual([batches[0], batches[0]]);
  });
});

describe("recording a publication", () => {
  const owner = (name, server = "math") => ({ server, kind: "resource", name, upstream: "calc" });

  async function publication(version, owners) {
    await write(version, { upstreams: { calc: upstream }, servers: { math: { title: `v${version}` } } });
    const { sequence, input } = await publicationSource(db, tenant).load();
    const { summary } = await compile(input);
    return { sequence, version, revision: version, owners, summary, warnings: [`v${version}`] };
  }

  test("twice, or after a newer one, changes nothing", async () => {
    const source = publicationSource(db, tenant);
    const older = await publication(1, [owner("old:")]);
    const newer = await publication(2, [owner("new:")]);
    for (const each of [older, newer, newer, older]) await source.record(each);

    expect(await readTenant(db, tenant)).toMatchObject({ revision: 2, publishing: false, warnings: ["v2"] });
    expect((await source.load()).input.owners).toEqual([owner("new:")]);
    expect(await db`select number from revisions where tenant = ${tenant}`).toHaveLength(2);
  });

  test("that a restored database has no changes for does not hold up the later ones", async () => {
    const source = publicationSource(db, tenant);
    const published = await publication(1, []);
    await source.record({ ...published, sequence: 9, version: 9, revision: 5 });
    await source.record({ ...published, revision: 6 });

    expect(await readTenant(db, tenant)).toMatchObject({ revision: 6, publishing: false });
    expect(await listRevisions(db, tenant, 10)).toMatchObject([{ revision: 6, version: 1 }]);
  });

  test("that made no revision leaves its change to the history of the next", async () => {
    const source = publicationSource(db, tenant);
    await source.record(await publication(1, []));
    await source.record({ ...(await publication(2, [])), revision: 1 });
    expect(await readTenant(db, tenant)).toMatchObject({ publishing: false, warnings: ["v2"] });
    await source.record({ ...(await publication(3, [])), revision: 2 });

    expect((await listRevisions(db, tenant, 10)).map(({ causes }) => causes.length)).toEqual([2, 1]);
    expect(await readDiff(db, tenant, 2)).toMatchObject([
      { text: 'server math: title changes from "v1" to "v3"' },
    ]);
  });

  test("keeps owners of any name, but not those of a server deleted meanwhile", async () => {
    const source = publicationSource(db, tenant);
    const odd = owner(`memo:\0\ud800${Array.from({ length: 500 }, () => randomUUID())}`);
    await source.record(await publication(1, [odd, owner("memo:", "deleted")]));
    expect((await source.load()).input.owners).toEqual([odd]);
  });
});
