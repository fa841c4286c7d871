import { BOUNDARY_IDS, type BoundaryId, getBoundary, isBoundaryId } from "../../policies/boundaries.ts";
import type { BoundaryResult } from "../../schemas/generated/boundaries.js";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { runBoundaryProbes } from "../boundaries/run-probes.ts";
import { defineCommand } from "../command.ts";
import { createInterruptSignal } from "../session.ts";
import { colorizeText, printError, printJson, printLine } from "../terminal.ts";

export default defineCommand({
  usage: "boundaries [ID…]",
  description: `Triggers each failure in the boundary table, in temporary directories, and prints the observed result.
None of your hooks runs, and no model is called. Exits 1 if a row does not hold.`,
  maxArgs: Number.POSITIVE_INFINITY,
  options: { json: { help: "Print [{ id, claim, observed, holds }]" } },
  async run({ flags, args }) {
    const ids = args.length > 0 ? [...new Set(args)].map(parseBoundaryId) : BOUNDARY_IDS;
    const results = await runBoundaryProbes(ids, createInterruptSignal());
    const failedIds = results.filter(({ holds }) => !holds).map(({ id }) => id);
    if (flags.json) printJson(results);
    else {
      for (const result of results) printLine(formatBoundaryResult(result));
      printLine(
        `${results.length - failedIds.length} of ${results.length} rows hold${results[0]?.backend ? " under Landlock" : ""}.`,
      );
      if (failedIds.length > 0)
        printLine(`These do not: ${failedIds.join(", ")}\nTo see if the sandbox works: hookcell doctor`);
    }
    const omittedIds = ids.filter((id) => !results.some((result) => result.id === id));
    if (omittedIds.length > 0)
      printError(`Not probed, because a private /etc needs bubblewrap: ${omittedIds.join(", ")}`);
    // A row that was requested by name and not probed must not count as proven.
    return failedIds.length > 0 || (args.length > 0 && omittedIds.length > 0) ? 1 : 0;
  },
});

function parseBoundaryId(id: string): BoundaryId {
  if (isBoundaryId(id)) return id;
  throw new HookcellError("usage", `The table has no row "${id}".`, `The rows are: ${BOUNDARY_IDS.join(", ")}.`);
}

function formatBoundaryResult({ id, claim, observed, holds, backend }: BoundaryResult): string {
  const limitNote = getBoundary(parseBoundaryId(id), backend).isLimitation
    ? colorizeText("yellow", "  (a limit: this is not contained)")
    : "";
  const statusLabel = holds ? colorizeText("green", "holds") : colorizeText("red", "FAILS");
  return `${statusLabel}  ${colorizeText("bold", id)}${limitNote}\n       ${claim}\n       ${colorizeText("dim", escapeLine(observed))}\n`;
}
