import { escapeLine } from "../../system/escape.ts";
import { printLine, promptForAnswer } from "../terminal.ts";
import { wrapText } from "./layout.ts";
import { showInPager } from "./pager.ts";
import type { Review } from "./prepare-review.ts";
import { formatDetails } from "./screen.ts";

/** `without-needs` approves without the grants that the trial suggested. */
export type Answer = "yes" | "without-needs" | "no";

/** Asks the one question of `review`, and asks it again after the user has viewed the code. */
export async function askForApproval(review: Review): Promise<Answer> {
  const neededGrants = [...review.needs.values()].flat().map(({ grant }) => grant);
  const keys = ["v: view the code", ...(neededGrants.length > 0 ? ['w: approve without "needs"'] : [])];
  printLine(`(${keys.join("; ")})`);
  const question = `${wrapText(formatQuestion(review, neededGrants), 8).join("\n")} [y/N]`;
  for (;;) {
    const answer = await promptForAnswer(question);
    if (/^y(es)?$/.test(answer)) return "yes";
    if (answer === "w") return "without-needs";
    if (!/^v(iew)?$/.test(answer)) return "no";
    showInPager(formatDetails(review));
  }
}

/** Repeats the grants, since `--full` can scroll them off screen. The shortest (broadest) come last. */
function formatQuestion({ hooks, label, grants }: Review, neededGrants: readonly string[]): string {
  if (hooks.every(({ removed }) => removed)) return `Accept the removal from ${label}?`;
  const grantLabels = [...new Set([...[...grants.values()].flat(), ...neededGrants])]
    .sort((a, b) => b.length - a.length)
    .map((grant) => escapeLine(grant, 60));
  return `Approve ${label}${grantLabels.length > 0 ? `, and grant ${grantLabels.join(", ")}` : ""}?`;
}
