import { isRecord } from "./errors.ts";

/** Matches text that may hold a number that a double does not represent: 16 or more digits, a large exponent, or -0. */
const POSSIBLY_INEXACT = /\d[\d.]{15}|\d[eE][-+]?\d{3}|-0(\.0+)?(?![\d.])/;

/**
 * Parses JSON without changing any value. A number that `JSON.stringify` would write back as a different value, such as
 * an integer above 2^53, becomes a `JSON.rawJSON` object, which serializes to its source text.
 */
export function parseExactJson(text: string): unknown {
  if (!POSSIBLY_INEXACT.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key, value: unknown, { source }: { source?: string }) =>
    typeof value === "number" && source && normalizeDecimal(source) !== normalizeDecimal(JSON.stringify(value))
      ? JSON.rawJSON(source)
      : value,
  );
}

/** Returns the same string for two JSON numbers if and only if they have the same sign and decimal value. */
function normalizeDecimal(number: string): string {
  const [, sign, integer, fraction = "", exponent = "0"] = /^(-?)(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(number) ?? [];
  if (integer === undefined) return number;
  const digits = (integer + fraction).replace(/^0+/, "");
  const significand = digits.replace(/(?<!0)0+$/, "");
  const scale = Number(exponent) - fraction.length + digits.length - significand.length;
  return significand ? `${sign}${significand}e${scale}` : `${sign}0`;
}

export function getNestedValue(data: unknown, path: readonly string[]): unknown {
  return path.reduce((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), data);
}
