import { expect, test } from "vitest";
import { BLOCK_BYTES } from "../../../src/platform/blocks.ts";
import { SharedText } from "../../../src/platform/shared-text.ts";

const textOf = (bytes) => bytes && Buffer.from(bytes).toString();

test("a message shows nothing of an earlier one, and one that does not fit is declined", () => {
  const shared = new SharedText('["é"]');
  expect(textOf(shared.between("a long beginning ", " and a long end"))).toBe(
    'a long beginning ["é"] and a long end',
  );
  expect(textOf(shared.between("<", "é>"))).toBe('<["é"]é>');
  expect(shared.between("é", "")).toBeUndefined();
  expect(shared.between("x".repeat(1025), "")).toBeUndefined();
  expect(shared.between("", "é".repeat(513))).toBeUndefined();
  expect(textOf(shared.between("<<", "é>"))).toBe('<<["é"]é>');
  expect(textOf(shared.between("<", "é>"))).toBe('<["é"]é>');
  expect(shared.text()).toBe('["é"]');
});

test("it outlives a message that recycles its blocks", () => {
  const text = "x".repeat(BLOCK_BYTES - 2048);
  const shared = new SharedText(text);
  shared.recycle();
  expect(shared.text()).toBe(text);
});
