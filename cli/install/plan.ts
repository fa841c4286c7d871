import type { InstallPlan } from "../../engine/install/plan.ts";
import type { UserInstallPlan } from "../../engine/install/user.ts";
import { type AnyDeclaration, formatCommandLine, formatEventLabel } from "../../hooks/discovery/declaration.ts";
import { AGENTS, type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { type Flags, parseAgentName } from "../command.ts";
import { colorizeText, isInteractive, printLine, promptForConfirmation } from "../terminal.ts";

export const TARGET_OPTIONS = {
  managed: { help: "For every user, in the agent's managed settings" },
  root: { value: "DIR", help: "Stage the managed files under this directory" },
  yes: { help: "Do not ask" },
  diff: { help: "Show the diff of each file instead of a summary" },
} as const;

export function isManagedTarget({ managed, root }: Flags<typeof TARGET_OPTIONS>): boolean {
  return Boolean(managed) || root !== undefined;
}

/** With neither a terminal nor `--yes`, the command is a preview, which shows the diff. */
export function shouldShowDiff({ diff, yes }: Flags<typeof TARGET_OPTIONS>): boolean {
  return diff ?? (!yes && !isInteractive());
}

/** A managed install affects every user, so its agent is never inferred. */
export function parseManagedAgent(name: string | undefined): Agent {
  if (name === undefined)
    throw new HookcellError("usage", "--managed and --root need the AGENT argument.", `Use ${AGENTS.join(", ")}.`);
  return parseAgentName(name);
}

export async function printPlan({ changes, notes }: InstallPlan): Promise<void> {
  const { structuredPatch } = await import("diff");
  for (const { path, before, after } of changes) {
    printLine(
      colorizeText("bold", `\n${escapeLine(path)}${before === null ? " (new)" : after === null ? " (removed)" : ""}`),
    );
    for (const hunk of structuredPatch("", "", before ?? "", after ?? "", "", "", { context: 2 }).hunks) {
      printLine(colorizeText("cyan", `@@ line ${hunk.newStart}`));
      for (const line of hunk.lines) {
        printLine(colorizeText(line[0] === "+" ? "green" : line[0] === "-" ? "red" : "dim", line.replace(/\r$/, "")));
      }
    }
  }
  if (notes.length > 0) printLine(`\n${notes.map((note) => escapeLine(note)).join("\n")}`);
}

/** Prints one line for each file of `plan`, since the diff of the gateway's entries alone has hundreds of lines. */
export function printPlanSummary(agent: Agent, plan: InstallPlan | UserInstallPlan): void {
  const counts =
    "moving" in plan &&
    `Events that get a gateway entry: ${plan.registeredEventCount}. Hooks that move to hookcell's file: ${plan.moving.length}.`;
  const lines = [
    ...(counts ? [counts] : []),
    ...plan.changes.map(
      ({ path, before, after }) => `${path} is ${before === null ? "created" : after === null ? "removed" : "edited"}.`,
    ),
    ...plan.notes,
  ];
  printLine(`${colorizeText("bold", `\n${DIALECTS[agent].title}`)} (--diff shows each edit)`);
  for (const line of lines) printLine(`  ${escapeLine(line)}`);
}

export function printHooks(heading: string, hooks: readonly { hook: AnyDeclaration; reason?: string }[]): void {
  if (hooks.length > 0) printLine(colorizeText("yellow", `\n${heading}`));
  for (const { hook, reason } of hooks) {
    printLine(
      `  ${hook.id}  ${formatEventLabel(hook.definition)}  ${escapeLine(formatCommandLine(hook.definition), 80)}`,
    );
    printLine(colorizeText("dim", `    ${escapeLine(hook.file)}${reason ? `: ${escapeLine(reason)}` : ""}`));
  }
}

/** Throws `consent-needed` unless `yes` is true or the user confirms `question`. */
export async function requireConsent(question: string, yes = false): Promise<void> {
  if (yes) return;
  if (!isInteractive()) {
    throw new HookcellError(
      "consent-needed",
      "Nothing was changed, because there is no terminal to ask on.",
      "Add --yes.",
    );
  }
  if (!(await promptForConfirmation(`\n${question}`)))
    throw new HookcellError("consent-needed", "Nothing was changed.", "");
}

export async function applyPlan(plan: InstallPlan, outcome: string): Promise<void> {
  const backupDirectory = await plan.apply();
  printLine(backupDirectory ? `\nBackups: ${escapeLine(backupDirectory)}\n${outcome}` : `\n${outcome}`);
}
