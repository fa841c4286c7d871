import { dirname } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { type Database, translateDatabaseErrors } from "../../system/database.ts";
import { openDatabaseCopy } from "../../system/database-copy.ts";
import { getErrorCode } from "../../system/errors.ts";
import { parseExactJson } from "../../system/json.ts";
import { tryStat } from "../../system/stat.ts";
import { findWriteError } from "../../system/writable.ts";
import { buildClauses } from "./clauses.ts";
import type { DecisionEntry, HookStats, LogCursor, LogEntry, LogFilter, RunEntry } from "./entries.ts";
import { redactStoredRow } from "./sanitize.ts";
import { computeHookStats } from "./stats.ts";
import { getLogPath, openLog, queryNumber } from "./tables.ts";

/** The last `limit` entries or, with `after`, the first `limit` past that position. */
export interface PageOptions {
  limit?: number;
  after?: LogCursor;
}

export function readLog<T>(directories: Pick<UserDirectories, "state">, callback: (log: LogReader) => T): T {
  const log = new LogReader(directories, { allowsCopy: true });
  try {
    return callback(log);
  } finally {
    log.close();
  }
}

type Row<Of extends LogEntry> = Omit<Of, "at" | "payload" | "grants" | "denials" | "audit" | "backend"> & {
  at: number;
  json: string | null;
};

/** Queries the log without blocking writers. Entries are returned oldest first. */
export class LogReader {
  readonly file: string;
  database: Database;
  /** The modification times of the log's files, if `database` is a copy of them. */
  #copyStamp: string | undefined;

  /** With `allowsCopy`, a log in a read-only directory is read from a temporary copy. The caller must not write. */
  constructor(directories: Pick<UserDirectories, "state">, { allowsCopy = false } = {}) {
    this.file = getLogPath(directories);
    try {
      this.database = openLog(this.file);
    } catch (error) {
      if (!allowsCopy || getErrorCode(error) !== "database-unusable" || !findWriteError(dirname(this.file)))
        throw error;
      this.database = this.#openCopy();
    }
    this.database.pragma(`mmap_size = ${2 ** 30}`);
  }

  /** Makes new entries visible if `database` is a copy. */
  refresh(): void {
    if (this.#copyStamp === undefined || this.#copyStamp === this.#readStamp()) return;
    this.database.close();
    this.database = this.#openCopy();
  }

  listRuns(filter: LogFilter = {}, { limit = 100, after }: PageOptions = {}): RunEntry[] {
    const { run, values } = buildClauses(filter);
    // NOT INDEXED: with an index, SQLite would fetch and sort every row of a frequent kind.
    const rows = this.#queryRows<Row<RunEntry> & { denials: string; audit: string | null; backend: "landlock" | null }>(
      `SELECT 'run' AS type, seq, at, id, source, trust, file, command, status, nullif(cause, '') AS cause,
         exit_code AS exitCode, coalesce(duration_us, 0) / 1000.0 AS durationMs, coalesce(stderr, '') AS stderr,
         project, session, event_seq AS eventSeq, event, subject, outcome, reason, payload AS json,
         coalesce(denials, '[]') AS denials, audit, backend
       FROM (SELECT * FROM runs NOT INDEXED WHERE seq > @after AND ${run} ORDER BY seq ${after ? "" : "DESC"} LIMIT @limit)
         CROSS JOIN kinds USING (kind) CROSS JOIN events USING (event_seq) LEFT JOIN stderrs USING (seq)
         LEFT JOIN denials USING (seq) LEFT JOIN audits USING (seq) LEFT JOIN backends USING (seq) ORDER BY seq`,
      { ...values, limit, after: after?.run ?? 0 },
    );
    return rows.map(({ json, audit, backend, ...row }) => ({
      ...row,
      ...(audit && { audit: JSON.parse(audit) }),
      ...(backend && { backend }),
      at: formatTimestamp(row.at),
      denials: JSON.parse(row.denials),
      payload: parseExactJson(json ?? "null"),
    }));
  }

  listDecisions(filter: LogFilter = {}, { limit = 100, after }: PageOptions = {}): DecisionEntry[] {
    const { decision, values } = buildClauses(filter);
    const rows = this.#queryRows<Row<DecisionEntry>>(
      `SELECT 'decision' AS type, seq, at, action, id, command, digest, project, grants AS json
       FROM (SELECT * FROM decisions WHERE seq > @after AND ${decision} ORDER BY seq ${after ? "" : "DESC"} LIMIT @limit)
       ORDER BY seq`,
      { ...values, limit, after: after?.decision ?? 0 },
    );
    return rows.map(({ json, ...row }) => ({ ...row, at: formatTimestamp(row.at), grants: JSON.parse(json ?? "[]") }));
  }

  /** Returns statistics per hook, in descending order of run count. */
  getStats(filter: LogFilter = {}): HookStats[] {
    return this.withSnapshot(() => computeHookStats(this.database, filter));
  }

  /** Returns the cursor of the newest run and decision. */
  getEndCursor(): LogCursor {
    const getLastSeq = (table: string): number =>
      queryNumber(this.database, "SELECT seq FROM sqlite_sequence WHERE name = ?", table) ?? 0;
    return this.withSnapshot(() => ({ run: getLastSeq("runs"), decision: getLastSeq("decisions") }));
  }

  /** Runs `callback` in a read transaction, so that its queries share one snapshot. */
  withSnapshot<T>(callback: () => T): T {
    return translateDatabaseErrors(this.file, this.database.transaction(callback));
  }

  close(): void {
    this.database.close();
  }

  #openCopy(): Database {
    this.#copyStamp = this.#readStamp();
    return translateDatabaseErrors(this.file, () => openDatabaseCopy(this.file, (copy) => openLog(copy)));
  }

  #readStamp(): string {
    return ["", "-wal"].map((suffix) => tryStat(this.file + suffix)?.mtimeMs).join();
  }

  #queryRows<Result extends object>(sql: string, values: object): Result[] {
    return translateDatabaseErrors(this.file, () =>
      this.database.prepare<object, Result>(sql).all(values).map(redactStoredRow),
    );
  }
}

function formatTimestamp(at: number): string {
  return new Date(at).toISOString();
}
