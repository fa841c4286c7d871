import { quoteShellWord } from "../../system/quote.ts";
import { renderFile } from "../../templates/render.ts";
import type { Candidates, CommandSpec, OptionSpec } from "./specs.ts";

export function renderZshScript(commands: readonly CommandSpec[]): string {
  const branches = commands.map(({ name, argument, options }) => {
    const specs = [...options.map(formatOption), `*:argument:${formatAction(argument)}`];
    return `    ${name}) _arguments -S ${specs.map((spec) => `\\\n      ${quoteShellWord(spec)}`).join(" ")} ;;`;
  });
  return renderFile("completion/hookcell.zsh", {
    commands: commands.map(({ name, summary }) => `    ${quoteShellWord(`${name}:${summary}`)}`).join("\n"),
    branches: branches.join("\n"),
  });
}

function formatOption({ name, help, multiple, value }: OptionSpec): string {
  const description = `[${help.replace(/[[\]:\\]/g, "\\$&")}]`;
  return `${multiple ? "*" : ""}--${name}${value ? `=${description}:${name}:${formatAction(value)}` : description}`;
}

function formatAction(candidates: Candidates): string {
  if (typeof candidates === "string") return candidates === "files" ? "_files" : "_files -/";
  return candidates.length > 0 ? `(${candidates.join(" ")})` : " ";
}
