import type { Database } from "../../system/database.ts";
import { buildClauses } from "./clauses.ts";
import type { HookStats, LogFilter } from "./entries.ts";
import { redactStoredRow } from "./sanitize.ts";
import { computeIndexKey, queryNumber } from "./tables.ts";

type Counts = Omit<HookStats, "p50Ms" | "p99Ms"> & { newest: number };

/** Scans `runs_by_kind` once for the counts, and half of `runs_by_duration` for the percentiles. */
export function computeHookStats(database: Database, filter: LogFilter): HookStats[] {
  const { kind, timeAndSession, values } = buildClauses(filter);
  // With max(), SQLite takes the non-aggregate columns from the row that has the maximum.
  const counts = database.prepare<object, Counts>(
    `WITH counted AS MATERIALIZED (
       SELECT kind, id, source, command, status,
         (SELECT count(*) FROM runs INDEXED BY runs_by_kind WHERE runs.kind = kinds.kind AND ${timeAndSession}) AS n
       FROM kinds WHERE ${kind})
     SELECT id, source, command, max(kind) AS newest, sum(n) AS runs,
       total(n) FILTER (WHERE status IN ('blocked', 'stopped')) AS refusals,
       total(n) FILTER (WHERE status = 'failed') AS failures,
       total(n) FILTER (WHERE status = 'skipped') AS skipped
     FROM counted WHERE n > 0 GROUP BY id ORDER BY runs DESC, id`,
  );
  const kindMask =
    buildClauses({ ...filter, id: undefined }).kind === "true" ? null : buildKindMask(database, kind, values);
  const durationQuery = database
    .prepare<object, number>(
      `SELECT duration_us FROM runs INDEXED BY runs_by_duration
       WHERE hook_key = @key AND ${timeAndSession} ${kindMask ? "AND substr(@kindMask, kind, 1) = x'01'" : ""}
       ORDER BY duration_us DESC LIMIT 1 OFFSET @offset`,
    )
    .pluck();

  return counts.all(values).map(({ newest, ...hook }) => {
    const timedRunCount = hook.runs - hook.skipped;
    const getPercentile = (percent: number): number | null => {
      const offset = timedRunCount - Math.ceil((timedRunCount * percent) / 100);
      const durationUs =
        timedRunCount > 0
          ? durationQuery.get({ ...values, kindMask, key: computeIndexKey(hook.id), offset })
          : undefined;
      return durationUs === undefined ? null : durationUs / 1000;
    };
    return { ...redactStoredRow(hook), p50Ms: getPercentile(50), p99Ms: getPercentile(99) };
  });
}

/** Returns one byte per kind, 1 if the kind matches `condition`. Indexing this mask is faster than `IN`. */
function buildKindMask(database: Database, condition: string, values: object): Buffer {
  const map = Buffer.alloc(queryNumber(database, "SELECT max(kind) FROM kinds") ?? 0);
  const kinds = database.prepare<object, number>(`SELECT kind FROM kinds WHERE ${condition}`).pluck();
  for (const kind of kinds.all(values)) map[kind - 1] = 1;
  return map;
}
