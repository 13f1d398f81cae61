import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { isInSample } from "../../../src/dataplane/traces/call-span.ts";
import { LIMITS } from "../../../src/platform/limits.ts";
import { Span } from "../../../src/platform/span.ts";
import { parseTraceparent, traceparentOf } from "../../../src/protocol/trace-context.ts";

const [traceId, spanId] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
const VALID = `00-${traceId}-${spanId}-01`;

test.each([
  [VALID, VALID],
  [`00-${traceId}-${spanId}-ff`, `00-${traceId}-${spanId}-03`],
  [`cc-${traceId}-${spanId}-01-more`, VALID],
])("the traceparent %s is passed on as %s", (given, passed) => {
  expect(traceparentOf(parseTraceparent(given))).toBe(passed);
});

test.each([
  "",
  `${VALID}-more`,
  `${VALID}\n`,
  `${VALID}, ${VALID}`,
  VALID.toUpperCase(),
  VALID.slice(0, -1),
  `ff${VALID.slice(2)}`,
  `cc${VALID.slice(2)}more`,
  VALID.replace(traceId, "0".repeat(32)),
  VALID.replace(spanId, "0".repeat(16)),
  [[VALID]],
])("the traceparent %j is ignored", (given) => {
  expect(parseTraceparent(given)).toBeUndefined();
});

test.each(["a=1\r\nX-Injected: 1", "a=é", "a".repeat(2049), 1])(
  "a tracestate that no header could carry is left out (%#)",
  (state) => {
    expect(parseTraceparent(VALID, state)).toEqual({ traceId, spanId, flags: 1 });
  },
);

test("sample is the share of trace ids that are kept", () => {
  const ids = Array.from({ length: 2000 }, (_, n) => createHash("md5").update(`${n}`).digest("hex"));
  ids.push("f".repeat(32), `1${"0".repeat(31)}`);
  const share = (sample) => ids.filter((id) => isInSample(id, sample)).length / ids.length;
  expect([share(0), share(0.25), share(1)]).toEqual([0, expect.closeTo(0.25, 1), 1]);
});

test("past a call's limit of spans, an upstream continues the last one that is recorded", () => {
  const call = new Span("call", "server", {}, parseTraceparent(VALID), []);
  const steps = Array.from({ length: LIMITS.callSpans }, () => call.child("step", "client", {}));
  expect(call.recording).toHaveLength(LIMITS.callSpans);
  expect(steps.at(-1).context).toEqual(call.context);
});
