import type { DecisionEntry, HookStats, RunEntry } from "../../hooks/log/entries.ts";
import { readLog } from "../../hooks/log/reader.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { maskCommand } from "../../policies/description.ts";
import type { Outcome } from "../../schemas/verdict.ts";
import { getErrorCode, getErrorMessage } from "../../system/errors.ts";

/** A summary of the project's latest runs in the log. Payloads are never included. */
export interface Activity {
  /** The error message if reading the log failed, otherwise `null`. */
  trouble: string | null;
  /** Event counts by outcome, in consecutive intervals of `spanMs` milliseconds. */
  timeline: { spanMs: number; spans: { from: string; outcomes: Partial<Record<Outcome, number>> }[] };
  /** `latestMs` holds the durations of the hook's last `LATENCY_SAMPLE_SIZE` runs. */
  latencies: (HookStats & { latestMs: number[] })[];
  /** The latest runs that blocked or failed. `notable` and `approvals` are sorted newest first. */
  notable: Omit<RunEntry, "payload">[];
  approvals: DecisionEntry[];
}

const MAX_LOG_ENTRIES = 10_000;
const MAX_LISTED_ENTRIES = 25;
const LATENCY_SAMPLE_SIZE = 80;
const MAX_SPANS = 60;
const SPAN_DURATIONS_MS = [1, 5, 15, 60, 180, 360, 720, 1440, 10_080].map((minutes) => minutes * 60_000);

/** Reads the project's latest `runs`, and summarizes them. Approvals of `hookIds` are included even if made in another project. */
export function readActivity(
  { places, project: { root: project } }: HookSession,
  hookIds: ReadonlySet<string>,
): Activity & { runs: RunEntry[] } {
  try {
    return readLog(places, (log) => {
      const runs = log.listRuns({ project }, { limit: MAX_LOG_ENTRIES });
      const since = runs.reduce((first, { at }) => Math.min(first, Date.parse(at)), Date.now());
      const decisions = log
        .listDecisions({}, { limit: MAX_LOG_ENTRIES })
        .filter((entry) => entry.project === project || hookIds.has(entry.id));
      return {
        runs,
        trouble: null,
        timeline: buildTimeline(runs),
        latencies: log
          .getStats({ project, since })
          .map((hook) => ({ ...hook, latestMs: getLatestDurations(hook.id, runs) })),
        notable: runs
          .filter(({ status }) => status !== "completed" && status !== "skipped")
          .slice(-MAX_LISTED_ENTRIES)
          .reverse()
          .map(({ payload: _, ...run }) => run),
        approvals: decisions
          .slice(-MAX_LISTED_ENTRIES)
          .reverse()
          .map((entry) => ({ ...entry, command: entry.command && maskCommand(entry.command) })),
      };
    });
  } catch (error) {
    if (!getErrorCode(error)?.startsWith("database-")) throw error;
    return {
      runs: [],
      trouble: getErrorMessage(error),
      timeline: buildTimeline([]),
      latencies: [],
      notable: [],
      approvals: [],
    };
  }
}

function getLatestDurations(id: string, runs: readonly RunEntry[]): number[] {
  const executedRuns = runs.filter((run) => run.id === id && run.status !== "skipped");
  return executedRuns.slice(-LATENCY_SAMPLE_SIZE).map(({ durationMs }) => durationMs);
}

function buildTimeline(runs: readonly RunEntry[]): Activity["timeline"] {
  const events = [
    ...new Map(runs.map(({ eventSeq, at, outcome }) => [eventSeq, { at: Date.parse(at), outcome }])).values(),
  ];
  if (events.length === 0) return { spanMs: 0, spans: [] };
  const times = events.map(({ at }) => at);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const spanMs =
    SPAN_DURATIONS_MS.find((span) => (last - first) / span < MAX_SPANS) ?? Math.ceil((last - first) / MAX_SPANS);
  const start = first - (first % spanMs);
  const spans: Activity["timeline"]["spans"] = Array.from(
    { length: Math.floor((last - start) / spanMs) + 1 },
    (_, index) => ({ from: new Date(start + index * spanMs).toISOString(), outcomes: {} }),
  );
  for (const { at, outcome } of events) {
    const { outcomes = {} } = spans[Math.floor((at - start) / spanMs)] ?? {};
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  }
  return { spanMs, spans };
}
