import { isExactNumber, isObject, type Json } from "../protocol/json.ts";
import { approximate, compare, isInteger } from "./numbers.ts";
import { CHARACTERS_PER_STEP, type Context, type Keyword, problem, quote, type Verdict } from "./verdict.ts";

/** True, false, or undefined if it cannot be told. */
type Maybe = boolean | undefined;

const TYPES = new Map<Json, { noun: string; test: (value: Json) => Maybe }>([
  ["null", { noun: "null", test: (value) => value === null }],
  ["boolean", { noun: "a boolean", test: (value) => typeof value === "boolean" }],
  ["string", { noun: "a string", test: (value) => typeof value === "string" }],
  ["number", { noun: "a number", test: (value) => typeof value === "number" || isExactNumber(value) }],
  ["integer", { noun: "an integer", test: isInteger }],
  ["array", { noun: "an array", test: Array.isArray }],
  ["object", { noun: "an object", test: isObject }],
]);

export const VALUE_KEYWORDS: Record<string, Keyword> = {
  type(argument, value, context) {
    const names = Array.isArray(argument) ? argument : [argument];
    context.spend(names.length + costOf(value));
    if (typeof argument === "string" && TYPES.get(argument)?.test(value)) return "valid";
    const answers = names.map((name) => TYPES.get(name)?.test(value));
    return some(answers) ?? problem(`must be ${names.map((name) => TYPES.get(name)?.noun).join(" or ")}`);
  },
  const: (argument, value, context) => oneOfValues([argument], value, context),
  enum: (argument, value, context) =>
    Array.isArray(argument) ? oneOfValues(argument, value, context) : "unknown",

  minimum: bound("at least", (sign) => sign >= 0),
  maximum: bound("at most", (sign) => sign <= 0),
  exclusiveMinimum: bound("greater than", (sign) => sign > 0),
  exclusiveMaximum: bound("less than", (sign) => sign < 0),

  /** Whole numbers only, since validators round fractions in different ways. */
  multipleOf(argument, value) {
    if (typeof value !== "number" || typeof argument !== "number") return "unknown";
    if (!Number.isSafeInteger(value) || !Number.isSafeInteger(argument) || argument <= 0) return "unknown";
    return value % argument === 0 ? "valid" : problem(`must be a multiple of ${argument}`);
  },

  minLength: length("at least", (count, limit) => count >= limit),
  maxLength: length("at most", (count, limit) => count <= limit),
};

function bound(phrase: string, allows: (sign: number) => boolean): Keyword {
  return (argument, value, context) => {
    context.spend(costOf(value) + costOf(argument));
    const [number, limit] = [approximate(value), approximate(argument)];
    if (!number) return "valid";
    const sign = limit && compare(number, limit);
    if (sign === undefined) return "unknown";
    return allows(sign) ? "valid" : problem(`must be ${phrase} ${quote(argument)}`);
  };
}

/** JSON Schema counts code points and many upstreams count UTF-16 units, so a refusal needs both to agree. */
function length(phrase: string, allows: (count: number, limit: number) => boolean): Keyword {
  return (limit, value, context) => {
    if (typeof value !== "string") return "valid";
    if (typeof limit !== "number") return "unknown";

    const byUnits = allows(value.length, limit);
    const couldDiffer = byUnits !== allows(Math.ceil(value.length / 2), limit);
    if (couldDiffer) {
      context.spend(value.length / CHARACTERS_PER_STEP);
      const codePoints = value.replace(/[\u{10000}-\u{10ffff}]/gu, "_").length;
      if (allows(codePoints, limit) !== byUnits) return "unknown";
    }
    return byUnits ? "valid" : problem(`must have ${phrase} ${limit} characters`);
  };
}

function oneOfValues(allowed: Json[], value: Json, context: Context): Verdict {
  const verdict = some(allowed.map((candidate) => equals(candidate, value, context)));
  if (verdict) return verdict;

  const [only = null] = allowed;
  context.spend(JSON.stringify(allowed).length / CHARACTERS_PER_STEP);
  return problem(allowed.length === 1 ? `must be ${quote(only)}` : `must be one of ${quote(allowed)}`);
}

/** The verdict when one of several alternatives must hold. Undefined if none does, which is a problem. */
function some(answers: Maybe[]): "valid" | "unknown" | undefined {
  if (answers.includes(true)) return "valid";
  return answers.length === 0 || answers.includes(undefined) ? "unknown" : undefined;
}

function equals(a: Json | undefined, b: Json | undefined, context: Context): Maybe {
  context.spend(1 + costOf(a) + costOf(b));
  const [x, y] = [approximate(a), approximate(b)];
  if (x && y) {
    const sign = compare(x, y);
    return sign === undefined ? undefined : sign === 0;
  }
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && all(a.map((item, index) => equals(item, b[index], context)));
  }
  if (isObject(a) && isObject(b)) {
    const [keys, otherKeys] = [Object.keys(a), Object.keys(b)];
    context.spend(keys.length + otherKeys.length);
    const sameKeys = keys.length === otherKeys.length && keys.every((key) => Object.hasOwn(b, key));
    return sameKeys && all(keys.map((key) => equals(a[key], b[key], context)));
  }
  if (typeof a === "string") context.spend(a.length / CHARACTERS_PER_STEP);
  return a === b;
}

function all(answers: Maybe[]): Maybe {
  if (answers.includes(false)) return false;
  return answers.includes(undefined) ? undefined : true;
}

/** The steps that it takes to read a number, which may have millions of digits. */
function costOf(value: Json | undefined): number {
  return isExactNumber(value) ? value.rawJSON.length / CHARACTERS_PER_STEP : 0;
}
