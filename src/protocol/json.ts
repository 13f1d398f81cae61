import { shapeOf } from "./scan.ts";

declare global {
  interface JSON {
    rawJSON(text: string): ExactNumber;
    isRawJSON(value: unknown): value is ExactNumber;
  }
}

/** A number whose digits a double would change. `JSON.stringify` writes it back as it was read. */
export interface ExactNumber {
  readonly rawJSON: string;
}

export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source;
  return typeof value === "number" && source !== undefined && source !== String(value)
    ? JSON.rawJSON(source)
    : value;
}

/**
 * Parses JSON so that `JSON.stringify` gives every digit back. Of duplicate keys, the last wins. A reviver
 * makes parsing many times slower, so one is used only if some number needs it.
 */
export function parseJson(text: string, { exactNumbers } = shapeOf(text)): Json {
  return exactNumbers > 0 ? JSON.parse(text, keepDigits) : JSON.parse(text);
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isExactNumber(value);
}

/** Raw JSON has no prototype, so `instanceof` rules out other objects before the far slower `isRawJSON`. */
export function isExactNumber(value: unknown): value is ExactNumber {
  return typeof value === "object" && !(value instanceof Object) && JSON.isRawJSON(value);
}

/** JSON text that does not depend on the order of keys. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, member) =>
    isObject(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  );
}
