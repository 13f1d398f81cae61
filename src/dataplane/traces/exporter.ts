import type { Destination } from "../../contracts/snapshot.ts";
import { MiB } from "../../platform/limits.ts";
import { logFailure, messageOf } from "../../platform/log.ts";
import { Lease } from "../../platform/memory.ts";
import type { Span } from "../../platform/span.ts";
import type { Arrival } from "../admission/authorize.ts";
import { postSpans } from "./collector.ts";
import { encodeSpan } from "./otlp.ts";

/*
 * An isolate gathers its calls' spans into batches. Nothing runs there between requests, so the call that opens a
 * batch stays alive with `waitUntil` to send it, and the last batch leaves although traffic has stopped. Batches
 * hold only text, so any other call may add to one, and send it if it is full or its opener was dropped.
 */

const GATHER_MS = 1000;
/** The runtime ends a request's `waitUntil` after 30 seconds. A batch that is older was dropped with its sender. */
const LIFETIME_MS = 30_000;

/** Text that is being sent is held three times: as spans, as one body, and as bytes. */
const COPIES = 3;
const BATCH_BYTES = COPIES * (MiB / 4);
/** Past either, new spans are dropped. The first keeps one tenant's slow collector from costing others theirs. */
const MOST = { tenantBatches: 6, bytes: 12 * MiB };
const LOG_EVERY_MS = 10_000;

type Sender = Pick<Arrival, "env" | "execution" | "endpoint">;

interface Batch {
  key: string;
  tenant: string;
  destination: Destination;
  spans: string[];
  bytes: number;
  openedAt: number;
}

/** The batches that take spans, by tenant and destination. */
const gathering = new Map<string, Batch>();
/** Those, and the ones that are being sent, oldest first. */
const held = new Set<Batch>();
/** Under a name that no tenant can have, so that spans use up none's share of the budget. */
const memory = new Lease("/traces");
let quietUntil = 0;

/** Hands over a call's spans. It neither waits nor throws, whatever the collector does. */
export function exportSpans(sender: Sender, destination: Destination, spans: Span[]): void {
  const { tenant } = sender.endpoint;
  const key = JSON.stringify([tenant, destination.url, destination.headers]);
  const now = Date.now();
  releaseAbandoned(now);
  // Even if these spans are dropped, or the charge for those that wait would lapse.
  memory.renew();
  for (const span of spans) {
    const batch = gathering.get(key) ?? open(sender, key, destination);
    if (!batch || !add(batch, encodeSpan(span))) {
      logOverflow(tenant, now);
      break;
    }
    if (batch.bytes >= BATCH_BYTES) sender.execution.waitUntil(send(sender, batch));
  }
  const last = gathering.get(key);
  if (last && now > last.openedAt + 2 * GATHER_MS) sender.execution.waitUntil(send(sender, last));
}

function open(sender: Sender, key: string, destination: Destination): Batch | undefined {
  const { env, execution, endpoint } = sender;
  const { tenant } = endpoint;
  const own = held.values().filter((batch) => batch.tenant === tenant);
  if (own.toArray().length >= MOST.tenantBatches) return undefined;

  const batch = { key, tenant, destination, spans: [], bytes: 0, openedAt: Date.now() };
  gathering.set(key, batch);
  held.add(batch);
  const gathered = new Promise((resolve) => setTimeout(resolve, GATHER_MS));
  execution.waitUntil(gathered.then(() => send({ env }, batch)));
  return batch;
}

function add(batch: Batch, span: string): boolean {
  const bytes = COPIES * span.length;
  if (memory.bytes + bytes > MOST.bytes || !memory.tryTake(bytes)) return false;
  batch.spans.push(span);
  batch.bytes += bytes;
  return true;
}

/** Does nothing if another call has taken the batch. */
async function send({ env }: Pick<Sender, "env">, batch: Batch): Promise<void> {
  const { key, tenant, destination, spans, openedAt } = batch;
  if (gathering.get(key) !== batch) return;
  gathering.delete(key);
  try {
    if (spans.length > 0) await postSpans(env, tenant, destination, spans, openedAt + LIFETIME_MS);
  } catch (error) {
    logFailure("traces.dropped", { tenant, spans: spans.length, reason: messageOf(error) });
  } finally {
    release(batch);
  }
}

function release(batch: Batch): void {
  if (gathering.get(batch.key) === batch) gathering.delete(batch.key);
  if (held.delete(batch)) memory.release(batch.bytes);
  // Its opener may still be waiting to send it.
  batch.spans = [];
}

function releaseAbandoned(now: number): void {
  for (const batch of held) {
    const { tenant, spans, openedAt } = batch;
    if (now < openedAt + LIFETIME_MS) return;
    logFailure("traces.dropped", { tenant, spans: spans.length, reason: "The runtime ended their sender" });
    release(batch);
  }
}

function logOverflow(tenant: string, now: number): void {
  if (now < quietUntil) return;
  quietUntil = now + LOG_EVERY_MS;
  logFailure("traces.dropped", { tenant, reason: "Too many spans are waiting for a collector" });
}
