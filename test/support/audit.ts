import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { listen } from "../../src/local/loopback.ts";
import { cleanUp } from "./clean-up.ts";

export async function auditEntries(tenant, query = {}) {
  return (await tenant.must("GET", `/audit?${new URLSearchParams(query)}`)).items;
}

/** A call's queue message, as the first release sent it. */
export function recordOf(tenant, changes = {}) {
  const place = { tenant: tenant.name, server: "main", revision: 1, upstream: "calc", name: "sum" };
  const call = { requestId: "r", at: Date.now(), durationMs: 1, subject: "alice", method: "tools/call" };
  return { id: randomUUID(), ...place, ...call, outcome: "ok", policies: [], truncated: false, ...changes };
}

export async function enqueue(stack, records) {
  const queue = await stack.miniflare.getQueueProducer("AUDIT_QUEUE");
  for (let start = 0; start < records.length; start += 100) {
    await queue.sendBatch(records.slice(start, start + 100).map((body) => ({ body, contentType: "json" })));
  }
}

/** A collector of JSON lines. A test sets `answer`, which gives the status for a request. */
export async function startAuditCollector() {
  const collector = { url: "", answer: (_request) => 200, requests: [], records: [] };
  const { origin, close } = await listen(async (incoming, response) => {
    const body = await text(incoming);
    const records = body
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const request = { path: incoming.url, headers: incoming.headers, body, records };
    const status = collector.answer(request);
    collector.requests.push(request);
    if (status === 200) collector.records.push(...records);
    response.writeHead(status, { location: "/elsewhere" }).end();
  });
  cleanUp(close);
  return Object.assign(collector, { url: `${origin}/in` });
}
