import { renderFile } from "../../templates/render.ts";
import type { Candidates, CommandSpec } from "./specs.ts";

export function renderBashScript(commands: readonly CommandSpec[]): string {
  const branches = commands.flatMap(({ name, argument, options }) => [
    ...options.flatMap(({ name: option, value }) => (value ? formatBranch(`${name}:--${option}:*`, value) : [])),
    formatBranch(
      `${name}:*:-*`,
      options.map((option) => `--${option.name}`),
    ),
    formatBranch(`${name}:*`, argument),
  ]);
  return renderFile("completion/hookcell.bash", {
    commands: commands.map(({ name }) => name).join(" "),
    branches: branches.join("\n"),
  });
}

function formatBranch(pattern: string, candidates: Candidates): string {
  if (typeof candidates !== "string") return `    ${pattern}) words="${candidates.join(" ")}" ;;`;
  return `    ${pattern}) compopt -o ${candidates === "files" ? "default" : "dirnames"} ;;`;
}
