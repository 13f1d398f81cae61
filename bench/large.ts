import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import type { BuiltWorkers } from "../src/local/build.ts";
import { LIMITS } from "../src/platform/limits.ts";
import { buffering, passThrough, startBare } from "./rig/bare.ts";
import { isAnswer, largeText, toolCall } from "./rig/catalog.ts";
import { startGateway } from "./rig/gateway.ts";
import type { Post } from "./rig/messages.ts";
import { cpuMs } from "./rig/processes.ts";
import { figure, median, printTable } from "./rig/report.ts";
import { configOf, memberToken } from "./rig/tenant.ts";
import { MANNERS } from "./rig/upstream.ts";

const FORMS = ["json", "sse"] as const;
const WARM_UP_ROUNDS = 2;
const ROUNDS = 41;
/** Each server's part of a round: so many connections, each making so many calls in turn. */
const CONNECTIONS = 4;
const CALLS_EACH = 4;

/* Keeping or parsing each reply would leave garbage that the next timing pays for. */
const inboxes = Array.from({ length: CONNECTIONS }, () => Buffer.alloc(LIMITS.upstreamMessageBytes));
const rightReplies: Buffer[] = [];

export async function benchLarge(workers: BuiltWorkers, upstreamOrigin: string): Promise<void> {
  console.error("Measuring a 10 MiB result");
  await using gateway = await startGateway({ workers });
  const config = configOf(upstreamOrigin, ["large-json", "large-sse"]);
  await gateway.api("PUT", "/config?wait=true", config);
  const token = await memberToken(gateway);

  const lines: string[][] = [];
  for (const form of FORMS) {
    const manner = `large-${form}` as const;
    const call = toolCall(MANNERS[manner].version, token);
    await using bare = await startBare(workers.edge, passThrough(`${upstreamOrigin}/${manner}`));
    await using buffer = await startBare(workers.edge, buffering(`${upstreamOrigin}/${manner}`));
    const own: Timing[] = [];
    const buffered: Timing[] = [];
    const least: Timing[] = [];
    for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
      const pair = [
        async () => own.push(await timed(gateway.endpoint(manner), gateway.pid, call)),
        async () => least.push(await timed(bare.origin, bare.pid, call)),
      ];
      // They take turns to follow the Buffering Worker, which is still freeing memory when its part ends.
      for (const measure of round % 2 === 0 ? pair : pair.toReversed()) await measure();
      buffered.push(await timed(buffer.origin, buffer.pid, call));
    }
    const shares = own.map(({ perSecond }, round) => perSecond / (least[round] as Timing).perSecond);
    const ratio = `**${figure(median(shares.slice(WARM_UP_ROUNDS)), 2)}**`;
    lines.push([form.toUpperCase(), ...[own, buffered, least].map(cell), ratio]);
  }
  printTable(
    "A 10 MiB result",
    ["Upstream's form", "Postern", "Buffering Worker", "Bare Worker", "Share of bare"],
    lines,
  );
}

interface Timing {
  perSecond: number;
  /** For each call. */
  cpuMs: number;
}

function middle(timings: Timing[], measure: keyof Timing): number {
  return median(timings.slice(WARM_UP_ROUNDS).map((timing) => timing[measure]));
}

function cell(timings: Timing[]): string {
  return `${figure(middle(timings, "perSecond"), 1)}/s (${figure(middle(timings, "cpuMs"), 1)} ms CPU)`;
}

async function timed(url: string, pid: number, call: Post): Promise<Timing> {
  // A connection kept from the last round may be closed for idleness just as it is used.
  const agent = new Agent({ keepAlive: true });
  const start = { ms: performance.now(), cpuMs: cpuMs(pid) };
  await Promise.all(
    inboxes.map(async (inbox) => {
      for (let count = 0; count < CALLS_EACH; count++) check(await read(await send(url, call, agent), inbox));
    }),
  );
  agent.destroy();
  const calls = CONNECTIONS * CALLS_EACH;
  return {
    perSecond: (1000 * calls) / (performance.now() - start.ms),
    cpuMs: (cpuMs(pid) - start.cpuMs) / calls,
  };
}

async function send(url: string, { method, headers, body }: Post, agent: Agent): Promise<IncomingMessage> {
  const [response] = await once(request(url, { method, headers, agent }).end(body), "response");
  return response;
}

/** The reply lasts until the next one is read into that inbox. */
async function read(response: IncomingMessage, inbox: Buffer): Promise<Buffer> {
  let length = 0;
  response.on("data", (chunk: Buffer) => {
    length += chunk.copy(inbox, length);
  });
  await once(response, "end");
  return inbox.subarray(0, length);
}

function check(reply: Buffer): void {
  if (rightReplies.some((right) => right.equals(reply))) return;
  if (!isAnswer(reply.toString(), largeText())) throw new Error("A large result arrived changed.");
  rightReplies.push(Buffer.from(reply));
}
