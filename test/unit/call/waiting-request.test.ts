import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { readMessage } from "../../../src/dataplane/http/inbound.ts";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

function heldBytes() {
  collect();
  collect();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

test("a request that waits for room to be parsed holds little more than it is charged for", async () => {
  const text = `€${"x".repeat(250_000)}`;
  const bytes = new TextEncoder().encode(JSON.stringify(text));
  const headers = new Headers({ "content-type": "application/json", "content-length": `${bytes.length}` });
  const http = { method: "POST", headers, arrayBuffer: async () => bytes.slice().buffer };
  const room = Promise.withResolvers();
  let waiting = 0;
  const memory = {
    bytes: 0,
    tryTake: (wanted) => wanted <= bytes.length,
    take(wanted) {
      if (this.tryTake(wanted)) return undefined;
      waiting++;
      return room.promise;
    },
    settle() {},
  };
  const reply = { memory, timers: { within: (_ms, work) => work } };

  const before = heldBytes();
  const messages = Array.from({ length: 100 }, () => readMessage({ http, reply }));
  await expect.poll(() => waiting).toBe(100);
  expect((heldBytes() - before) / (100 * bytes.length)).toBeLessThan(1.5);
  room.resolve(undefined);
  expect((await Promise.all(messages)).every((message) => message === text)).toBe(true);
});
