import { parseArgs } from "node:util";
import { AGENTS, type Agent, isAgent } from "../schemas/dialects.ts";
import { getErrorMessage, HookcellError } from "../system/errors.ts";
import { findClosestName } from "../system/suggest-name.ts";
import { disableProgress } from "./progress.ts";
import { printLine } from "./terminal.ts";

export interface OptionDefinition {
  /** Placeholder for the flag's value in `--help`, such as `FILE`. Omitted for a boolean flag. */
  value?: string;
  multiple?: boolean;
  /** The values that a shell completes, if `value` does not imply them. */
  choices?: readonly string[];
  help: string;
}

export type Flags<Options> = {
  [Name in keyof Options]?: Options[Name] extends { value: string }
    ? Options[Name] extends { multiple: true }
      ? string[]
      : string
    : boolean;
};

export interface Command {
  usage: string;
  options: Readonly<Record<string, OptionDefinition>>;
  /** `argv` holds the arguments after the command name. Resolves to the exit code. */
  run(argv: string[]): Promise<number>;
}

export function defineCommand<const Options extends Record<string, OptionDefinition>>(definition: {
  /** Synopsis for `--help`, such as `fire [EVENT]`. */
  usage: string;
  description: string;
  /** Maximum number of positional arguments. Default: 0. */
  maxArgs?: number;
  options: Options;
  run(input: { flags: Flags<Options>; args: string[] }): number | Promise<number>;
}): Command {
  const { usage, description, maxArgs = 0, options, run } = definition;
  const createUsageError = (message: string): HookcellError =>
    new HookcellError(
      "usage",
      /[.?]$/.test(message) ? message : `${message}.`,
      `See: hookcell ${usage.split(" ")[0]} --help`,
    );

  async function parseAndRun(argv: string[]): Promise<number> {
    const { values, positionals } = parseArguments(argv, options, createUsageError);
    if (values.help) {
      const optionLines = Object.entries(options).map(
        ([name, { value, multiple, help }]) =>
          `  ${`--${name} ${value ?? ""}${multiple ? "…" : ""}`.padEnd(24)} ${help}`,
      );
      printLine([`Usage: hookcell ${usage} [options]`, "", description, "", ...optionLines].join("\n"));
      return 0;
    }
    if (positionals.length > maxArgs) throw createUsageError(`Unexpected argument "${positionals[maxArgs]}"`);
    if (values.json) disableProgress();
    // The cast is safe: `parseArgs` validated `values` against `options`.
    return run({ flags: values as Flags<Options>, args: positionals });
  }
  return { usage, options, run: parseAndRun };
}

/** Validates `name`, the value of `--host` or of an AGENT argument. */
export function parseAgentName(name: string): Agent {
  if (isAgent(name)) return name;
  throw new HookcellError(
    "usage",
    `"${name}" is not an agent that hookcell knows.${formatSuggestion(name, AGENTS)}`,
    `Use ${AGENTS.join(", ")}.`,
  );
}

/** Returns a sentence, with a leading space, that names the entry of `names` which `input` misspells or abbreviates. */
export function formatSuggestion(input: string, names: readonly string[]): string {
  const completions = names.filter((name) => name.startsWith(input));
  const suggestion = completions.length === 1 ? completions[0] : findClosestName(input, names);
  return suggestion ? ` Did you mean "${suggestion}"?` : "";
}

function parseArguments(
  args: string[],
  options: Record<string, OptionDefinition>,
  createUsageError: (message: string) => Error,
): { values: Record<string, unknown>; positionals: string[] } {
  const optionConfigs = Object.entries(options).map(([name, { value, multiple = false }]) => [
    name,
    { type: value ? "string" : "boolean", multiple },
  ]);
  const config = {
    args,
    allowPositionals: true,
    options: { ...Object.fromEntries(optionConfigs), help: { type: "boolean", short: "h" } },
  };
  try {
    return parseArgs(config);
  } catch (error) {
    const unknownToken = parseArgs({ ...config, strict: false, tokens: true }).tokens.find(
      (token) => token.kind === "option" && !Object.hasOwn(config.options, token.name),
    );
    if (!unknownToken) throw createUsageError(getErrorMessage(error).split(". ")[0] ?? "");
    const flag = args[unknownToken.index]?.split("=")[0] ?? "";
    const flags = Object.keys(config.options).map((name) => `--${name}`);
    throw createUsageError(`Unknown option '${flag}'.${formatSuggestion(flag, flags)}`);
  }
}
