import { renderFile } from "../../templates/render.ts";
import type { Candidates, CommandSpec } from "./specs.ts";

export function renderFishScript(commands: readonly CommandSpec[]): string {
  const rules = commands.flatMap(({ name, summary, argument, options }) => {
    const condition = `-n '__hookcell_has_command ${name}'`;
    return [
      `-n __hookcell_has_command -a ${name} -d ${quoteWord(summary)}`,
      `${condition} ${formatCandidates(argument)}`,
      ...options.map(
        ({ name: option, help, value }) =>
          `${condition} -l ${option} -d ${quoteWord(help)}${value ? ` -r ${formatCandidates(value)}` : ""}`,
      ),
    ];
  });
  return renderFile("completion/hookcell.fish", {
    rules: rules.map((rule) => `complete -c hookcell ${rule}`).join("\n"),
  });
}

function formatCandidates(candidates: Candidates): string {
  if (candidates === "files") return "-F";
  return `-f -a ${quoteWord(candidates === "directories" ? "(__fish_complete_directories)" : candidates.join(" "))}`;
}

/** Unlike a POSIX shell, fish interprets a backslash in single quotes. */
function quoteWord(text: string): string {
  return `'${text.replace(/['\\]/g, "\\$&")}'`;
}
