/** Said of a number that `losesDigits`. It is not quoted: it may be a secret. */
export const LOSES_DIGITS =
  "a number cannot be kept digit for digit; shorten it, or put it in quotes as text";

const FRACTION_OR_EXPONENT = /^[^x]*[.e]/i;

/** Leaves out the sign, the exponent, and the zeros at either end. */
function significantDigits(decimal: string): string {
  return decimal
    .replace(/e.*|\D/gi, "")
    .replace(/^0+/, "")
    .replace(/(?<!0)0+$/, "");
}

/**
 * Whether a whole number, which may be an id, would be written out again as another one, or any number as null.
 * What has a fraction or an exponent is a measure, and stands for the nearest double.
 */
export function losesDigits(written: string, value: number): boolean {
  if (!Number.isFinite(value)) return true;
  if (Number.isSafeInteger(value) || FRACTION_OR_EXPONENT.test(written)) return false;
  return significantDigits(written) !== significantDigits(String(value));
}
