import { BOUNDARY_IDS } from "../../policies/boundaries.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { runBoundaryProbes } from "../boundaries/run-probes.ts";
import { defineCommand, type Flags } from "../command.ts";
import { compareReports } from "../report/compare.ts";
import { type ReportDestination, readBaseline, resolveDestination, writeReportFile } from "../report/files.ts";
import { mergeReports } from "../report/fleet/merge.ts";
import { renderFleetPage } from "../report/fleet/page.ts";
import { printFleetSummary } from "../report/fleet/summary.ts";
import { renderPage } from "../report/page/page.ts";
import { buildReport } from "../report/report.ts";
import { printSummary } from "../report/summary.ts";
import { createInterruptSignal, SOURCE_OPTIONS, withSession } from "../session.ts";
import { formatJson, printError, printJson, printLine } from "../terminal.ts";

const OPTIONS = {
  ...SOURCE_OPTIONS,
  out: { value: "FILE", help: "NAME.html for the page and NAME.json beside it, or NAME.json alone" },
  against: { value: "FILE", help: "The JSON of an earlier report, to compare with" },
  merge: { help: "Join the JSON reports in each PATH, a file or a directory" },
  json: { help: "Print the JSON" },
  "no-boundaries": { help: "Do not run the boundary table's probes" },
} as const;

export default defineCommand({
  usage: "report [--merge PATH…] --out FILE",
  description: `Reports on every plugin and hook here: what runs outside the sandbox, grants, denials, code, policy and boundaries.
It runs none of your hooks. Exits 2 if something gained reach since --against, and 1 for an error.
With --merge, it shows which machines have which plugins, and which bypass the gateway.`,
  maxArgs: Number.POSITIVE_INFINITY,
  options: OPTIONS,
  run({ flags, args }) {
    if (flags.merge) return reportFleet(flags, args);
    if (args[0] !== undefined)
      throw new HookcellError("usage", `Unexpected argument "${args[0]}".`, "To join reports, add --merge.");
    return reportMachine(flags);
  },
});

async function reportMachine(flags: Flags<typeof OPTIONS>): Promise<number> {
  const { out, against, json = false } = flags;
  if (out === undefined && against === undefined && !json)
    throw new HookcellError("usage", "Expected --out, --against or --json.", "Try: hookcell report --out report.html");
  const baseline = against === undefined ? undefined : readBaseline(against);
  const destination = out === undefined ? {} : resolveDestination(out, "hookcellReport", against);

  const report = await withSession(flags, async (session) =>
    buildReport(
      session,
      flags["no-boundaries"] ? null : await runBoundaryProbes(BOUNDARY_IDS, createInterruptSignal()),
    ),
  );
  if (baseline) report.comparison = compareReports(baseline, report);
  outputReport(report, destination, { render: renderPage, print: json ? undefined : printSummary });
  return report.comparison?.gained.length ? 2 : 0;
}

function reportFleet(flags: Flags<typeof OPTIONS>, paths: readonly string[]): number {
  const { out, json = false } = flags;
  const conflictingFlag = Object.keys(flags).find((name) => name === "against" || Object.hasOwn(SOURCE_OPTIONS, name));
  if (conflictingFlag) throw new HookcellError("usage", `--merge does not combine with --${conflictingFlag}.`, "");
  if (paths.length === 0)
    throw new HookcellError("usage", "--merge needs files or a directory.", "Try: hookcell report --merge reports/");
  const destination = out === undefined ? {} : resolveDestination(out, "hookcellFleetReport");

  const report = mergeReports(paths);
  outputReport(report, destination, { render: renderFleetPage, print: json ? undefined : printFleetSummary });
  for (const { message } of report.rejected) printError(`hookcell: not merged: ${escapeLine(message)}`);
  return report.rejected.length > 0 ? 1 : 0;
}

/** Writes `report` to `page` and `json`. Without `print`, the JSON is also printed. */
function outputReport<T>(
  report: T,
  { page, json }: ReportDestination,
  { render, print }: { render: (report: T) => string; print: ((report: T) => void) | undefined },
): void {
  if (page) writeReportFile(page, render(report));
  if (json) writeReportFile(json, `${formatJson(report)}\n`);
  (print ?? printJson)(report);
  if (print && (page || json)) printLine(`\nWrote ${escapeLine([page ?? [], json ?? []].flat().join(" and "))}`);
}
