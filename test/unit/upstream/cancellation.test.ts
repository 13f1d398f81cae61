import { expect, test, vi } from "vitest";
import { unmasked } from "../../../src/upstream/credentials/mask.ts";
import { UpstreamSession } from "../../../src/upstream/mcp/session.ts";

/** Makes a call without a signal, which is cancelled before `response` arrives. Gives the requests that left. */
async function sentFor(response) {
  const cancellation = new AbortController();
  const sent = [];
  async function fetch(url, { signal, body }) {
    signal?.throwIfAborted();
    sent.push({ url, method: JSON.parse(body).method });
    cancellation.abort();
    return response;
  }
  const endpoint = { url: "https://up.example.com/mcp", headers: {}, fetch, mask: unmasked };
  const session = new UpstreamSession(endpoint, { protocol: "2026-07-28" });
  await expect(session.request("tools/call", { name: "work" }, { cancellation })).rejects.toThrow();
  return sent;
}

const CALL = { url: "https://up.example.com/mcp", method: "tools/call" };

test("a cancelled call does not follow a redirect", async () => {
  expect(await sentFor(Response.redirect("https://up.example.com/moved", 307))).toEqual([CALL]);
});

test.each([{ id: 1, method: "ping" }, { method: "notifications/progress" }])(
  "a cancelled call closes its stream at $method, and sends nothing more",
  async (message) => {
    const cancel = vi.fn();
    const event = new TextEncoder().encode(`data: ${JSON.stringify(message)}\n\n`);
    const body = new ReadableStream({ type: "bytes", start: (stream) => stream.enqueue(event), cancel });
    expect(await sentFor(new Response(body, { headers: { "content-type": "text/event-stream" } }))).toEqual([
      CALL,
    ]);
    await expect.poll(() => cancel).toHaveBeenCalled();
  },
);
