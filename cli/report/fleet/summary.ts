import { escapeLine } from "../../../system/escape.ts";
import { colorizeText, printLine } from "../../terminal.ts";
import { formatCount } from "../../trust/layout.ts";
import type { FleetReport } from "./merge.ts";

/** Prints every machine's name, so that the output can be searched. */
export function printFleetSummary({ machines, plugins, audit, duplicates, rejected }: FleetReport): void {
  const bypassing = machines.filter(({ bypasses }) => bypasses.length > 0);
  const lines = [
    `Machines: ${machines.length}. Duplicate or superseded reports: ${duplicates.length}. Rejected files: ${rejected.length}.`,
    "",
    colorizeText(bypassing.length > 0 ? "red" : "green", `Machines that bypass the gateway: ${bypassing.length}`),
    ...bypassing.flatMap(({ name, bypasses }) =>
      [...Map.groupBy(bypasses, ({ agent }) => agent)].map(([agent, group]) =>
        escapeLine(`  ${name}, ${agent}: ${group.map(({ reason }) => reason).join(" ")}`),
      ),
    ),
    "",
    ...formatMachineList(
      "Machines without a working sandbox",
      machines.filter(({ reports }) => reports.some(({ sandbox }) => sandbox !== "works")).map(({ name }) => name),
    ),
    ...plugins.flatMap(({ name, version, digest, machines, unsandboxedOn, awaitingReviewOn }) => [
      colorizeText("bold", escapeLine(`${name} ${version ?? "(version unknown)"} ${digest ?? "(no hooks)"}`)),
      ...formatMachineList(`  ${formatCount(machines.length, "machine")}`, machines),
      ...formatMachineList("  Outside the sandbox", unsandboxedOn),
      ...formatMachineList("  Awaiting review", awaitingReviewOn),
    ]),
    ...(audit ? ["", audit.policy] : []),
  ];
  printLine(lines.join("\n"));
}

function formatMachineList(label: string, names: readonly string[]): string[] {
  return names.length > 0 ? [escapeLine(`${label}: ${names.join(", ")}`)] : [];
}
