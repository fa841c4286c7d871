import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "better-sqlite3";
import type { ErrorCode } from "./error-codes.ts";
import { getErrorCode, getErrorMessage, HookcellError } from "./errors.ts";
import { assertSharedLocks, isOnNetworkFileSystem } from "./network-file-system.ts";

export type Database = Sqlite.Database;

export interface DatabaseOptions {
  /** SQL that takes the format from version N to N + 1. Released entries never change. */
  migrations: readonly string[];
  /** `full` survives a power cut; `normal` survives a crash of the process, and is much faster. */
  durability?: "full" | "normal";
  lockTimeoutMs?: number;
}

const MAX_RETRY_DELAY_MS = 50;

const inodes = new WeakMap<Database, number | undefined>();

/** Opens or creates a private SQLite file (or `:memory:`) and brings its format up to date. A newer one is refused. */
export function openDatabase(
  file: string,
  { migrations, durability = "normal", lockTimeoutMs = 5000 }: DatabaseOptions,
): Database {
  return translateDatabaseErrors(file, () => {
    const isStored = file !== ":memory:";
    if (isStored && !existsSync(file)) createDatabaseFile(file, migrations, lockTimeoutMs);
    const stats = isStored ? statSync(file) : undefined;
    // SQLite would treat a file this short as a new database, and silently lose its contents.
    if (stats?.isFile() && stats.size < 512) throw createCorruptionError(file, "the file is truncated");
    // A write-ahead log needs shared memory, which two machines do not have. A rollback journal needs only file locks.
    const isOnNetwork = isStored && isOnNetworkFileSystem(file);
    if (isOnNetwork) assertSharedLocks(file);
    const open = (): Database =>
      openConnection(file, lockTimeoutMs, (database) => {
        inodes.set(database, stats?.ino);
        const needsMigration = getPendingMigrations(database, migrations).length > 0;
        if (isOnNetwork) database.pragma("journal_mode = truncate");
        if (needsMigration) applyMigrations(database, migrations);
        database.pragma(`synchronous = ${durability}`);
      });
    return isOnNetwork ? retryWhileBusy(open, lockTimeoutMs) : open();
  });
}

/**
 * SQLite leaves write-ahead log mode only if no other connection is open, and does not wait for that. Random delays let
 * one of several processes that open the file at once be the only one.
 */
function retryWhileBusy(open: () => Database, timeoutMs: number): Database {
  const deadline = performance.now() + timeoutMs;
  while (true) {
    try {
      return open();
    } catch (error) {
      if (!getErrorCode(error)?.startsWith("SQLITE_BUSY") || performance.now() >= deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.random() * MAX_RETRY_DELAY_MS);
    }
  }
}

/** Whether the file of `database` has been deleted or replaced. SQLite would keep using the old inode. */
export function isFileReplaced(database: Database): boolean {
  return statSync(database.name, { throwIfNoEntry: false })?.ino !== inodes.get(database);
}

/**
 * Acquires an exclusive SQLite lock on the empty `file`, and returns a function that releases the lock. The kernel also
 * releases it when the process ends, so no stale lock remains.
 */
export function acquireLock(file: string, timeoutMs: number): () => void {
  return translateDatabaseErrors(file, () => {
    createPrivateFile(file);
    const lockConnection = openConnection(file, timeoutMs, (database) =>
      database.exec("pragma journal_mode = memory; begin exclusive"),
    );
    return () => lockConnection.close();
  });
}

export function createCorruptionError(file: string, cause: unknown): HookcellError {
  const hint = "The database is corrupt: restore it from a backup, or move it aside to start afresh.";
  return new HookcellError("database-corrupt", `Cannot use ${file}: ${getErrorMessage(cause)}.`, hint, { cause });
}

/** Runs `work`, and converts SQLite and file-system errors into a `HookcellError` that names `file` and the fix. */
export function translateDatabaseErrors<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    const code = getErrorCode(cause) ?? "";
    const createError = (errorCode: ErrorCode, hint: string): HookcellError =>
      new HookcellError(errorCode, `Cannot use ${file}: ${getErrorMessage(cause)}.`, hint, { cause });
    if (/^SQLITE_(BUSY|LOCKED)/.test(code))
      throw createError("database-locked", "Close the program that holds it, and try again.");
    if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) throw createCorruptionError(file, cause);
    if (/^(SQLITE_FULL|ENOSPC|EDQUOT)/.test(code))
      throw createError("database-full", "Free some disk space, and try again.");
    if (/^(SQLITE_(IOERR|CANTOPEN|READONLY|PERM)|E[A-Z]+$)/.test(code))
      throw createError("database-unusable", "Check its permissions and the free disk space.");
    if (code === "SQLITE_ERROR") throw createError("database-unusable", "Its tables do not match its format version.");
    throw cause;
  }
}

function openConnection(file: string, timeout: number, prepare: (database: Database) => void): Database {
  const database = new Sqlite(file, { timeout, fileMustExist: true });
  try {
    prepare(database);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Creates `file` atomically, and deletes any journals that an earlier database left at that path. */
function createDatabaseFile(file: string, migrations: readonly string[], lockTimeoutMs: number): void {
  const release = acquireLock(join(dirname(file), "create.lock"), lockTimeoutMs);
  try {
    if (existsSync(file)) return;
    const temporaryPath = `${file}.new`;
    for (const stale of [temporaryPath, `${file}-wal`, `${file}-shm`, `${file}-journal`])
      rmSync(stale, { force: true });
    createPrivateFile(temporaryPath);
    openConnection(temporaryPath, 0, (database) => {
      database.pragma("journal_mode = memory");
      applyMigrations(database, migrations);
      if (!isOnNetworkFileSystem(temporaryPath)) database.pragma("journal_mode = wal");
    }).close();
    renameSync(temporaryPath, file);
  } finally {
    release();
  }
}

function createPrivateFile(file: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    // "wx" fails if `file` exists: closing a descriptor of it would release this process's POSIX locks.
    closeSync(openSync(file, "wx", 0o600));
  } catch (error) {
    if (getErrorCode(error) !== "EEXIST") throw error;
  }
}

function getPendingMigrations(database: Database, migrations: readonly string[]): readonly string[] {
  const version = Number(database.pragma("user_version", { simple: true }));
  if (version <= migrations.length) return migrations.slice(version);
  throw new HookcellError(
    "database-newer",
    `${database.name} has format version ${version}, and this hookcell reads up to ${migrations.length}.`,
    "The file was not modified. Upgrade hookcell, then upgrade the gateway with: hookcell install",
  );
}

function applyMigrations(database: Database, migrations: readonly string[]): void {
  database
    .transaction(() => {
      for (const step of getPendingMigrations(database, migrations)) database.exec(step);
      database.pragma(`user_version = ${migrations.length}`);
    })
    .immediate();
}

/** Like `acquireLock`, but returns `undefined` if another connection still holds the lock after `timeoutMs`. */
export function tryLock(file: string, timeoutMs = 0): (() => void) | undefined {
  try {
    return acquireLock(file, timeoutMs);
  } catch (error) {
    if (getErrorCode(error) === "database-locked") return undefined;
    throw error;
  }
}
