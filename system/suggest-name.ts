import { distance } from "fastest-levenshtein";

/** Returns the entry of `names` closest to `input`, within one edit per three letters, ignoring case, `_` and `-`. */
export function findClosestName(input: string, names: readonly string[]): string | undefined {
  const normalizeName = (name: string): string => name.toLowerCase().replace(/[_-]/g, "");
  const word = normalizeName(input);
  const sortLetters = (text: string): string => [...text].sort().join("");
  let closestName: string | undefined;
  let limit = Math.min(3, Math.max(1, Math.floor(word.length / 3)));
  for (const name of names) {
    const other = normalizeName(name);
    if (Math.abs(other.length - word.length) > limit) continue;
    const edits = distance(word, other);
    // A transposition counts as one edit.
    const typoCount = edits === 2 && sortLetters(word) === sortLetters(other) ? 1 : edits;
    if (typoCount <= limit) [closestName, limit] = [name, typoCount - 1];
  }
  return closestName;
}
