import { join, relative } from "node:path";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { runTransaction } from "../../engine/install/files.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { tryStat } from "../../system/stat.ts";
import { defineCommand } from "../command.ts";
import { resolvePluginDestination, resolveProjectDestination } from "../init/destination.ts";
import { planHookFiles } from "../init/plan.ts";
import { listInstallCommands } from "../init/plugin-files.ts";
import { STARTERS, type Starter } from "../init/starters.ts";
import { colorizeText, printLine } from "../terminal.ts";

const LANGUAGES = Object.keys(STARTERS).join(", ");

export default defineCommand({
  usage: "init [NAME]",
  description: `Writes a working hook called NAME (default: guard) with test cases, in this project or in a plugin.
A new plugin also gets manifests, a marketplace file, a README and a CI workflow.
It adds an entry to a hooks file that exists, and overwrites nothing.`,
  maxArgs: 1,
  options: {
    lang: { value: "LANGUAGE", choices: Object.keys(STARTERS), help: `One of ${LANGUAGES} (default: typescript)` },
    plugin: { value: "DIR", help: "Write the hook to this plugin directory, which is created if missing" },
  },
  async run({ flags: { lang = "typescript", plugin }, args: [name = "guard"] }) {
    if (!/^[A-Za-z0-9][\w-]{0,63}$/.test(name)) {
      const hint = "Use up to 64 letters, digits, - and _. Pass a plugin directory with --plugin.";
      throw new HookcellError("usage", `"${name}" cannot be a hook's name.`, hint);
    }
    const starter = getStarter(lang);
    const { home } = resolveUserDirectories(process.env);
    const destination =
      plugin === undefined ? resolveProjectDestination(process.cwd(), home) : resolvePluginDestination(plugin, home);
    const changes = planHookFiles(name, starter, destination).filter(({ before, after }) => before !== after);
    await runTransaction(({ apply }) => {
      for (const change of changes) apply(change);
    });

    for (const { path, before } of changes)
      printLine(
        `${colorizeText("green", before === null ? "created " : "added to")} ${escapeLine(relative(".", path))}`,
      );
    const searchPath = (process.env.PATH ?? "").split(":");
    for (const program of starter.programs.filter(
      (executable) => !searchPath.some((directory) => tryStat(join(directory, executable))),
    ))
      printLine(colorizeText("yellow", `The hook needs ${program}, which is not on PATH. Install it.`));
    const pathArgument =
      plugin === undefined ? "" : ` ${escapeLine(quoteShellWord(relative(".", destination.root) || "."))}`;
    printLine(
      `\nNext:\n  hookcell check${pathArgument}\n  hookcell test${pathArgument}\n  hookcell trust${pathArgument && ` --plugin${pathArgument}`}`,
    );
    if (destination.newPluginName) printInstallCommands(destination.newPluginName, destination.root);
    return 0;
  },
});

function printInstallCommands(pluginName: string, root: string): void {
  for (const [title, commands] of listInstallCommands(pluginName, root))
    printLine([`\nTo install it in ${title}:`, ...commands.map((command) => `  ${escapeLine(command)}`)].join("\n"));
}

function getStarter(language: string): Starter {
  const normalizedLanguage = language.toLowerCase();
  const entry = Object.entries(STARTERS).find(
    ([name, { aliases }]) => name === normalizedLanguage || aliases.includes(normalizedLanguage),
  );
  if (entry) return entry[1];
  throw new HookcellError("usage", `There is no starter in "${language}".`, `Use ${LANGUAGES}.`);
}
