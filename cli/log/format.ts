import type { DecisionEntry, HookStats, LogEntry, RunEntry } from "../../hooks/log/entries.ts";
import { describeAuditChange } from "../../policies/audit-changes.ts";
import { escapeLine } from "../../system/escape.ts";
import { colorizeText } from "../terminal.ts";

const COLOURS = {
  completed: "green",
  blocked: "red",
  stopped: "red",
  failed: "yellow",
  skipped: "dim",
  running: "dim",
} as const;

type Detail = [label: string, text: string | null | false];

/** Formats `entry` as a summary line and indented details. Untrusted text is escaped, so it cannot forge a line. */
export function formatEntry(entry: LogEntry, next: LogEntry | undefined, verbose = false): string {
  const [summary, details] =
    entry.type === "run" ? describeRun(entry, next, verbose) : describeDecision(entry, verbose);
  const command = escapeLine(entry.command ?? "", verbose ? undefined : 70);
  return [
    `${colorizeText("dim", formatLocalTime(entry.at))}  ${escapeLine(entry.id)}  ${summary}  ${command}`.trimEnd(),
    ...details.flatMap(([label, text]) =>
      text ? `    ${colorizeText("dim", `${label}:`)} ${escapeLine(text, verbose ? undefined : 200)}` : [],
    ),
  ].join("\n");
}

export function formatStatsTable(hooks: readonly HookStats[]): string {
  const formatDuration = (value: number | null): string => value?.toFixed(1) ?? "-";
  const formatRow = (id: string, source: string, numbers: (string | number)[], command: string): string =>
    `${id.padEnd(hooks[0]?.id.length ?? 0)}  ${source.padEnd(7)}${numbers.map((cell) => String(cell).padStart(9)).join("")}  ${command}`;
  return [
    colorizeText(
      "bold",
      formatRow("hook", "source", ["runs", "refused", "failed", "skipped", "p50 ms", "p99 ms"], "command"),
    ),
    ...hooks.map(({ id, source, runs, refusals, failures, skipped, p50Ms, p99Ms, command }) =>
      formatRow(
        escapeLine(id),
        source,
        [runs, refusals, failures, skipped, formatDuration(p50Ms), formatDuration(p99Ms)],
        escapeLine(command, 60),
      ),
    ),
  ].join("\n");
}

/** Returns the summary and details of `run`. Event-level details are included only for the event's last run. */
function describeRun(run: RunEntry, next: LogEntry | undefined, verbose: boolean): [string, Detail[]] {
  const isLast = next?.type !== "run" || next.eventSeq !== run.eventSeq;
  const { status, cause, exitCode, durationMs, outcome, reason } = run;
  const causeText = cause === "exit" ? `exit ${exitCode}` : cause;
  const summary = [
    colorizeText(COLOURS[status], `${status}${causeText ? ` (${causeText})` : ""}`.padEnd(19)),
    escapeLine(`${run.event} ${run.subject}`, 60).padEnd(22),
    (status === "skipped" ? "" : `${Math.round(durationMs)} ms`).padStart(7),
  ];
  return [
    summary.join("  "),
    [
      ["stderr", (verbose || status === "failed") && run.stderr],
      ["denied", (run.denials ?? []).map(({ operation, target }) => `${operation} ${target}`).join(", ")],
      ...(run.audit?.changes ?? []).map((change): Detail => ["if enforced", describeAuditChange(change)]),
      ["file", verbose && `${run.file} (${run.source}, ${run.trust})`],
      ["sandbox", verbose && run.backend === "landlock" && "Landlock"],
      ["verdict", isLast && outcome !== "proceed" && `${outcome}${reason ? `: ${reason}` : ""}`],
      ["project", isLast && verbose && run.project],
      ["session", isLast && verbose && run.session],
      ["payload", isLast && verbose && run.payload !== null && JSON.stringify(run.payload)],
    ],
  ];
}

function describeDecision({ action, digest, grants, project }: DecisionEntry, verbose: boolean): [string, Detail[]] {
  return [
    `${colorizeText("cyan", action.padEnd(19))}  ${escapeLine(digest?.slice(0, 19) ?? "").padEnd(31)}`,
    [
      ["grants", grants.join(", ")],
      ["digest", verbose && digest],
      ["project", verbose && project],
    ],
  ];
}

function formatLocalTime(at: string): string {
  const date = new Date(at);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}
