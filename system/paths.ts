import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { type ReadKind, trackRead } from "./dependencies.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** Resolves symbolic links in as much of an absolute path as exists. */
export function resolveRealPath(path: string): string {
  return trackRead(REAL_PATH, path);
}

const REAL_PATH: ReadKind<string> = {
  name: "realpath",
  read: readRealPath,
  summarize: (realPath) => realPath,
  includesContent: () => false,
};

function readRealPath(path: string): string {
  try {
    // `existsSync` is faster than catching ENOENT.
    if (path.isWellFormed() && existsSync(path)) return realpathSync.native(path);
  } catch {
    // `path` was deleted after the check.
  }
  return path === dirname(path) ? path : join(readRealPath(dirname(path)), basename(path));
}

/** Whether `path` equals `directory` or is below it. Both must be normalized. */
export function isWithin(path: string, directory: string): boolean {
  return path === directory || directory === "/" || (path.startsWith(directory) && path[directory.length] === "/");
}

/** Resolves a path from a config file: absolute, under `~`, or relative to `base`. */
export function expandPath(path: string, home: string, base: string): string {
  return resolve(
    base,
    path.replace(/^~(?=\/|$)/, () => home),
  );
}
