import { expect, test } from "vitest";
import { isUpstreamFault, reportHealth } from "../../../src/dataplane/call/records/health.ts";
import { reportCall } from "../../../src/dataplane/call/records/report.ts";
import { AccountNeeded, CredentialError } from "../../../src/upstream/credentials/index.ts";
import { UpstreamError } from "../../../src/upstream/errors.ts";
import { callOf } from "./support.ts";

const failure = (code, status?) => new UpstreamError(code, `${code} ${status}`, { status });
const upstreamWith = (type) => ({ name: "up", auth: { type, per: "person" }, forwardHeaders: [] });

test.each([
  ["no connection", failure("unreachable"), "oauth", true],
  ["an offline connector", failure("connector"), "bearer", true],
  ["a timeout", failure("timeout"), "bearer", true],
  ["HTTP 502", failure("status", 502), "bearer", true],
  ["HTTP 404", failure("status", 404), "bearer", true],
  ["a refused shared key", failure("unauthorized", 401), "bearer", true],
  ["a missing shared account", new AccountNeeded("refused", { upstream: "up" }), "oauth", true],
  ["a failed token endpoint", new CredentialError("HTTP 500"), "client-credentials", true],
  ["a request that is too large", failure("status", 413), "bearer", false],
  ["a rate limit", failure("limited", 429), "bearer", false],
  ["a forbidden tool", failure("unauthorized", 403), "bearer", false],
  ["a caller who left", failure("cancelled"), "bearer", false],
  [
    "a person's missing account",
    new AccountNeeded("refused", { upstream: "up", subject: "a" }),
    "oauth",
    false,
  ],
  ["a caller's refused identity", failure("unauthorized", 401), "identity", false],
  ["a caller's refused exchange", new CredentialError("HTTP 400"), "token-exchange", false],
])("%s: whether it is the upstream's fault", (_, error, auth, expected) => {
  expect(isUpstreamFault(error, upstreamWith(auth))).toBe(expected);
});

test("an isolate reports one of many failures, then one success, and no tool error", () => {
  const reports = [];
  const scheduler = { reportCall: async (...report) => reports.push(report) };
  const call = callOf({
    env: { SCHEDULER: { getByName: () => scheduler } },
    context: { waitUntil() {} },
    tenant: "acme",
    upstream: "up",
    server: { name: "main", upstreams: [upstreamWith("bearer")] },
  });
  const thrice = (ending) => [1, 2, 3].map(() => reportCall(call, ending));
  thrice({ outcome: "ok" });
  thrice({ outcome: "error" });
  expect(reports).toEqual([]);

  thrice({ outcome: "error", error: failure("status", 503) });
  thrice({ outcome: "ok" });
  expect(reports).toEqual([
    ["acme", "up", "status 503"],
    ["acme", "up", undefined],
  ]);
});

test.each([
  ["one upstream", 1, 8],
  ["1,000 upstreams", 1000, 600],
])("five minutes of failed calls to %s make few reports", (_, count, expected) => {
  let reports = 0;
  const env = { SCHEDULER: { getByName: () => ({ reportCall: async () => reports++ }) } };
  const calls = Array.from({ length: count }, (_, index) => {
    const upstream = { ...upstreamWith("bearer"), name: `up-${index}` };
    const server = { upstreams: [upstream] };
    return { env, context: { waitUntil() {} }, tenant: `of-${count}`, upstream: upstream.name, server };
  });
  const error = failure("unreachable");
  const start = Date.now() + count * 3_600_000;
  for (let second = 0; second < 300; second += 5)
    for (const call of calls) reportHealth(call, start + second * 1000, error);
  expect(reports).toBe(expected);
});
