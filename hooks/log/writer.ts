import type { UserDirectories } from "../../agents/user-directories.ts";
import type { Settings } from "../../policies/policy.ts";
import { type Database, isFileReplaced, translateDatabaseErrors } from "../../system/database.ts";
import { getErrorCode, getErrorMessage } from "../../system/errors.ts";
import type { DecisionRecord, EventRecord } from "./entries.ts";
import { acquireExportLease, initializeExportCursor, startExportWorker } from "./export-worker.ts";
import { insertLogRecords, type LogRecord } from "./insert.ts";
import { pruneLog } from "./retention.ts";
import { sanitizeDecision, sanitizeEvent } from "./sanitize.ts";
import { getLogPath, openLog } from "./tables.ts";

const FLUSH_DELAY_MS = 50;
const SILENT_RETRY_COUNT = 40;
const MAX_PENDING_BYTES = 64 * 1024 * 1024;
/** A writer older than this belongs to a long-lived process, which can afford an fsync at each checkpoint. */
const FSYNC_AFTER_MS = 10_000;

/** Buffers runs and decisions and writes them to `log.db`. Writes happen after the verdict, and never affect it. */
export class RunLog {
  readonly file: string;
  /** The error from the last write. Cleared when a write succeeds. */
  errorMessage: string | undefined;
  readonly #directories: UserDirectories;
  readonly #getSettings: () => Settings | undefined;
  readonly #createdAt = performance.now();
  #database: Database | undefined;
  #pending: LogRecord[] = [];
  #pendingBytes = 0;
  #timer: NodeJS.Timeout | undefined;

  /** `settings` returns `undefined` while the policy cannot be loaded, which disables pruning. */
  constructor(directories: UserDirectories, settings: () => Settings | undefined) {
    this.file = getLogPath(directories);
    this.#directories = directories;
    this.#getSettings = settings;
  }

  recordEvent(event: EventRecord): void {
    this.#enqueueRecord({ ...sanitizeEvent(event), at: Date.now() });
  }

  recordDecision(decision: DecisionRecord): void {
    this.#enqueueRecord({ ...sanitizeDecision(decision), at: Date.now() });
  }

  /** Writes the pending records. On failure they remain pending, and `errorMessage` is set. */
  flush(lockTimeoutMs = 100): void {
    try {
      this.#writeRecords(lockTimeoutMs);
    } catch (error) {
      this.#recordError(error);
    }
  }

  close(): void {
    this.flush(3000);
    this.#closeDatabase();
  }

  #closeDatabase(): void {
    this.#database?.close();
    this.#database = undefined;
  }

  #enqueueRecord(record: LogRecord): void {
    this.#pending.push(record);
    this.#pendingBytes += estimateRecordBytes(record);
    while (this.#pendingBytes > MAX_PENDING_BYTES)
      this.#pendingBytes -= estimateRecordBytes(this.#pending.shift() ?? record);
    this.#timer ??= setTimeout(() => this.#writeWithRetry(0), FLUSH_DELAY_MS);
  }

  /** Retries on a timer if the database is locked, since blocking on the lock would delay the next event. */
  #writeWithRetry(retryCount: number): void {
    try {
      this.#writeRecords(0);
    } catch (error) {
      const isLocked = getErrorCode(error) === "database-locked";
      if (!isLocked || retryCount >= SILENT_RETRY_COUNT) this.#recordError(error);
      if (isLocked) this.#timer = setTimeout(() => this.#writeWithRetry(retryCount + 1), FLUSH_DELAY_MS);
      if (retryCount >= SILENT_RETRY_COUNT) this.#timer?.unref();
    }
  }

  #writeRecords(lockTimeoutMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const records = this.#pending;
    if (records.length === 0) return;
    const settings = this.#getSettings();
    const isExportEnabled = settings?.["log.otlp_endpoint"] !== undefined;
    const rowCount = records.reduce((sum, record) => sum + ("runs" in record ? record.runs.length : 1), 0);
    const shouldFsync = performance.now() - this.#createdAt > FSYNC_AFTER_MS;

    if (this.#database && isFileReplaced(this.#database)) this.#closeDatabase();
    const database = this.#database ?? openLog(this.file, { lockTimeoutMs, skipFsync: true });
    this.#database = database;
    const transaction = database.transaction((): boolean => {
      if (isExportEnabled) initializeExportCursor(database);
      insertLogRecords(database, records);
      const isPruned = !settings || pruneLog(database, settings, 2 * rowCount + 64);
      return (isExportEnabled || !isPruned) && acquireExportLease(database);
    });
    const needsWorker = translateDatabaseErrors(this.file, () => {
      database.exec(`PRAGMA busy_timeout = ${lockTimeoutMs}; ${shouldFsync ? "PRAGMA synchronous = normal" : ""}`);
      return transaction.immediate();
    });
    this.#pending = [];
    this.#pendingBytes = 0;
    this.errorMessage = undefined;
    if (needsWorker) startExportWorker(this.#directories);
  }

  #recordError(error: unknown): void {
    this.errorMessage = `Runs are not being logged. ${getErrorMessage(error)}`;
  }
}

function estimateRecordBytes(record: LogRecord): number {
  return 2000 + ("runs" in record ? record.runs.length * 2000 + (record.payload?.length ?? 0) : 0);
}
