import { isRecord } from "../../system/errors.ts";
import { parseExactJson } from "../../system/json.ts";

/** After this many candidate objects, the remainder becomes `strayText`, which is still searched for a refusal. */
const MAX_CANDIDATES = 2000;

export interface SplitOutput {
  objects: Record<string, unknown>[];
  strayText: string;
  /** The source text of the objects with a duplicate key, for which parsing keeps only the last value. */
  duplicateKeyText: string;
}

/** Splits `text` into its top-level JSON objects and the text around them, in one pass. */
export function extractJsonObjects(text: string): SplitOutput {
  const objects: Record<string, unknown>[] = [];
  const objectStart = /\{\s*["}]/g;
  let strayText = "";
  let duplicateKeyText = "";
  let consumedLength = 0;
  for (
    let attemptCount = 0, match = objectStart.exec(text);
    match && attemptCount < MAX_CANDIDATES;
    attemptCount++, match = objectStart.exec(text)
  ) {
    const extent = scanObject(text, match.index);
    if (!extent) break;
    const { end, keyCount } = extent;
    objectStart.lastIndex = end;
    const value = tryParseJson(text.slice(match.index, end));
    if (!isRecord(value)) continue;
    objects.push(value);
    if (countKeys(value) < keyCount) duplicateKeyText += text.slice(match.index, end);
    strayText += text.slice(consumedLength, match.index);
    consumedLength = end;
  }
  return { objects, strayText: (strayText + text.slice(consumedLength)).trim(), duplicateKeyText };
}

function scanObject(text: string, start: number): { end: number; keyCount: number } | undefined {
  let keyCount = 0;
  let depth = 0;
  let inString = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (inString && character === "\\") index++;
    else if (character === '"') inString = !inString;
    else if (!inString && character === ":") keyCount++;
    else if (!inString && character === "{") depth++;
    else if (!inString && character === "}" && --depth === 0) return { end: index + 1, keyCount };
  }
  return undefined;
}

/** Counts the keys of `root` at every depth. Iterative, because the nesting depth can overflow the call stack. */
function countKeys(root: object): number {
  let keyCount = 0;
  const stack = [root];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const values = Object.values(next);
    if (!Array.isArray(next)) keyCount += values.length;
    for (const value of values)
      if (typeof value === "object" && value !== null && !JSON.isRawJSON(value)) stack.push(value);
  }
  return keyCount;
}

export function tryParseJson(text: string): unknown {
  try {
    return parseExactJson(text);
  } catch {
    return undefined;
  }
}
