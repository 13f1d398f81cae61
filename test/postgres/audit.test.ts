import pg from "pg";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { startAuditCollector } from "../support/audit.ts";
import { createTenant, openConfig, startPrivateStack } from "../support/harness.ts";
import { startPolicyUpstream } from "../support/policy-upstream.ts";
import { startPostgres } from "../support/postgres.ts";

const SUBJECT = 'zoë \\ "o\'neil"';
const NAME = "a\0b\ud800";

const shared = {};
beforeAll(async () => {
  const databaseUrl = await (await startPostgres()).newDatabase();
  // Half an hour off, so that any SQL which leans on the session's time zone misplaces a point.
  const stack = await startPrivateStack({
    databaseUrl: `${databaseUrl}?options=-c%20timezone%3DAsia/Kolkata`,
  });
  const calc = await startPolicyUpstream("2026-07-28");
  const policies = [
    { use: "deny", on: ["calc/sum"], when: "args.a > 100" },
    { use: "audit", arguments: true },
  ];
  const tenant = await createTenant(openConfig({ calc }, { policies }), stack);
  const caller = await tenant.caller("main", { subject: SUBJECT });
  await caller.call("sum", { a: 1, b: 2 });
  await caller.call("sum", { a: 101, b: 2 });
  await caller.call("break");
  await caller.call(NAME, { text: NAME }, { era: "2025-11-25" });
  Object.assign(shared, { databaseUrl, stack, tenant });
});

const entries = async (query = {}) =>
  (await shared.tenant.must("GET", `/audit?${new URLSearchParams(query)}`)).items;
const allStored = () => expect.poll(() => entries({ kind: "call" })).toHaveLength(4);

test("audited calls are stored whole, filtered and paged", async () => {
  await allStored();
  expect(await entries({ outcome: "unknown", subject: SUBJECT })).toMatchObject([
    { name: NAME, arguments: { text: NAME } },
  ]);
  const all = await entries();
  const first = await shared.tenant.must("GET", "/audit?limit=3");
  expect([...first.items, ...(await entries({ cursor: first.nextCursor }))]).toEqual(all);
  expect(all.map(({ kind }) => kind)).toEqual(["call", "call", "call", "call", "change", "change"]);
});

test.each(["minute", "hour", "day"])("usage by the %s counts every call in UTC", async (interval) => {
  expect(await shared.stack.sql("show timezone")).toEqual([{ TimeZone: "Asia/Kolkata" }]);
  await allStored();
  const { total, series, subjects } = await shared.tenant.must("GET", `/usage?interval=${interval}`);
  expect(total).toMatchObject({ calls: 4, errors: 1, denied: 2, latencyMs: { p50: expect.any(Number) } });
  expect(series.reduce((sum, { calls }) => sum + calls, 0)).toBe(4);
  expect(subjects).toEqual([{ subject: SUBJECT, ...total }]);
});

test("overlapping cron ticks delete only the calls past the retention period", async () => {
  await allStored();
  await shared.stack.sql("update audited_calls set at = at - interval '31 days' where outcome <> 'ok'");
  await Promise.all([shared.stack.tickAnHourLater(), shared.stack.tickAnHourLater()]);
  expect(await entries({ kind: "call" })).toMatchObject([{ outcome: "ok" }]);
});

test("a record that commits after a later one was exported, and that nobody announces, is exported too", async () => {
  const collector = await startAuditCollector();
  const config = {
    ...openConfig({}, { policies: [{ use: "audit" }] }),
    export: { audit: { url: collector.url } },
  };
  const tenant = await createTenant(config, shared.stack);
  const caller = await tenant.caller("main", { teams: [SUBJECT] });
  const slow = new pg.Client(shared.databaseUrl);
  await slow.connect();
  onTestFinished(() => slow.end());
  await slow.query("begin");
  await slow.query(
    "insert into audited_sign_ins (id, tenant, at, step, outcome) values (gen_random_uuid(), $1, now(), 'token', 'ok')",
    [tenant.name],
  );
  await caller.call(NAME, {}, { era: "2025-11-25" });
  await expect.poll(() => collector.records.at(-1)).toMatchObject({ name: NAME, teams: [SUBJECT] });

  await slow.query("commit");
  await shared.stack.tickAnHourLater();
  await expect
    .poll(() => collector.records.map(({ kind }) => kind))
    .toEqual(["change", "change", "call", "sign-in"]);
});
