/** Said of a number that `losesDigits`. It is not quoted: it may be a secret. */
export const LOSES_DIGITS =
  "a number cannot be kept digit for digit; shorten it, or put it in quotes as text";

function significantDigits(decimal: string): string {
  return decimal
    .replace(/e.*|\D/gi, "")
    .replace(/^0+/, "")
    .replace(/(?<!0)0+$/, "");
}

/** Whether a number, read as a double and written out again, would be another one. */
export function losesDigits(written: string, value: number): boolean {
  if (Number.isSafeInteger(value) && !/^[^x]*[.e]/i.test(written)) return false;
  if (!Number.isFinite(value)) return true;
  const digits = significantDigits(written);
  if (digits === significantDigits(String(value))) return false;
  // Many programs print a fraction with 17 digits, where fewer name the same double.
  return Number.isInteger(value) || digits !== significantDigits(value.toPrecision(17));
}
