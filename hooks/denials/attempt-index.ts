import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { EntryChange, PathAttempt } from "../sandbox/observation.ts";

const VISITS = ["read", "stat", "lstat"] as const;

/** Answers questions about all path attempts of one run. Most runs ask none, so the index is built on first use. */
export class AttemptIndex {
  readonly #attempts: readonly PathAttempt[];
  /** The index of each attempt, by its operation and path. */
  #indexes: Map<string, number> | undefined;

  constructor(attempts: readonly PathAttempt[]) {
    this.#attempts = attempts;
  }

  has(operation: PathAttempt["operation"] | EntryChange, path: string): boolean {
    return this.#getIndexes().has(`${operation} ${path}`);
  }

  hasExecuted(namePattern: RegExp): boolean {
    return this.#attempts.some(({ operation, path }) => operation === "execute" && namePattern.test(basename(path)));
  }

  hasRead(isMatch: (path: string) => boolean): boolean {
    return this.#attempts.some(({ operation, path }) => operation === "read" && isMatch(path));
  }

  /** Whether the run attempted a path below `directory`. */
  isTraversed(directory: string): boolean {
    return this.#getIndexes().has(`traverse ${directory}`);
  }

  /** Whether the run reached `path` by visiting the entries of its directory, as `grep -r` does, and not by its name. */
  isEnumerated({ operation, path }: PathAttempt): boolean {
    const directory = dirname(path);
    const indexes = this.#getIndexes();
    const listingIndex = indexes.get(`read ${directory}`) ?? Number.POSITIVE_INFINITY;
    const isAfterListing = (key: string): boolean => (indexes.get(key) ?? -1) > listingIndex;
    if (!isAfterListing(`${operation} ${path}`)) return false;
    const siblings = listEntries(directory).filter((sibling) => sibling !== path);
    const visited = siblings.filter((sibling) => VISITS.some((visit) => isAfterListing(`${visit} ${sibling}`)));
    return visited.length > siblings.length / 2;
  }

  #getIndexes(): Map<string, number> {
    if (this.#indexes) return this.#indexes;
    const indexes = new Map<string, number>();
    for (const [index, { operation, path, entryChange }] of this.#attempts.entries()) {
      if (entryChange) indexes.set(`${entryChange} ${path}`, index);
      indexes.set(`${operation} ${path}`, index);
      for (let parent = dirname(path); !indexes.has(`traverse ${parent}`); parent = dirname(parent))
        indexes.set(`traverse ${parent}`, index);
    }
    this.#indexes = indexes;
    return indexes;
  }
}

/** Returns the path of each entry of `directory`, or none if it cannot be listed. */
export function listEntries(directory: string): string[] {
  try {
    return readdirSync(directory).map((name) => join(directory, name));
  } catch {
    return [];
  }
}
