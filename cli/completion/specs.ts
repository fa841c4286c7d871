import { AGENTS, EVENT_SPELLINGS } from "../../schemas/dialects.ts";
import { COMMAND_SUMMARIES, loadCommand } from "../command-table.ts";

/** What a shell offers for a value. An empty list offers nothing. */
export type Candidates = "files" | "directories" | readonly string[];

export interface CommandSpec {
  name: string;
  summary: string;
  argument: Candidates;
  options: OptionSpec[];
}

export interface OptionSpec {
  name: string;
  help: string;
  multiple: boolean;
  /** `undefined` for a boolean flag. */
  value: Candidates | undefined;
}

const CANDIDATES_BY_PLACEHOLDER = new Map<string, Candidates>([
  ["FILE", "files"],
  ["PATH", "files"],
  ["DIR", "directories"],
  ["AGENT", AGENTS],
  ["EVENT", EVENT_SPELLINGS],
]);

const HELP_OPTION: OptionSpec = { name: "help", help: "Show the options", multiple: false, value: undefined };

/** Describes every public command, from the definitions that parse its arguments. */
export async function listCommandSpecs(): Promise<CommandSpec[]> {
  const specs = await Array.fromAsync(COMMAND_SUMMARIES, async ([name, summary]): Promise<CommandSpec> => {
    const { usage, options } = await loadCommand(name);
    const optionSpecs = Object.entries(options).map(([optionName, { value, choices, multiple = false, help }]) => ({
      name: optionName,
      help,
      multiple,
      value: value === undefined ? undefined : (choices ?? CANDIDATES_BY_PLACEHOLDER.get(value) ?? []),
    }));
    return { name, summary, argument: parseUsage(usage), options: [...optionSpecs, HELP_OPTION] };
  });
  return [
    ...specs,
    { name: "help", summary: "Show a command's options", argument: [...COMMAND_SUMMARIES.keys()], options: [] },
  ];
}

/** Returns the candidates for the positional arguments in `usage`: those of a placeholder, or its literal words. */
function parseUsage(usage: string): Candidates {
  const [, ...words] = usage.replace(/--[\w-]+( [A-Z]+)?/g, "").match(/\w+/g) ?? [];
  const placeholder = words.find((word) => CANDIDATES_BY_PLACEHOLDER.has(word)) ?? "";
  return CANDIDATES_BY_PLACEHOLDER.get(placeholder) ?? words.filter((word) => word === word.toLowerCase());
}
