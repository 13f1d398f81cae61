import { isExactNumber, type Json } from "../protocol/json.ts";

/** A JSON number as a double. Rounding keeps order, so only a tie between doubles needs `exact`. */
export interface ApproximateNumber {
  double: number;
  /** Whether the double stands for this number alone. */
  exact: boolean;
}

/** A double tells apart all decimals of up to 15 digits. */
const SHORT_DECIMAL = /^-?[\d.]{1,15}$/;

export function approximate(value: Json | undefined): ApproximateNumber | undefined {
  if (typeof value === "number") return { double: value, exact: true };
  if (!isExactNumber(value)) return undefined;
  return { double: Number(value.rawJSON), exact: SHORT_DECIMAL.test(value.rawJSON) };
}

/** The sign of `a - b`; undefined if they differ by less than a double can show. */
export function compare(a: ApproximateNumber, b: ApproximateNumber): number | undefined {
  if (a.double !== b.double) return a.double < b.double ? -1 : 1;
  return a.exact && b.exact ? 0 : undefined;
}

/** Whether a value is an integer. Undefined if that is in doubt, as for `1.0`, on which validators disagree. */
export function isInteger(value: Json): boolean | undefined {
  if (!isExactNumber(value)) return Number.isInteger(value);
  if (/^-?\d+$/.test(value.rawJSON)) return true;
  const double = Number(value.rawJSON);
  return Number.isFinite(double) && !Number.isInteger(double) ? false : undefined;
}
