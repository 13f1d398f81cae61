import { cp, mkdtemp, readFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, expect, inject, test, vi } from "vitest";
import { newDataDir } from "../support/data-dir.ts";
import { openConfig, startUpstream, textResult } from "../support/harness.ts";
import { checkOutRelease, hasRelease } from "../support/release.ts";
import { OLDER, openSession } from "../support/sessions.ts";
import { startPrivateStack } from "../support/stack.ts";
import { callerAt, tenantAt } from "../support/tenant.ts";

/* The release itself writes the data folder, at the start of each run, so nothing in it ages. */

const withRelease = test.runIf(hasRelease());

let upstream;
let released;

beforeAll(async () => {
  upstream = await startUpstream(OLDER, (server) => server.registerTool("hi", {}, () => textResult("hello")));
  const release = checkOutRelease();
  const workers = await (await release.load("src/local/build.ts")).buildWorkers();
  const dataDir = await newDataDir(inject("scratch"));
  const stack = await (await release.load("src/local/stack.ts")).startStack({ port: 0, dataDir, workers });
  try {
    released = { ...(await use(tenantAt(stack, "acme"))), workers, dataDir, adminToken: stack.adminToken };
  } finally {
    await stack.stop(2000);
  }
});

async function use(tenant) {
  const document = openConfig({ greeter: upstream }, { mode: "stateful", policies: [{ use: "audit" }] });
  document.upstreams.greeter.auth = { type: "bearer", secret: "key" };
  await tenant.must("PUT", "/secrets/key", { value: "the-secret" });
  await tenant.configure(document);
  const [alice, admin] = [await tenant.token(), await tenant.token({ subject: "ci", admin: "read" })];
  const bob = await tenant.must("POST", "/tokens", { subject: "bob" });
  const { revision } = await tenant.change("DELETE", `/tokens/${bob.id}`);

  const session = await openSession(callerAt(tenant.endpoint("main"), alice));
  expect((await session.call("hi")).result).toMatchObject(textResult("hello"));
  await vi.waitFor(async () => expect(await auditedCalls(tenant)).toBe(1), {
    timeout: 30_000,
    interval: 100,
  });
  const tokens = (await tenant.must("GET", "/tokens")).items;
  return {
    document,
    revision,
    alice,
    admin,
    bob: bob.token,
    tokens,
    sessionId: session.id,
    sent: sentUpstream(),
  };
}

/** The credential and the upstream's own session of the last call. */
function sentUpstream() {
  const { headers } = upstream.requests.findLast(({ method }) => method === "tools/call");
  return [headers.authorization, headers["mcp-session-id"]];
}

const auditedCalls = async (tenant) => (await tenant.must("GET", "/audit?kind=call")).items.length;

/** Today's launcher on a copy of the release's data folder. */
async function openCopy(options = {}) {
  const dataDir = await mkdtemp(join(inject("scratch"), "upgraded-"));
  await cp(released.dataDir, dataDir, { recursive: true });
  const stack = await startPrivateStack({ dataDir, ...options });
  const tenant = tenantAt(stack, "acme");
  const endpoint = tenant.endpoint("main");
  const inSession = { era: OLDER, headers: { "Mcp-Session-Id": released.sessionId } };
  let calls = 1;

  /** The release's token, session, secret and revocation all hold, and a call is audited. */
  async function expectServed() {
    upstream.reset();
    const answer = await callerAt(endpoint, released.alice).call("hi", {}, inSession);
    expect(answer.result).toMatchObject(textResult("hello"));
    expect(answer.revision).toBeGreaterThanOrEqual(Math.max(released.revision, tenant.revision));
    expect(sentUpstream()).toEqual(["Bearer the-secret", released.sent[1]]);
    expect((await callerAt(endpoint, released.bob).send("tools/list")).status).toBe(401);
    await expect.poll(() => auditedCalls(tenant)).toBe(++calls);
  }

  async function publish(title) {
    const document = structuredClone(released.document);
    document.servers.main.title = title;
    const before = Math.max(released.revision, tenant.revision);
    expect((await tenant.configure(document)).revision).toBeGreaterThan(before);
  }
  return { stack, tenant, expectServed, publish };
}

withRelease("a data folder of the release opens whole, before and after a new publication", async () => {
  const { stack, tenant, expectServed, publish } = await openCopy();
  await expectServed();
  expect(stack.adminToken).toBe(released.adminToken);
  const asAdmin = tenantAt({ url: stack.url, adminToken: released.admin }, "acme");
  expect(await asAdmin.must("GET", "/config")).toEqual(released.document);
  expect((await asAdmin.must("GET", "/tokens")).items).toMatchObject(released.tokens);

  await publish("Upgraded");
  await expectServed();
  await tenant.change("POST", `/revisions/${released.revision}/rollback`);
  expect(await tenant.must("GET", "/config")).toEqual(released.document);
});

withRelease("the gateway serves and publishes between the steps of a deploy", async () => {
  const current = JSON.parse(await readFile(join(inject("scratch"), "workers.json"), "utf8"));
  // The launcher migrates, so this is the release's Workers on today's schema.
  const { stack, expectServed, publish } = await openCopy({ workers: { ...current, ...released.workers } });
  await publish("Migrated");
  await expectServed();

  await stack.restart({ workers: { ...current, edge: released.workers.edge } });
  await publish("With today's control Worker");
  await expectServed();
});
