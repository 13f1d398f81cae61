import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Blocks } from "../../../src/platform/blocks.ts";
import { acceptedForms } from "../../../src/protocol/accept.ts";
import { BULK_BYTES, decodeWithin, wholeResult } from "../../../src/protocol/decode.ts";
import { asEvent, encodeAnswer } from "../../../src/protocol/encode.ts";
import { parseBody } from "../../../src/protocol/request.ts";
import { decodeHeaderValue, encodeHeaderValue } from "../../../src/protocol/rev2026/header-value.ts";
import { EventDecoder } from "../../../src/protocol/sse.ts";
import { jsonText } from "../../support/json-text.ts";

const SEEDED = { seed: 20260728, numRuns: 200 };
const CUTS = fc.array(fc.nat(200), { maxLength: 60, size: "max" });
const PADDING = "x".repeat(BULK_BYTES);

const joined = (pieces) => pieces.map((piece) => piece.text?.() ?? piece).join("");

/** Cuts bytes at each offset, counted from the end, which is where a padded message has its structure. */
function cutUp(whole, offsets) {
  const ends = [...offsets.map((offset) => whole.length - (offset % whole.length)), whole.length];
  return ends.sort((a, b) => a - b).map((to, index) => whole.subarray(ends[index - 1] ?? 0, to));
}

async function relayed(result, offsets = []) {
  const whole = Buffer.from(`{"jsonrpc":"2.0","id":7,"result":${result}}`);
  const { message, bulk } = await decodeWithin(new Blocks(cutUp(whole, offsets)));
  return { result: message.result, bulk };
}

function attempt(parse) {
  try {
    return parse();
  } catch {
    return undefined;
  }
}

describe("relaying JSON", () => {
  test("any value in a request is written as it was read", async () => {
    await fc.assert(
      fc.property(jsonText, (text) => JSON.stringify(parseBody(text)) === text),
      SEEDED,
    );
  });

  test.each([
    ["small", ""],
    ["large", PADDING],
  ])("any value in a %s result is written as it was read", async (_size, padding) => {
    const survives = fc.asyncProperty(jsonText, jsonText, CUTS, async (payload, other, cuts) => {
      const result = `{"content":["${padding}",${payload}],"structuredContent":${payload},"other":${other}}`;
      const success = await relayed(result, cuts);
      expect(joined(encodeAnswer(1, success))).toBe(`{"jsonrpc":"2.0","id":1,"result":${result}}`);
      expect(JSON.stringify(wholeResult(success))).toBe(result);
    });
    await fc.assert(survives, SEEDED);
  });

  test.each([0, 1, 2, 3])("escapes may lie anywhere in a long string (%i)", async (shift) => {
    const content = JSON.stringify(["x".repeat(shift) + '\\"'.repeat(BULK_BYTES / 2)]);
    const { result, bulk } = await relayed(`{"content":${content},"isError":true}`);
    expect([result, bulk[0][1].text() === content]).toEqual([{ isError: true }, true]);
  });

  test("a large result's payload is not parsed, and its other members are", async () => {
    const { result, bulk } = await relayed(`{ "isError" : true , "cont\\u0065nt" : ["${PADDING}"] }`);
    expect(result).toEqual({ isError: true });
    expect(bulk.map(([name]) => name)).toEqual(["content"]);
  });

  test("of duplicate keys in a large result, only the last goes on", async () => {
    const success = await relayed(
      `{"content":["${PADDING}"],"content":[1]},"result":{"content":[2],"content":[3]}`,
    );
    expect(joined(encodeAnswer(1, success))).toBe('{"jsonrpc":"2.0","id":1,"result":{"content":[3]}}');
  });

  test.each([`{"content":["${PADDING}"`, `{"content":["${PADDING}]}`, `{"a":"${PADDING}","content":}`])(
    "a large result that is cut short is not JSON (%#)",
    (result) => expect(relayed(result)).rejects.toThrow(SyntaxError),
  );

  test("a large result with line breaks stays one event", async () => {
    const success = await relayed(`{"content":[\r\n"${PADDING}",\n"a\\nb"\n]}`);
    const [event, ...more] = new EventDecoder(2 * BULK_BYTES).decode(
      Buffer.from(joined(asEvent(encodeAnswer(1, success)))),
    );
    expect(JSON.parse(event.data.text()).result.content).toEqual([PADDING, "a\nb"]);
    expect(more).toEqual([]);
  });

  test("a payload cannot add a member to a large result, or an event to its stream", async () => {
    const fragment = fc.constantFrom(...'[]{}",:\\\n\r1 é', '"isError":true', '"id":2', "\n\ndata: {}");
    const contained = fc.asyncProperty(
      fc.array(fragment, { maxLength: 8 }),
      CUTS,
      async (fragments, cuts) => {
        const success = await relayed(`{"content":["${PADDING}"${fragments.join("")}]}`, cuts).catch(
          () => {},
        );
        if (!success) return;
        const events = new EventDecoder(2 * BULK_BYTES).decode(
          Buffer.from(joined(asEvent(encodeAnswer(1, success)))),
        );
        expect(events).toHaveLength(1);
        const read = attempt(() => JSON.parse(events[0].data.text()));
        if (!read) return;
        const result = { content: expect.any(Array), ...success.result };
        expect(read).toEqual({ jsonrpc: "2.0", id: 1, result });
      },
    );
    await fc.assert(contained, SEEDED);
  });

  test("brackets inside strings do not count as nesting", () => {
    expect(parseBody(JSON.stringify(["\\", "[".repeat(500)]))).toHaveLength(2);
  });
});

describe("event streams", () => {
  test("any chunking and any line ending give the same messages", async () => {
    const cuts = fc.array(fc.nat(), { maxLength: 30 });
    const sameMessages = fc.property(
      fc.array(jsonText, { maxLength: 5 }),
      fc.constantFrom("\n", "\r\n", "\r"),
      cuts,
      (messages, end, offsets) => {
        const events = messages.map((data) => `: ping${end}event: message${end}data: ${data}${end}${end}`);
        const stream = Buffer.from(`\uFEFF${events.join("")}`);
        const ends = [
          ...offsets.map((offset) => offset % stream.length).sort((a, b) => a - b),
          stream.length,
        ];
        const decoder = new EventDecoder(1_000_000);
        const decoded = ends.flatMap((to, index) =>
          decoder.decode(stream.subarray(ends[index - 1] ?? 0, to)),
        );
        expect(decoded.map(({ data }) => data.text())).toEqual(messages);
      },
    );
    await fc.assert(sameMessages, SEEDED);
  });

  test("long lines come out whole among other fields, and nothing of them is held afterwards", async () => {
    const line = fc.tuple(
      fc.constantFrom("data: ", "data: ", ": ", "other: "),
      fc.constantFrom(3, 40_000, 300_000),
    );
    const sameData = fc.property(
      fc.array(fc.array(line, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 }),
      fc.constantFrom("\n", "\r\n", "\r"),
      fc.array(fc.nat(), { maxLength: 40, size: "max" }),
      (given, end, offsets) => {
        const events = given.map((lines) =>
          lines.map(([field, count], at) => [field, `é${at}`.repeat(count)]),
        );
        const text = events.map((lines) => lines.map((line) => line.join("") + end).join("") + end).join("");
        const decoder = new EventDecoder(4_000_000);
        const decoded = cutUp(Buffer.from(text), offsets).flatMap((chunk) => decoder.decode(chunk));
        const expected = events
          .map((lines) => lines.flatMap(([field, value]) => (field === "data: " ? [value] : [])).join("\n"))
          .filter((data) => data !== "");
        expect(decoded.map(({ data }, index) => data.text() === expected[index])).toEqual(
          expected.map(() => true),
        );
        decoder.finish();
        expect(decoder.size).toBeLessThan(1000);
      },
    );
    await fc.assert(sameData, { ...SEEDED, numRuns: 40 });
  });

  test("plain JSON that is labelled as a stream is one event, also after a byte order mark", () => {
    const decoder = new EventDecoder(10_000);
    const chunks = ["\uFEFF\n", ' {"a":\n', '"é"}\n'].map((text) => Buffer.from(text));
    const events = [...chunks.flatMap((chunk) => decoder.decode(chunk)), ...decoder.finish()];
    expect(events.map(({ data }) => JSON.parse(data.text()))).toEqual([{ a: "é" }]);
  });

  test("an event that outgrows the limit is noticed before it ends", () => {
    const decoder = new EventDecoder(10_000);
    decoder.decode(Buffer.from(`data: ${"x".repeat(10_000)}`));
    expect(decoder.overflowed).toBe(false);
    decoder.decode(Buffer.from("x".repeat(2000)));
    expect(decoder.overflowed).toBe(true);
  });
});

describe("headers", () => {
  test("any text survives as a header value", async () => {
    const text = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.constantFrom(" a", "a\t", "=?base64?YQ==?=", "\uFEFFa"),
    );
    const survives = fc.property(text, (value) => {
      const headers = new Headers({ "mcp-name": encodeHeaderValue(value) });
      expect(decodeHeaderValue(headers.get("mcp-name"))).toBe(value);
    });
    await fc.assert(survives, SEEDED);
  });

  test.each(["=?base64?SGVsbG8?=", "=?base64?SGVs!!!bG8=?=", "é"])("%s is not a header value", (value) => {
    expect(decodeHeaderValue(value)).toBeUndefined();
  });

  test.each([
    [null, true, false],
    ["*/*", true, false],
    ["Text/Event-Stream", false, true],
    ["text/*", false, true],
    ["application/json;q=0.9, text/event-stream;q=0.1", true, true],
    ["*/*, application/json; q=0", false, true],
    ["application/json, text/event-stream;q=0.0", true, false],
    ["text/html", false, false],
  ])("Accept: %s takes JSON: %s, a stream: %s", (accept, json, stream) => {
    expect(acceptedForms(accept)).toEqual({ json, stream });
  });
});
