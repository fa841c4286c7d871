import { join } from "node:path";
import type { Statement } from "better-sqlite3";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { type Database, openDatabase, translateDatabaseErrors } from "../../system/database.ts";
import { sha256 } from "../../system/hash.ts";
import { memoizeByObject } from "../../system/memoize.ts";

// A `runs` row holds only integers, so scanning a million takes tens of milliseconds. Shared columns are normalized
// into `kinds`, against which a filter is resolved first, and text is stored in separate tables. Both indexes cover
// every filter: `runs_by_kind` serves counts, and `runs_by_duration` gives exact percentiles without a sort.
const MIGRATIONS = [
  `CREATE TABLE kinds (
     kind INTEGER PRIMARY KEY, id TEXT NOT NULL, project TEXT NOT NULL, event TEXT NOT NULL, subject TEXT NOT NULL,
     outcome TEXT NOT NULL, source TEXT NOT NULL, trust TEXT NOT NULL, status TEXT NOT NULL, cause TEXT NOT NULL,
     file TEXT NOT NULL, command TEXT NOT NULL,
     UNIQUE (id, project, event, subject, outcome, source, trust, status, cause, file, command));
   CREATE TABLE runs (
     seq INTEGER PRIMARY KEY AUTOINCREMENT, kind INTEGER NOT NULL, at INTEGER NOT NULL, session_key INTEGER,
     event_seq INTEGER NOT NULL, hook_key INTEGER NOT NULL, duration_us INTEGER, exit_code INTEGER);
   CREATE INDEX runs_by_kind ON runs (kind, at, session_key);
   CREATE INDEX runs_by_duration ON runs (hook_key, duration_us, kind, at, session_key);
   CREATE TABLE events (event_seq INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT, reason TEXT, payload TEXT);
   CREATE TABLE stderrs (seq INTEGER PRIMARY KEY, stderr TEXT NOT NULL);
   CREATE TABLE decisions (
     seq INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, project TEXT NOT NULL, action TEXT NOT NULL,
     id TEXT NOT NULL, command TEXT, digest TEXT, grants TEXT NOT NULL);
   CREATE TABLE courier (busy_until INTEGER NOT NULL, run INTEGER, decision INTEGER, sent_at INTEGER, error TEXT);
   INSERT INTO courier (busy_until) VALUES (0);`,
  "CREATE TABLE denials (seq INTEGER PRIMARY KEY, denials TEXT NOT NULL);",
  "CREATE TABLE audits (seq INTEGER PRIMARY KEY, audit TEXT NOT NULL);",
  `CREATE TABLE provenances (type TEXT, seq INTEGER, provenance TEXT NOT NULL, PRIMARY KEY (type, seq)) WITHOUT ROWID;
   ALTER TABLE courier ADD heartbeat_at INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE courier ADD failure TEXT;
   ALTER TABLE courier ADD failure_count INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE courier ADD retry_at INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE courier ADD rejected_count INTEGER NOT NULL DEFAULT 0;
   ALTER TABLE courier ADD rejection TEXT;`,
  "CREATE TABLE backends (seq INTEGER PRIMARY KEY, backend TEXT NOT NULL);",
];

export function getLogPath({ state }: Pick<UserDirectories, "state">): string {
  return join(state, "log.db");
}

/** Opens the log database. With `skipFsync`, SQLite's `synchronous` is off. */
export function openLog(file: string, { lockTimeoutMs = 5000, skipFsync = false } = {}): Database {
  const database = openDatabase(file, { migrations: MIGRATIONS, lockTimeoutMs });
  try {
    return translateDatabaseErrors(file, () => {
      database.exec(`PRAGMA journal_size_limit = ${4 * 1024 * 1024}; ${skipFsync ? "PRAGMA synchronous = off" : ""}`);
      // `auto_vacuum` shrinks the file after deletions. Only a new database lacks it, and enabling it requires VACUUM.
      if (!database.pragma("auto_vacuum", { simple: true })) database.exec("PRAGMA auto_vacuum = full; VACUUM");
      return database;
    });
  } catch (error) {
    database.close();
    throw error;
  }
}

/** Hashes a hook id or session id to the 44-bit integer that the indexes store. */
export function computeIndexKey(id: string): number {
  return Number.parseInt(sha256(id).slice(0, 11), 16);
}

const getStatements = memoizeByObject((_: Database) => new Map<string, Statement>());

/** Compiles `sql` once for each `database`. Compiling takes longer than the statements that log an event. */
export function prepareCached<Row>(database: Database, sql: string): Statement<unknown[], Row> {
  return getStatements(database).getOrInsertComputed(sql, () => database.prepare(sql)) as Statement<unknown[], Row>;
}

/** Returns the first column of the first row, or `undefined` if that is not a number. */
export function queryNumber(database: Database, sql: string, ...values: unknown[]): number | undefined {
  const value = prepareCached(database, sql)
    .pluck()
    .get(...values);
  return typeof value === "number" ? value : undefined;
}
