import { expect, test } from "vitest";
import { secondsUntilDue } from "../../../src/control/reconcile/schedule.ts";

const ticksUntilDue = (pollSeconds, failures) => Math.ceil((secondsUntilDue(pollSeconds, failures) + 5) / 60);

test("a poll that ends a little after its tick keeps its interval", () => {
  expect([60, 300, 3600].map((seconds) => ticksUntilDue(seconds, 0))).toEqual([1, 5, 60]);
});

test("failures are retried after a minute, then twice as late each time, up to the interval or an hour", () => {
  const ticks = (seconds) => [1, 2, 3, 6, 7, 5000].map((failures) => ticksUntilDue(seconds, failures));
  expect(ticks(300)).toEqual([1, 2, 4, 5, 5, 5]);
  expect(ticks(86_400)).toEqual([1, 2, 4, 32, 60, 60]);
});

test("an upstream that is polled more often than once a minute keeps its interval while it fails", () => {
  expect([0, 1, 2, 3].map((failures) => secondsUntilDue(5, failures))).toEqual([5, 5, 5, 5]);
});
