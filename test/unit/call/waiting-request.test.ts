import { afterEach, expect, test, vi } from "vitest";
import { messageIn, readPosted } from "../../../src/dataplane/http/inbound.ts";
import { Reply } from "../../../src/dataplane/http/reply.ts";
import { LIMITS } from "../../../src/platform/limits.ts";
import { LARGEST_LEASE, Lease } from "../../../src/platform/memory.ts";

afterEach(() => vi.useRealTimers());

/** A request whose body comes when `arrive` is called. */
function posting(value) {
  vi.useFakeTimers();
  const bytes = new TextEncoder().encode(JSON.stringify(value));
  const headers = { "content-type": "application/json", "content-length": `${bytes.length}` };
  const { promise: arrived, resolve: arrive } = Promise.withResolvers();
  const body = ReadableStream.from([arrived.then(() => bytes)]);
  const http = new Request("https://gateway.example.com/mcp", {
    method: "POST",
    headers,
    body,
    duplex: "half",
  });
  const reply = new Reply(http, { tenant: "acme", execution: { waitUntil() {} } });
  const reading = readPosted({ http, access: { headers: http.headers }, reply });
  return { reply, arrive, message: reading.then((posted) => messageIn(posted, reply)) };
}

test("a request that finds no room to be parsed waits for it", async () => {
  const text = `€${"x".repeat(250_000)}`;
  const { reply, arrive, message } = posting(text);
  const flood = new Lease("acme");
  flood.takeNow(LARGEST_LEASE - reply.memory.bytes);
  const parsed = vi.fn();
  void message.then(parsed);
  arrive();
  await vi.advanceTimersByTimeAsync(500);
  expect(parsed).not.toHaveBeenCalled();

  flood.close();
  await vi.advanceTimersByTimeAsync(100);
  expect(parsed).toHaveBeenCalledWith(text);
  reply.acknowledge(202);
});

test("a body that comes after its 408 is not acted on", async () => {
  const { reply, arrive, message } = posting({ method: "tools/call" });
  await vi.advanceTimersByTimeAsync((LIMITS.requestBodySeconds - 1) * 1000);
  expect(reply.isAnswered).toBe(false);
  await vi.advanceTimersByTimeAsync(1000);
  expect((await reply.response).status).toBe(408);

  arrive();
  await expect(message).rejects.toMatchObject({ status: 408 });
});

test("once its body has come, a request may take longer than a body may", async () => {
  const { reply, arrive, message } = posting({});
  arrive();
  await message;
  await vi.advanceTimersByTimeAsync(2 * LIMITS.requestBodySeconds * 1000);
  expect(reply.isAnswered).toBe(false);
  reply.acknowledge(202);
});
