import { translateDatabaseErrors } from "../../system/database.ts";
import type { LogCursor } from "./entries.ts";
import type { LogReader } from "./reader.ts";

/** The row of the `courier` table. Times are milliseconds since the epoch. */
export interface ExportState {
  /** Cursor of the last exported entries. */
  position: LogCursor;
  waiting: number;
  sentAt: number | null;
  heartbeatAt: number;
  /** The kind and the message of the last export attempt's failure, or `null` if it succeeded. */
  failure: "unavailable" | "throttled" | "misconfigured" | null;
  error: string | null;
  /** The number of consecutive failures. */
  failureCount: number;
  /** No worker starts before this time. */
  retryAt: number;
  /** The spans that the collector has rejected since `hookcell export` last reported them, and its latest response. */
  rejectedCount: number;
  rejection: string | null;
}

type StateRow = Omit<ExportState, "position" | "waiting"> & { run: number | null; decision: number | null };

const NO_FAILURE = "failure = NULL, error = NULL, failure_count = 0, retry_at = 0";

export function readExportState(log: LogReader): ExportState {
  const query = `SELECT run, decision, sent_at AS sentAt, heartbeat_at AS heartbeatAt, failure, error,
    failure_count AS failureCount, retry_at AS retryAt, rejected_count AS rejectedCount, rejection FROM courier`;
  return log.withSnapshot(() => {
    const end = log.getEndCursor();
    // The first migration inserts the row.
    const { run, decision, ...state } = log.database.prepare(query).get() as StateRow;
    const position = { run: run ?? end.run, decision: decision ?? end.decision };
    return { ...state, position, waiting: end.run - position.run + end.decision - position.decision };
  });
}

export function recordProgress(log: LogReader, { run, decision }: LogCursor): void {
  updateState(log, `run = ?, decision = ?, sent_at = ?, ${NO_FAILURE}`, run, decision, Date.now());
}

export function recordHeartbeat(log: LogReader): void {
  updateState(log, `heartbeat_at = ?, ${NO_FAILURE}`, Date.now());
}

export function recordFailure(log: LogReader, state: Pick<ExportState, "failure" | "error" | "retryAt">): void {
  updateState(log, "failure = @failure, error = @error, retry_at = @retryAt, failure_count = failure_count + 1", state);
}

export function recordRejection(log: LogReader, spanCount: number, detail: string): void {
  updateState(log, "rejected_count = rejected_count + ?, rejection = ?", spanCount, detail);
}

/** Returns a sentence about the rejected spans, or `undefined` if there are none. */
export function describeRejections({ rejectedCount, rejection }: ExportState): string | undefined {
  if (rejectedCount === 0) return undefined;
  return `Spans that the collector rejected, and that are not sent again: ${rejectedCount}. Its last response: ${rejection}.`;
}

export function clearRejections(log: LogReader, { rejectedCount }: ExportState): void {
  updateState(log, "rejected_count = max(0, rejected_count - ?)", rejectedCount);
}

export function setLeaseExpiry(log: LogReader, time: number): void {
  updateState(log, "busy_until = ?", time);
}

export function runWriteTransaction<T>({ file, database }: LogReader, callback: () => T): T {
  return translateDatabaseErrors(file, () => database.transaction(callback).immediate());
}

function updateState(log: LogReader, assignments: string, ...values: unknown[]): void {
  runWriteTransaction(log, () => log.database.prepare(`UPDATE courier SET ${assignments}`).run(...values));
}
