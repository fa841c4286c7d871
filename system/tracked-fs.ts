// The reads of `node:fs` that no `tryStat` call covers, as dependencies of a `TrackedCache`.

import { type Dirent, existsSync, readdirSync } from "node:fs";
import { type ReadKind, trackRead } from "./dependencies.ts";
import { getErrorCode } from "./errors.ts";

const EXISTENCE: ReadKind<boolean> = {
  name: "exists",
  read: existsSync,
  summarize: (exists) => exists,
  includesContent: () => false,
};

const LISTING: ReadKind<Dirent[] | Error> = {
  name: "listing",
  read(path) {
    try {
      return readdirSync(path, { withFileTypes: true });
    } catch (error) {
      return error as Error;
    }
  },
  summarize(result) {
    if (Array.isArray(result))
      return result.map((entry) => `${entry.name}/${entry.isDirectory()}/${entry.isSymbolicLink()}`).join("/");
    // An error such as EMFILE can end without a change to the directory.
    return /^(ENOENT|ENOTDIR)$/.test(getErrorCode(result) ?? "") ? result.message : Number.NaN;
  },
  includesContent: () => true,
};

export function pathExists(path: string): boolean {
  return trackRead(EXISTENCE, path);
}

/** Throws like `readdirSync`. */
export function listDirectoryEntries(directory: string): Dirent[] {
  const result = trackRead(LISTING, directory);
  if (!Array.isArray(result)) throw result;
  return result;
}

/** Throws like `readdirSync`. */
export function listDirectoryNames(directory: string): string[] {
  return listDirectoryEntries(directory).map(({ name }) => name);
}
