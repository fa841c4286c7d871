import type { HookExplanation } from "../../hooks/tools/explain/explain.ts";
import { escapeLine } from "../../system/escape.ts";
import { formatDenialLines } from "../denials.ts";
import { colorizeText, printLine } from "../terminal.ts";

export { explainEvent as explain } from "../../hooks/tools/explain/explain.ts";

/** Prints each entry of `explanation`. Matched hooks come last, so that they stay on screen. */
export function printExplanation(explanation: readonly HookExplanation[]): void {
  if (explanation.length === 0)
    printLine("\nNo hooks are declared here. To find errors in the config files: hookcell check");
  for (const { id, matched, command, why: matchReason, sandbox } of explanation.toSorted(
    (a, b) => +a.matched - +b.matched,
  )) {
    printLine(
      `\n${colorizeText("bold", id)}  ${matched ? colorizeText("green", "matched") : colorizeText("dim", "did not match")}  ${escapeLine(command, 70)}`,
    );
    printLine(`  ${escapeLine(matchReason, 400)}`);
    if (!sandbox) continue;

    const { backend, untraced, denied, variables, remedies: hints } = sandbox;
    if (backend) printLine("  It ran under Landlock, because bubblewrap cannot start here.");
    if (untraced) printLine(`  The hook was not observed: ${escapeLine(untraced)}.`);
    if (denied.length > 0) printLine("  The sandbox denied:");
    else if (!untraced) printLine("  The sandbox denied nothing.");
    for (const line of formatDenialLines(denied)) printLine(`    ${line}`);
    if (variables.length > 0)
      printLine(`  Its code names variables that it did not get: ${escapeLine(variables.join(", "), 400)}`);
    if (hints.length > 0) printLine("  To allow this access:");
    for (const hint of hints) printLine(`    ${escapeLine(hint)}`);
  }
}
