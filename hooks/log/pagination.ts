import type { LogCursor, LogEntry, LogFilter } from "./entries.ts";
import type { LogReader, PageOptions } from "./reader.ts";

export interface LogQuery {
  filter: LogFilter;
  /** If `false`, only decisions are returned. */
  withRuns: boolean;
}

/** Runs and decisions in chronological order, and the cursor for the next batch. */
export interface EntryBatch {
  entries: LogEntry[];
  end: LogCursor;
  /** Whether the log may contain entries after `end`. */
  hasMore: boolean;
}

const BATCH_SIZE = 1000;

export function readLastEntries(log: LogReader, query: LogQuery, limit: number): EntryBatch {
  const { entries, end } = readMergedEntries(log, query, { limit });
  return { entries: entries.slice(Math.max(0, entries.length - limit)), end, hasMore: false };
}

export function readEntriesAfter(log: LogReader, query: LogQuery, after: LogCursor): EntryBatch {
  const { entries, end } = readMergedEntries(log, query, { after, limit: BATCH_SIZE });
  if (entries.length < BATCH_SIZE) return { entries, end, hasMore: false };
  // Beyond `BATCH_SIZE` entries, one of the two lists may have been truncated by `limit`.
  const batch = entries.slice(0, BATCH_SIZE);
  const getLastSeq = (type: LogEntry["type"]): number =>
    batch.findLast((entry) => entry.type === type)?.seq ?? after[type];
  return { entries: batch, end: { run: getLastSeq("run"), decision: getLastSeq("decision") }, hasMore: true };
}

/** Merges runs and decisions without sorting, so each list keeps its insertion order even if the clock was set back. */
function readMergedEntries(
  log: LogReader,
  { filter, withRuns }: LogQuery,
  page: PageOptions,
): Pick<EntryBatch, "entries" | "end"> {
  return log.withSnapshot(() => {
    const decisions = log.listDecisions(filter, page).reverse();
    const entries: LogEntry[] = [];
    for (const run of withRuns ? log.listRuns(filter, page) : []) {
      for (let next = decisions.at(-1); next && next.at <= run.at; next = decisions.at(-1))
        entries.push(...decisions.splice(-1));
      entries.push(run);
    }
    return { entries: entries.concat(decisions.reverse()), end: log.getEndCursor() };
  });
}
