import type { Outcome, Run, Source } from "../../schemas/verdict.ts";

/** One event and the runs that it caused. */
export interface EventRecord {
  project: string;
  session: string | null;
  event: string;
  subject: string;
  outcome: Outcome;
  reason: string | null;
  /** The payload as JSON, or `null` unless `log.payloads` is enabled. */
  payload: string | null;
  runs: readonly (Run & { provenance?: Provenance | undefined })[];
}

/** The fields that only exported spans have. A run has them only while a collector is set. */
export interface Provenance {
  /** The agent that fired the event, or `hookcell`. */
  agent?: string;
  plugin?: string | undefined;
  pluginVersion?: string | undefined;
  digest?: string;
}

/** A user's trust decision about a hook. */
export interface DecisionRecord {
  project: string;
  action: "trust" | "grant" | "decline" | "accept-removal" | "revoke" | "disable" | "enable";
  id: string;
  command: string | null;
  digest: string | null;
  grants: readonly string[];
  provenance?: Provenance | undefined;
}

interface EntryMetadata {
  /** Sequence number: increases within each entry type, and is never reused. */
  seq: number;
  /** ISO 8601, in UTC. */
  at: string;
}

/** `outcome` and `reason` are those of the whole event. */
export interface RunEntry
  extends EntryMetadata,
    Omit<EventRecord, "runs" | "payload">,
    Omit<Run, "warm" | "recheck" | "lackedGrants"> {
  type: "run";
  /** Sequence number of the event, shared by all of its runs. */
  eventSeq: number;
  /** The parsed payload, or a prefix of its JSON text if the payload was truncated. */
  payload: unknown;
}

export interface DecisionEntry extends EntryMetadata, Omit<DecisionRecord, "provenance"> {
  type: "decision";
}

export type LogEntry = RunEntry | DecisionEntry;

/** An entry must match every field that is defined. */
export interface LogFilter {
  /** A hook id or id prefix. */
  id?: string | undefined;
  project?: string | undefined;
  /** Milliseconds since the epoch; `until` is exclusive. */
  since?: number | undefined;
  until?: number | undefined;
  // The following fields match only runs.
  event?: string | undefined;
  subject?: string | undefined;
  source?: string | undefined;
  status?: string | undefined;
  outcome?: string | undefined;
  session?: string | undefined;
}

/** The `seq` of the last run and of the last decision that a reader has consumed. */
export interface LogCursor {
  run: number;
  decision: number;
}

export interface HookStats {
  id: string;
  source: Source;
  command: string;
  /** Number of runs, including skipped runs. */
  runs: number;
  /** Number of runs with status `blocked` or `stopped`. */
  refusals: number;
  failures: number;
  skipped: number;
  /** Exact nearest-rank percentiles of the duration, excluding skipped runs. */
  p50Ms: number | null;
  p99Ms: number | null;
}
