import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, expect, inject, test } from "vitest";
import { auditEntries, enqueue, recordOf } from "../support/audit.ts";
import { callerAt, createTenant, ERAS, openConfig, startPrivateStack } from "../support/harness.ts";
import { EMAIL, startPolicyUpstream } from "../support/policy-upstream.ts";
import { openSession } from "../support/sessions.ts";

const shared = {};
beforeAll(async () => {
  shared.stack = await startPrivateStack({ bindings: { POSTERN_AUDIT_DAYS: "7" } });
});

async function audited(policies = [{ use: "audit", arguments: true }]) {
  const calc = await startPolicyUpstream("2026-07-28");
  const tenant = await createTenant(openConfig({ calc }, { policies }), shared.stack);
  return { calc, tenant, alice: await tenant.caller("main") };
}

/** Waits for this many calls to be stored, and gives them newest first. */
async function storedCalls(tenant, count) {
  await expect.poll(() => auditEntries(tenant, { kind: "call" })).toHaveLength(count);
  return await auditEntries(tenant, { kind: "call" });
}

test("locally a record does not wait in memory for its batch to fill, where a kill would lose it", async () => {
  const workers = JSON.parse(await readFile(join(inject("scratch"), "workers.json"), "utf8"));
  workers.control.queueConsumers["postern-audit"].maxBatchTimeout = 60;
  const calc = await startPolicyUpstream("2026-07-28");
  const config = openConfig({ calc }, { policies: [{ use: "audit" }] });
  const tenant = await createTenant(config, await startPrivateStack({ workers }));
  await (await tenant.caller("main")).call("sum", { a: 1, b: 2 });
  expect(await storedCalls(tenant, 1)).toMatchObject([{ name: "sum" }]);
});

describe("an audited call", () => {
  test("is recorded however it ends, without what redact masks", async () => {
    const { calc, tenant, alice } = await audited([
      { use: "deny", when: "has(args.to)", message: "No." },
      { use: "audit", arguments: true },
      { use: "redact", detect: ["email"], in: ["arguments"] },
      { use: "rate-limit", on: ["calc/echo"], calls: 1, seconds: 3600 },
    ]);
    await alice.call("echo", { text: EMAIL });
    await alice.call("echo", { text: EMAIL });
    await alice.call("sum", { to: EMAIL });
    await alice.call("sum", { a: "one" });
    await alice.call("break");
    await alice.call("made-up");
    await calc.close();
    await alice.call("lookup");

    const calls = await storedCalls(tenant, 7);
    const byOutcome = Object.fromEntries(calls.map((call) => [call.outcome, call]));
    expect(byOutcome).toMatchObject({
      ok: {
        server: "main",
        subject: "alice",
        upstream: "calc",
        name: "echo",
        arguments: { text: "[REDACTED]" },
      },
      limited: { name: "echo" },
      denied: { arguments: { to: "[REDACTED]" }, policies: [{ index: 0, effect: "denied", reason: "No." }] },
      invalid: { name: "sum" },
      error: { name: "break" },
      unknown: { name: "made-up" },
      failed: { name: "lookup" },
    });
    expect(JSON.stringify([calls, shared.stack.logs])).not.toContain(EMAIL);
    const lines = shared.stack.logs.filter((line) => line.includes(byOutcome.failed.requestId));
    expect(lines.map((line) => JSON.parse(line).event)).toEqual(["call.failed"]);
  });

  test.each(["stateless", "stateful"])(
    "of a %s server says who made it, from where and in which trace",
    async (mode) => {
      const calc = await startPolicyUpstream("2025-11-25");
      const tenant = await createTenant(
        openConfig({ calc }, { mode, policies: [{ use: "audit" }] }),
        shared.stack,
      );
      const teams = ["eng", 'a,"b"\0'];
      const { id, token } = await tenant.must("POST", "/tokens", { subject: "alice", teams });
      const alice = callerAt(tenant.endpoint("main"), token);
      const session = mode === "stateful" ? (await openSession(alice)).id : null;
      const traces = ["a".repeat(32), "b".repeat(32)];
      const [inMeta, inHeader] = traces.map((trace) => `00-${trace}-${"1".repeat(16)}-01`);
      const headers = { "CF-Connecting-IP": "192.0.2.7", "User-Agent": "curl/8", traceparent: inHeader };
      await alice.send("tools/call", { name: "lookup", _meta: { traceparent: inMeta } }, { headers });
      await alice.call("lookup", {}, { era: ERAS[1], headers: { ...headers, "Mcp-Session-Id": session } });

      await storedCalls(tenant, 2);
      const who = { tokenId: id, teams, ip: "192.0.2.7" };
      expect(await auditEntries(tenant, { traceId: traces[0] })).toMatchObject([{ ...who, client: "test" }]);
      expect(await auditEntries(tenant, { traceId: traces[1] })).toMatchObject([
        { ...who, client: session ? "test" : "curl/8" },
      ]);
      for (const [filter, value] of Object.entries({ tokenId: id, team: teams[1], ip: who.ip })) {
        expect(await auditEntries(tenant, { [filter]: value })).toHaveLength(2);
        expect(await auditEntries(tenant, { [filter]: "other" })).toEqual([]);
      }
    },
  );

  test("is recorded even if its caller hangs up", async () => {
    const { tenant, alice } = await audited();
    const leaving = new AbortController();
    await alice.post("tools/call", { name: "hang", _meta: { progressToken: 1 } }, { signal: leaving.signal });
    leaving.abort();
    expect(await storedCalls(tenant, 1)).toMatchObject([{ name: "hang", outcome: "cancelled" }]);
  });

  test("keeps NUL, lone surrogates and every digit, and says when arguments were too large", async () => {
    const { tenant, alice } = await audited();
    const name = "a\0b\ud800";
    await alice.call(name, { text: name, n: JSON.rawJSON("9007199254740993") }, { era: "2025-11-25" });
    await alice.call("echo", { text: "x".repeat(500_000) });

    const calls = await storedCalls(tenant, 2);
    expect(calls).toContainEqual(expect.objectContaining({ name: "echo", truncated: true }));
    expect(calls.find((call) => !call.truncated)).toMatchObject({ name, arguments: { text: name } });
    expect((await tenant.api("GET", "/audit")).text).toContain('"n":9007199254740993');
  });

  test("is served while Postgres is down, and stored once it is back", async () => {
    const { tenant, alice } = await audited();
    await shared.stack.stopDatabase();
    expect((await alice.call("echo", { text: "hi" })).result.content[0].text).toBe("hi");
    await expect.poll(() => shared.stack.logs.join()).toContain("audit.store_failed");
    await shared.stack.startDatabase();
    expect(await storedCalls(tenant, 1)).toMatchObject([{ name: "echo", outcome: "ok" }]);
  });
});

test("a record delivered twice is one row, and a bad one holds back no other", async () => {
  const { tenant } = await audited();
  const record = recordOf(tenant);
  await enqueue(shared.stack, [
    record,
    record,
    recordOf(tenant, { durationMs: -1 }),
    recordOf({ name: "deleted" }),
  ]);
  await storedCalls(tenant, 1);
  await enqueue(shared.stack, [record, recordOf(tenant, { name: "last" })]);
  expect((await storedCalls(tenant, 2)).map(({ name }) => name).sort()).toEqual(["last", "sum"]);
});

test("the cron deletes calls past the retention period", async () => {
  const { tenant } = await audited();
  await enqueue(
    shared.stack,
    [6, 8].map((days) => recordOf(tenant, { name: `${days}`, at: Date.now() - days * 86_400_000 })),
  );
  await storedCalls(tenant, 2);
  await shared.stack.tickAnHourLater();
  expect(await auditEntries(tenant, { kind: "call" })).toMatchObject([{ name: "6" }]);
});

test("GET /audit filters and pages one tenant's changes and calls", async () => {
  const { tenant } = await audited();
  const other = (await audited()).tenant;
  const at = Date.now() - 3_600_000;
  const subjects = ["a\0b", "bob", "bob", "bob"];
  await enqueue(shared.stack, [
    recordOf(other),
    ...subjects.map((subject) => recordOf(tenant, { subject, at })),
  ]);
  await storedCalls(tenant, 4);

  const all = await auditEntries(tenant);
  expect(all.map(({ kind }) => kind)).toEqual(["change", "change", "call", "call", "call", "call"]);
  const paged = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const page = await tenant.must("GET", `/audit?limit=1${cursor && `&cursor=${cursor}`}`);
    paged.push(...page.items);
    cursor = page.nextCursor;
  }
  expect(paged).toEqual(all);

  expect(await auditEntries(tenant, { actor: "operator" })).toEqual(all.slice(0, 2));
  expect(await auditEntries(tenant, { subject: "a\0b" })).toMatchObject([{ subject: "a\0b" }]);
  expect(await auditEntries(tenant, { until: new Date(at + 1).toISOString() })).toEqual(all.slice(2));
  expect(await auditEntries(tenant, { since: "2020-01-01" })).toEqual(all);
  expect(await auditEntries(tenant, { outcome: "denied" })).toEqual([]);
});

test("GET /usage gives counts, errors and percentiles by server, tool, subject and time", async () => {
  const { tenant } = await audited();
  const start = Math.floor(Date.now() / 60_000 - 10) * 60_000;
  await enqueue(shared.stack, [
    ...[10, 20, 30].map((durationMs) => recordOf(tenant, { at: start, durationMs })),
    recordOf(tenant, { at: start, durationMs: 400, outcome: "failed" }),
    recordOf(tenant, { at: start + 120_000, subject: "bob", name: "echo", outcome: "denied" }),
  ]);
  await storedCalls(tenant, 5);

  const [since, until] = [start, start + 180_000].map((time) => new Date(time).toISOString());
  const answered = { calls: 4, errors: 1, denied: 0, latencyMs: { p50: 20, p95: 400, p99: 400 } };
  const refused = { calls: 1, errors: 0, denied: 1, latencyMs: null };
  const total = { ...answered, calls: 5, denied: 1 };
  expect(await tenant.must("GET", `/usage?since=${since}&until=${until}`)).toMatchObject({
    interval: "minute",
    total,
    series: [{ at: since, ...answered }, { calls: 0, latencyMs: null }, refused],
    servers: [{ server: "main", ...total }],
    tools: [
      { upstream: "calc", name: "sum", ...answered },
      { name: "echo", ...refused },
    ],
    subjects: [
      { subject: "alice", ...answered },
      { subject: "bob", ...refused },
    ],
  });
  expect(await tenant.must("GET", "/usage?subject=bob")).toMatchObject({ interval: "hour", total: refused });
});

test.each([
  ["/audit?cursor=1", "cursor"],
  ["/audit?since=yesterday", "since"],
  ["/audit?actor=%00", "actor"],
  ["/usage?since=2020-01-01T00:00:00Z&interval=minute", "interval"],
  ["/usage?since=2999-01-01T00:00:00Z", "since"],
])("GET %s is a 422 that names %s", async (path, field) => {
  const tenant = await createTenant({}, shared.stack);
  const { status, body } = await tenant.api("GET", path);
  expect([status, body.errors[0].field]).toEqual([422, field]);
});
