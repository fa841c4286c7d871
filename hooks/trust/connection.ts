import type { Statement } from "better-sqlite3";
import { type Database, isFileReplaced, openDatabase, translateDatabaseErrors } from "../../system/database.ts";
import { openDatabaseCopy } from "../../system/database-copy.ts";
import { getErrorCode } from "../../system/errors.ts";

const LOCK_TIMEOUT_MS = 5000;
/** SQLite waits synchronously, so a longer wait on an event's path would delay the events of every other session. */
const EVENT_LOCK_TIMEOUT_MS = 250;
const UNAVAILABLE_ERROR_CODE = /^database-(locked|full|unusable)$/;

/**
 * A connection that opens on first use. If the file cannot be opened because of a lock or a full disk, reads go to a
 * temporary copy in memory, so that events still get their verdicts. Transactions always use the file itself.
 */
export class ResilientConnection {
  readonly file: string;
  readonly #migrations: readonly string[];
  readonly #statements = new Map<string, Statement>();
  #database: Database | undefined;

  constructor(file: string, migrations: readonly string[]) {
    this.file = file;
    this.#migrations = migrations;
  }

  queryRows<Row>(sql: string, ...values: unknown[]): Row[] {
    return translateDatabaseErrors(this.file, () => this.#prepare(sql).all(...values) as Row[]);
  }

  /** Returns the number of changed rows. Must be called inside `transaction` or `tryTransaction`. */
  run(sql: string, ...values: unknown[]): number {
    return translateDatabaseErrors(this.file, () => this.#prepare(sql).run(...values).changes);
  }

  /** Stores all of the writes in `work`, or none of them. */
  transaction<T>(work: () => T, lockTimeoutMs = LOCK_TIMEOUT_MS): T {
    if (this.#isCopy) this.close();
    this.#database ??= this.#openFile(this.file, lockTimeoutMs);
    const database = this.#database;
    return translateDatabaseErrors(this.file, () => {
      database.pragma(`busy_timeout = ${lockTimeoutMs}`);
      return database.transaction(work).immediate();
    });
  }

  /** Like `transaction`, for bookkeeping that must not fail an event. Returns whether the writes were stored. */
  tryTransaction(work: () => void): boolean {
    try {
      if (this.#isCopy) return false;
      this.transaction(work, EVENT_LOCK_TIMEOUT_MS);
      return true;
    } catch (error) {
      if (getErrorCode(error)?.startsWith("database-")) return false;
      throw error;
    }
  }

  /**
   * Closes the connection if the database is a temporary copy or `file` has been replaced. Returns `true` if closed.
   */
  closeIfStale(): boolean {
    const isStale = this.#database !== undefined && (this.#isCopy || isFileReplaced(this.#database));
    if (isStale) this.close();
    return isStale;
  }

  close(): void {
    this.#database?.close();
    this.#database = undefined;
    this.#statements.clear();
  }

  get #isCopy(): boolean {
    return this.#database !== undefined && this.#database.name !== this.file;
  }

  #prepare(sql: string): Statement {
    this.#database ??= this.#openForReading();
    const database = this.#database;
    return this.#statements.getOrInsertComputed(sql, () => database.prepare(sql));
  }

  #openForReading(): Database {
    try {
      return this.#openFile(this.file, EVENT_LOCK_TIMEOUT_MS);
    } catch (error) {
      if (!UNAVAILABLE_ERROR_CODE.test(getErrorCode(error) ?? "")) throw error;
      try {
        return openDatabaseCopy(this.file, (copy) => this.#openFile(copy, 0));
      } catch {
        throw error;
      }
    }
  }

  #openFile(file: string, lockTimeoutMs: number): Database {
    return openDatabase(file, { migrations: this.#migrations, durability: "full", lockTimeoutMs });
  }
}
