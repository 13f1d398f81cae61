import { expect, test } from "vitest";
import { sharedHeaders } from "../../../src/upstream/shared-headers.ts";

const sent = (kind, record) => Object.fromEntries(new Headers(sharedHeaders(kind, record)));

test("requests of one kind share their headers only while every name and value is the same", () => {
  const alice = { accept: "application/json", authorization: "Bearer alice" };
  expect(sharedHeaders("kind", { ...alice })).toBe(sharedHeaders("kind", { ...alice }));

  const others = [
    { ...alice, authorization: "Bearer bob" },
    { accept: alice.accept },
    { ...alice, traceparent: "00" },
    { accept: alice.accept, "x-key": alice.authorization },
  ];
  for (const other of others) expect(sent("kind", other)).toEqual(other);
  expect(sent("kind", alice)).toEqual(alice);
});
