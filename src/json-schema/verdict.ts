import type { Json, JsonObject } from "../protocol/json.ts";

const LONGEST_QUOTE = 200;

/** How much text counts as one step of work. */
export const CHARACTERS_PER_STEP = 100;

/** Where and how a value certainly breaks its schema. */
export interface Problem {
  /** From the arguments down to the field. */
  path: (string | number)[];
  /** Completes a sentence that starts with the field. */
  text: string;
}

/**
 * The result of checking a value against a schema. "unknown" means that it depends on a keyword which is left to
 * the upstream. Calling that valid would not do: under `not`, `oneOf` or `if` it would refuse a good call.
 */
export type Verdict = "valid" | "unknown" | Problem;

/** What a keyword may ask of the evaluation that it is a part of. */
export interface Context {
  check(schema: Json | undefined, value: Json | undefined): Verdict;
  /** The schema that a `$ref` names, if it is in this document. */
  resolve(reference: string): Json | undefined;
  /** Charges work, and ends the evaluation once too much is done. */
  spend(steps: number): void;
}

/** Checks `value` by one keyword of `schema`, whose own value is `argument`. */
export type Keyword = (argument: Json, value: Json, context: Context, schema: JsonObject) => Verdict;

export function problem(text: string): Problem {
  return { path: [], text };
}

export function isProblem(verdict: Verdict): verdict is Problem {
  return typeof verdict === "object";
}

/** Puts a key or an index at the front of a problem's path. */
export function at(step: string | number, verdict: Verdict): Verdict {
  return isProblem(verdict) ? { path: [step, ...verdict.path], text: verdict.text } : verdict;
}

/** Checks each item. Gives the first problem, or else "unknown" if any item is unknown. */
export function every<T>(items: T[], check: (item: T, index: number) => Verdict): Verdict {
  let result: Verdict = "valid";
  for (let index = 0; index < items.length; index++) {
    const verdict = check(items[index] as T, index);
    if (isProblem(verdict)) return verdict;
    if (verdict === "unknown") result = verdict;
  }
  return result;
}

export function quote(value: Json): string {
  const text = JSON.stringify(typeof value === "string" ? value.slice(0, LONGEST_QUOTE) : value);
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE).toWellFormed()}...` : text;
}

export function describe({ path, text }: Problem): string {
  if (path.length === 0) return `the arguments ${text}`;
  const field = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
  return `${quote(field.replace(/^\./, ""))} ${text}`;
}
