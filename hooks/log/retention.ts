import type { Settings } from "../../policies/policy.ts";
import type { Database } from "../../system/database.ts";
import { prepareCached, queryNumber } from "./tables.ts";

const DAY_MS = 24 * 3600 * 1000;

/**
 * Deletes the oldest entries that exceed a retention limit, in the caller's transaction. Stops after about
 * `maxRowCount` rows, and returns whether pruning finished. `log.max_runs` applies to each table separately, and
 * `log.max_bytes` deletes runs before decisions.
 */
export function pruneLog(database: Database, settings: Settings, maxRowCount: number): boolean {
  const now = Date.now();
  const retentionMs = settings["log.retention_days"] * DAY_MS;
  let cutoffTime: number | undefined;
  function isExpired(at: number): boolean {
    if (at >= now - retentionMs) return false;
    cutoffTime ??= getConfirmedTime(database, now, retentionMs) - retentionMs;
    return at < cutoffTime;
  }

  let remainingCount = maxRowCount;
  for (const table of ["runs", "decisions"] as const) {
    const lastExcessSeq = (queryNumber(database, `SELECT max(seq) FROM ${table}`) ?? 0) - settings["log.max_runs"];
    const oldestRows = prepareCached<{ seq: number; at: number }>(
      database,
      `SELECT seq, at FROM ${table} ORDER BY seq LIMIT ?`,
    );
    let [rowCount, expiredCount] = [0, 0];
    for (const { seq, at } of oldestRows.iterate(remainingCount)) {
      rowCount++;
      if (seq <= lastExcessSeq || isExpired(at)) expiredCount = rowCount;
      // An entry dated after `now` was written with a wrong clock, and expires together with the entry after it.
      else if (at <= now) break;
    }
    if (expiredCount > 0) remainingCount -= deleteOldestRows(database, table, expiredCount);
  }
  while (remainingCount > 0 && getUsedBytes(database) > settings["log.max_bytes"]) {
    const step = Math.ceil((maxRowCount - remainingCount + 1) / 8);
    const deletedCount = deleteOldestRows(database, "runs", step) || deleteOldestRows(database, "decisions", step);
    if (deletedCount === 0) break;
    remainingCount -= deletedCount;
  }
  return remainingCount > 0;
}

/**
 * Returns the time from which ages are measured. A long gap in the log may be a jump of the clock, so this is the time
 * before the gap until the log has run for a quarter of `retentionMs` after it. Otherwise it is `now`.
 */
function getConfirmedTime(database: Database, now: number, retentionMs: number): number {
  const query = `SELECT max(at) FROM (
    SELECT (SELECT max(at) FROM runs WHERE runs.kind = kinds.kind AND at < @time) AS at FROM kinds
    UNION ALL SELECT max(at) FROM decisions WHERE at < @time)`;
  const earlierTime = queryNumber(database, query, { time: now - retentionMs / 4 }) ?? now;
  return earlierTime < now - retentionMs / 2 ? earlierTime : now;
}

function getUsedBytes(database: Database): number {
  const readPragma = (name: string): number => queryNumber(database, `PRAGMA ${name}`) ?? 0;
  return (readPragma("page_count") - readPragma("freelist_count")) * readPragma("page_size");
}

function deleteOldestRows(database: Database, table: "runs" | "decisions", count: number): number {
  const lastSeq = queryNumber(database, `SELECT max(seq) FROM (SELECT seq FROM ${table} ORDER BY seq LIMIT ?)`, count);
  if (lastSeq === undefined) return 0;
  const type = table === "runs" ? "run" : "decision";
  prepareCached(database, "DELETE FROM provenances WHERE type = ? AND seq <= ?").run(type, lastSeq);
  if (table === "decisions") return database.prepare("DELETE FROM decisions WHERE seq <= ?").run(lastSeq).changes;

  const kinds = database.prepare("DELETE FROM runs WHERE seq <= ? RETURNING kind").pluck().all(lastSeq);
  database.exec(
    `DELETE FROM stderrs WHERE seq <= ${lastSeq};
     DELETE FROM denials WHERE seq <= ${lastSeq};
     DELETE FROM audits WHERE seq <= ${lastSeq};
     DELETE FROM backends WHERE seq <= ${lastSeq};
     DELETE FROM events WHERE event_seq < coalesce((SELECT event_seq FROM runs ORDER BY seq LIMIT 1), 1e18);
     DELETE FROM kinds WHERE kind IN (${[...new Set(kinds)]})
       AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.kind = kinds.kind)`,
  );
  return kinds.length;
}
