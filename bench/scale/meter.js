/*
 * Runs in workerd around an unchanged Worker bundle, and counts what each invocation asks of the platform.
 * Miniflare enforces none of the production limits, so this is how the benchmark sees them.
 */

import { env } from "cloudflare:workers";
import { AsyncLocalStorage } from "node:async_hooks";
import * as product from "./product.js";

export * from "./product.js";

const invocations = new AsyncLocalStorage();
let totals = {};
let busiest = {};

function count(operation) {
  totals[operation] = (totals[operation] ?? 0) + 1;
  const invocation = invocations.getStore();
  if (!invocation) return;
  invocation.operations += 1;
  busiest[invocation.kind] = Math.max(busiest[invocation.kind] ?? 0, invocation.operations);
}

function countCalls(owner, method, operationOf) {
  const original = owner[method];
  owner[method] = function (...args) {
    count(operationOf(...args));
    return original.apply(this, args);
  };
}

function invoke(kind, handler) {
  return invocations.run({ kind, operations: 0 }, handler);
}

countCalls(globalThis, "fetch", (url) => (url === env.NEON_FETCH_ENDPOINT ? "sql" : "upstream"));
countCalls(Object.getPrototypeOf(env.SNAPSHOTS), "get", () => "kvRead");
countCalls(Object.getPrototypeOf(env.SNAPSHOTS), "put", () => "kvWrite");
countCalls(Object.getPrototypeOf(env.SNAPSHOTS), "delete", () => "kvWrite");
if (env.PUBLISHER) {
  countCalls(Object.getPrototypeOf(env.POLLS), "sendBatch", () => "queue");
  // The product takes a new stub for each call to a Durable Object.
  countCalls(Object.getPrototypeOf(env.PUBLISHER), "getByName", () => "object");
  const { alarm } = product.Publisher.prototype;
  product.Publisher.prototype.alarm = function () {
    return invoke("Publisher alarm", () => alarm.call(this));
  };
  for (const method of ["tick", "queuePolls"]) {
    const original = product.Scheduler.prototype[method];
    product.Scheduler.prototype[method] = function (...args) {
      return invoke("Scheduler call", () => original.apply(this, args));
    };
  }
}

function takeReading() {
  const reading = Response.json({ totals, busiest });
  totals = {};
  busiest = {};
  return reading;
}

export default {
  fetch(request, ...rest) {
    if (new URL(request.url).pathname === env.METER_PATH) return takeReading();
    const kind = env.PUBLISHER ? "API request" : "MCP request";
    return invoke(kind, () => product.default.fetch(request, ...rest));
  },
  scheduled: (...args) => invoke("Cron tick", () => product.default.scheduled(...args)),
  queue: (...args) => invoke("Queue batch", () => product.default.queue(...args)),
};
