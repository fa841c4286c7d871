import { readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { sha256 } from "../../system/hash.ts";
import { tryStat } from "../../system/stat.ts";
import { createDirectory, readTextFile, replaceFile } from "./files.ts";

/** The suffix of the backups that version 0.1.0 wrote beside a file. */
const RELEASED_SUFFIX = /^\.hookcell-(\d{8}T\d+Z)\.bak$/;

/** Keeps two versions of each settings file in a private directory: before the first edit, and before the latest one. */
export class Backups {
  readonly directory: string;

  constructor(parentDirectory: string) {
    this.directory = join(parentDirectory, "backups");
  }

  /** Stores `text`, the current content of `path`. */
  readonly save = (path: string, text: string): void => {
    // Every user must be able to enter the managed directory, which would otherwise be created with the backup's mode.
    createDirectory(dirname(this.directory), 0o755);
    const original = readTextFile(this.#getPath(path, "original"));
    if (original !== text) replaceFile(this.#getPath(path, original === null ? "original" : "previous"), text, 0o600);
  };

  /** Returns `directory` if it has a backup. */
  findDirectory(): string | undefined {
    return tryStat(this.directory) && this.directory;
  }

  /** Deletes the backups of `path`, which must have been restored to its text before the install. */
  discard(path: string): void {
    for (const version of ["original", "previous"]) rmSync(this.#getPath(path, version), { force: true });
    if (tryStat(this.directory) && readdirSync(this.directory).length === 0)
      rmSync(this.directory, { recursive: true });
  }

  /** Moves the backups that version 0.1.0 left beside `path` into `directory`. */
  collect(path: string): void {
    for (const name of tryStat(dirname(path)) ? readdirSync(dirname(path)) : []) {
      const time = name.startsWith(basename(path)) && RELEASED_SUFFIX.exec(name.slice(basename(path).length))?.[1];
      if (!time) continue;
      const releasedPath = join(dirname(path), name);
      replaceFile(this.#getPath(path, time), readTextFile(releasedPath), 0o600);
      rmSync(releasedPath);
    }
  }

  #getPath(path: string, version: string): string {
    return join(this.directory, `${basename(path)}.${sha256(path).slice(0, 8)}.${version}`);
  }
}
