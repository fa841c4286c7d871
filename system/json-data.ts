import { isDeepStrictEqual } from "node:util";
import type { Node } from "jsonc-parser";

export interface RepeatedKey {
  key: string;
  /** The top-level key that is or contains `key`. */
  topKey: string;
  offset: number;
  /** The earlier value is not empty and differs from the value that replaces it. */
  losesValue: boolean;
}

/**
 * Converts a syntax tree to data as `JSON.parse` does: the last value of a repeated key wins, and `__proto__` is an
 * ordinary key. Appends each repetition to `repeatedKeys`.
 */
export function convertTree(node: Node, repeatedKeys: RepeatedKey[], topKey?: string): unknown {
  const { type, value: literal, children = [] } = node;
  if (type === "array") return children.map((child) => convertTree(child, repeatedKeys, topKey));
  if (type !== "object") return literal;
  const entries = new Map<string, unknown>();
  for (const { offset, children: [keyNode, valueNode] = [] } of children) {
    const key = String(keyNode?.value);
    const value = valueNode && convertTree(valueNode, repeatedKeys, topKey ?? key);
    if (entries.has(key)) {
      const earlier = entries.get(key);
      const losesValue = ![value, null, [], {}].some((harmless) => isDeepStrictEqual(earlier, harmless));
      repeatedKeys.push({ key, topKey: topKey ?? key, offset, losesValue });
    }
    entries.set(key, value);
  }
  return Object.fromEntries(entries);
}
