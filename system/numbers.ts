/** Returns `value` with each number in a form that `JSON.stringify` writes unchanged: -0, ±Infinity and bigints become raw JSON. */
export function encodeNumbers<Value>(value: Value): Value {
  return mapLeaves(value, (leaf) => {
    if (typeof leaf === "bigint") return JSON.rawJSON(String(leaf));
    if (leaf === Infinity || leaf === -Infinity) return JSON.rawJSON(leaf > 0 ? "1e999" : "-1e999");
    return Object.is(leaf, -0) ? JSON.rawJSON("-0.0") : leaf;
  });
}

/** Returns `value` with each raw JSON number as the nearest double. */
export function roundRawNumbers<Value>(value: Value): Value {
  return mapLeaves(value, (leaf) => (JSON.isRawJSON(leaf) ? Number(leaf.rawJSON) : leaf));
}

/** Returns an error message if `roundRawNumbers` would change a number of `value`. */
export function validateDoublePrecision(value: unknown): string | undefined {
  let inexactLiteral: string | undefined;
  mapLeaves(value, (leaf) => {
    if (JSON.isRawJSON(leaf) && !isDoubleLiteral(leaf.rawJSON)) inexactLiteral ??= leaf.rawJSON;
    return leaf;
  });
  if (inexactLiteral === undefined) return undefined;
  return `The tool takes double-precision numbers, so ${inexactLiteral} would become ${Number(inexactLiteral)}.`;
}

/** Whether `literal` is a double printed to its own number of digits, as 0.10000000000000001 and 2^63 are. */
function isDoubleLiteral(literal: string): boolean {
  const extractDigits = (text: string): string => text.replace(/e.*|\D/gi, "").replace(/^0+/, "");
  const digits = extractDigits(literal);
  if (digits.length === 0) return true;
  return digits.length <= 100 && extractDigits(Number(literal).toPrecision(digits.length)) === digits;
}

/** Maps all but arrays and plain objects. Returns `value` itself if no leaf changes. */
function mapLeaves<Value>(value: Value, mapLeaf: (leaf: unknown) => unknown): Value {
  const isObject = typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
  // Callers replace a number only with another representation of it.
  if (!isObject && !Array.isArray(value)) return mapLeaf(value) as Value;
  const entries = Object.entries(value);
  const mapped = entries.map(([key, child]) => [key, mapLeaves(child, mapLeaf)] as const);
  if (mapped.every(([, child], index) => Object.is(child, entries[index]?.[1]))) return value;
  return (isObject ? Object.fromEntries(mapped) : mapped.map(([, child]) => child)) as Value;
}
