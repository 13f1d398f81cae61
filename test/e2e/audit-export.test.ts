import { parse } from "csv-parse/sync";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { insertCalls } from "../../src/control/audit/kinds/calls.ts";
import { adminShell } from "../support/admin.ts";
import { auditEntries, enqueue, recordOf, startAuditCollector } from "../support/audit.ts";
import { examined } from "../support/doctor.ts";
import { callerAt, openConfig, startPrivateStack, tenantAt } from "../support/harness.ts";
import { startPolicyUpstream } from "../support/policy-upstream.ts";

const shared = {};
beforeAll(async () => {
  shared.stack = await startPrivateStack();
});

const newTenant = () => tenantAt(shared.stack, `t-${crypto.randomUUID()}`);

/** A tenant with an export. It waits for publication only if there is a `config` to serve. */
async function exporting(config = undefined) {
  const collector = await startAuditCollector();
  const tenant = newTenant();
  await tenant.must("PUT", "/secrets/siem-key", { value: "Bearer one" });
  const audit = { url: collector.url, headers: { Authorization: { secret: "siem-key" } } };
  await tenant.must("PUT", `/config?wait=${config !== undefined}`, { ...config, export: { audit } });
  await expect.poll(() => collector.records).toMatchObject([{ kind: "change", action: "config.put" }]);
  await caughtUp(tenant);
  return { collector, tenant };
}

const statusOf = async (tenant) => (await tenant.must("GET", "")).auditExport;
const caughtUp = (tenant) => expect.poll(() => statusOf(tenant)).toMatchObject({ waiting: 0, error: null });
const shellOf = ({ name }) =>
  adminShell({
    POSTERN_URL: shared.stack.url,
    POSTERN_ADMIN_TOKEN: shared.stack.adminToken,
    POSTERN_TENANT: name,
  });

test("every kind of record reaches the collector once, as the API lists it", async () => {
  const calc = await startPolicyUpstream("2026-07-28");
  const { collector, tenant } = await exporting(openConfig({ calc }, { policies: [{ use: "audit" }] }));
  await (await tenant.caller("main")).call("sum", { a: 1, b: 2 });
  await callerAt(tenant.endpoint("main"), "guess").send("tools/list");
  const signIn = { kind: "sign-in", step: "token", outcome: "ok", subject: "alice" };
  await enqueue(shared.stack, [{ ...signIn, id: crypto.randomUUID(), at: Date.now(), tenant: tenant.name }]);

  await expect.poll(() => collector.records).toHaveLength(5);
  const listed = await Promise.all(
    ["change", "call", "sign-in", "refusal"].map((kind) => auditEntries(tenant, { kind })),
  );
  for (const [newest] of listed) expect(collector.records).toContainEqual({ tenant: tenant.name, ...newest });
  await caughtUp(tenant);
  expect(collector.records).toHaveLength(5);
  expect(collector.requests[0].headers).toMatchObject({
    authorization: "Bearer one",
    "content-type": "application/x-ndjson",
  });
});

test("a collector that was down gets everything in bounded batches, however old, and its lag is shown", async () => {
  const { collector, tenant } = await exporting();
  collector.answer = () => 503;
  const expired = recordOf(tenant, { at: Date.now() - 40 * 86_400_000 });
  const large = Array.from({ length: 10 }, () => recordOf(tenant, { arguments: `"${"x".repeat(100_000)}"` }));
  const small = Array.from({ length: 510 }, () => recordOf(tenant));
  await enqueue(shared.stack, [expired, ...small]);
  await Promise.all(large.map((record) => enqueue(shared.stack, [record])));

  const error = "The collector answered HTTP 503";
  await expect.poll(() => statusOf(tenant)).toMatchObject({ waiting: 521, error });
  await shared.stack.tickAnHourLater();
  expect(await (await shellOf(tenant)).ok(["status"])).toMatch(
    /Audit export: 521 records waiting, the oldest for \d+ s\. The collector answered HTTP 503\./,
  );

  const { checks } = await examined({
    origin: shared.stack.url,
    token: shared.stack.adminToken,
    tenant: tenant.name,
  });
  expect(checks["audit export"]).toMatchObject({ state: "fault", detail: expect.stringContaining(error) });

  collector.answer = () => 200;
  await tenant.must("PUT", "/secrets/siem-key", { value: "Bearer two" });
  await caughtUp(tenant);
  const calls = collector.records.filter(({ kind }) => kind === "call");
  expect(calls.map(({ id }) => id).sort()).toEqual([expired, ...small, ...large].map(({ id }) => id).sort());
  expect(collector.requests.at(-1).headers.authorization).toBe("Bearer two");
  expect(Math.max(...collector.requests.map(({ records }) => records.length))).toBeLessThanOrEqual(500);
  expect(Math.max(...collector.requests.map(({ body }) => body.length))).toBeLessThan(700_000);
});

test("strangers' refusals reach the collector while Postgres is down", async () => {
  const { collector, tenant } = await exporting({});
  // The export asks Postgres once more after its last batch, so the first refusal shows that it has finished.
  await callerAt(tenant.endpoint("main"), "guess").send("tools/list");
  await expect.poll(() => collector.records).toHaveLength(2);
  await shared.stack.stopDatabase();
  onTestFinished(() => shared.stack.startDatabase());
  await tenant.api("GET", "/config", undefined, { token: "guess" });
  await expect.poll(() => collector.records.at(-1)).toMatchObject({ kind: "refusal", endpoint: "api" });
});

test("a redirect is not followed, and a batch that is too large is split", async () => {
  const { collector, tenant } = await exporting();
  collector.answer = () => 307;
  await enqueue(
    shared.stack,
    Array.from({ length: 5 }, () => recordOf(tenant)),
  );
  await expect.poll(async () => (await statusOf(tenant)).error).toContain("redirect");
  collector.answer = ({ records }) => (records.length > 2 ? 413 : 200);
  await caughtUp(tenant);
  expect(collector.records).toHaveLength(6);
  expect(new Set(collector.requests.map(({ path }) => path))).toEqual(new Set(["/in"]));
});

test("a collector learns who replaced or removed it, and a removed export has no outbox and no status", async () => {
  const { collector: first, tenant } = await exporting();
  const ended = { tenant: tenant.name, kind: "change", action: "export.end", actor: "operator" };
  const collector = await startAuditCollector();
  await tenant.must("PUT", "/config", { export: { audit: { url: collector.url } } });
  await tenant.must("DELETE", "/secrets/siem-key");
  await expect.poll(() => collector.records).toHaveLength(3);
  expect(first.records.slice(1)).toMatchObject([ended]);
  expect(first.requests.at(-1).headers.authorization).toBe("Bearer one");

  collector.answer = ({ records }) => (records[0].kind === "call" ? 503 : 200);
  await enqueue(shared.stack, [recordOf(tenant)]);
  await expect.poll(() => statusOf(tenant)).toMatchObject({ waiting: 1, error: expect.any(String) });
  await tenant.must("PUT", "/config", {});
  await expect.poll(() => collector.records.slice(3)).toMatchObject([ended]);
  expect(await auditEntries(tenant, { action: "export.end" })).toHaveLength(2);
  expect(await statusOf(tenant)).toBeUndefined();
  expect(await shared.stack.sql("select from audit_outbox where tenant = $1", [tenant.name])).toEqual([]);
  expect(await auditEntries(tenant, { kind: "call" })).toHaveLength(1);
});

test("postern audit prints every page as CSV or JSON lines", async () => {
  const tenant = newTenant();
  await tenant.must("PUT", "/config", {});
  const odd = { subject: "=cmd()", teams: ["eng"], name: 'a,"b"\nc', arguments: '{"n":9007199254740993}' };
  await insertCalls(shared.stack.db(), [
    ...Array.from({ length: 1000 }, () => recordOf(tenant)),
    recordOf(tenant, odd),
  ]);
  expect((await tenant.must("GET", "/usage")).total.calls).toBe(1001);

  const shell = await shellOf(tenant);
  const [csv, line] = await Promise.all([
    shell.ok(["audit", "--kind", "call", "--format", "csv"]),
    shell.ok(["audit", "--team", "eng", "--format", "jsonl"]),
  ]);
  const rows = parse(csv, { columns: true });
  expect(new Set(rows.map(({ id }) => id)).size).toBe(1001);
  expect(rows).toContainEqual(expect.objectContaining({ ...odd, subject: "'=cmd()", teams: '["eng"]' }));
  expect(JSON.parse(line)).toMatchObject({ subject: odd.subject, name: odd.name });
  expect(line).toContain(odd.arguments);
});
