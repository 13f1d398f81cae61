import { afterEach, expect, test, vi } from "vitest";
import { policiesFor } from "../../../src/dataplane/call/policies/index.ts";
import { callRecord } from "../../../src/dataplane/call/records/call-record.ts";
import { outcomeOf, reportCall } from "../../../src/dataplane/call/records/report.ts";
import { callOf } from "./support.ts";

const QUEUE_MESSAGE_BYTES = 127_900;

function targetOf(changes) {
  const server = { name: "math", policies: [{ use: "audit" }] };
  const sender = { identity: { tokenId: "t1" }, headers: new Headers() };
  return callOf({
    requestId: "r1",
    startedAt: Date.now(),
    tenant: "acme",
    revision: 1,
    server,
    sender,
    ...changes,
  });
}

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
});

test.each([
  [{ result: {} }, "ok"],
  [{ result: { isError: true } }, "error"],
  [{ error: { code: 1 } }, "error"],
  [{ result: { resultType: "input_required" } }, "input-required"],
  [{ deny: { message: "" } }, "denied"],
  [{ deny: { message: "", retryAfterSeconds: 1 } }, "limited"],
])("%j is the outcome %s", (ending, outcome) => {
  expect(outcomeOf(ending)).toBe(outcome);
});

test.each([8000, 1_000_000])("a record with %i quotes as arguments fits a queue message", (quotes) => {
  const long = "\0".repeat(100_000);
  const policies = Array(500).fill({
    index: 0,
    use: "deny",
    effect: "denied",
    enforced: false,
    reason: long,
  });
  const call = targetOf({
    name: long,
    caller: { subject: long, teams: Array(1000).fill("€".repeat(100)) },
    sender: { identity: { tokenId: long }, headers: new Headers({ "cf-connecting-ip": '"'.repeat(1000) }) },
    request: { params: {}, client: { info: { name: long } } },
  });
  const record = callRecord(call, "ok", { policies, args: { a: '"'.repeat(quotes) } }, Date.now());
  expect(Buffer.byteLength(JSON.stringify(record))).toBeLessThan(QUEUE_MESSAGE_BYTES);
  expect(record.truncated).toBe(true);
  expect(record.arguments !== undefined).toBe(quotes === 8000);
});

test("a failed call is one log line and one point, whatever its name holds", () => {
  const log = vi.spyOn(console, "error").mockReturnValue();
  const writeDataPoint = vi.fn();
  const call = targetOf({ name: "a\nb", env: { CALL_ANALYTICS: { writeDataPoint } } });
  reportCall(call, { outcome: "failed", reason: "timed out" });

  const [[line], ...others] = log.mock.calls;
  expect(others).toEqual([]);
  expect(line).not.toContain("\n");
  expect(JSON.parse(line)).toMatchObject({ event: "call.failed", requestId: "r1", reason: "timed out" });
  expect(writeDataPoint).toHaveBeenCalledExactlyOnceWith({
    indexes: ["acme"],
    blobs: ["acme", "math", "tools/call", "calc", "a\nb", "alice", "failed"],
    doubles: [expect.any(Number)],
  });
});

test("a record that the queue refuses is sent again under one id, then logged as lost", async () => {
  vi.stubGlobal("scheduler", { wait: async () => {} });
  const log = vi.spyOn(console, "error").mockReturnValue();
  const send = vi.fn().mockRejectedValue(new Error("Too Many Requests"));
  const waitUntil = vi.fn();
  const call = targetOf({ env: { AUDIT_QUEUE: { send } }, context: { waitUntil } });
  reportCall(call, { outcome: "ok" }, await policiesFor(call, {}));
  await waitUntil.mock.calls[0][0];

  expect(send).toHaveBeenCalledTimes(3);
  expect(new Set(send.mock.calls.map(([record]) => record.id)).size).toBe(1);
  expect(JSON.parse(log.mock.calls[0][0])).toMatchObject({ event: "audit.lost", requestId: "r1" });
});
