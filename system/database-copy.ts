import { chmodSync, copyFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { Database } from "./database.ts";
import { getErrorCode } from "./errors.ts";

/**
 * Calls `open` with a temporary copy of the database `file`, or with a new database if `file` does not exist. SQLite
 * cannot read a WAL database in place without writing to its directory. Changes to the copy are discarded.
 */
export function openDatabaseCopy(file: string, open: (copy: string) => Database): Database {
  const directory = mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "hookcell-"));
  const copy = join(directory, basename(file));
  try {
    for (const suffix of ["", "-wal", "-journal"]) copyIfExists(file + suffix, copy + suffix);
    const database = open(copy);
    // The first read opens the write-ahead log, after which SQLite needs none of the paths.
    database.pragma("schema_version");
    return database;
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

function copyIfExists(source: string, destination: string): void {
  try {
    copyFileSync(source, destination);
    chmodSync(destination, 0o600);
  } catch (error) {
    if (getErrorCode(error) !== "ENOENT") throw error;
  }
}
