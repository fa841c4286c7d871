import { parseSimpleCommands } from "./commands.ts";
import { type Context, createOutcome } from "./context.ts";
import { Findings, type Reference, type ScriptWord } from "./findings.ts";
import { encodePlaceholder, PLACEHOLDER_DELIMITER, START_DIRECTORY } from "./paths.ts";
import { analyzeProgram } from "./programs.ts";
import { analyzeStartupVariables } from "./startup-variables.ts";
import type { State, Variable } from "./state.ts";
import { Walker } from "./walk.ts";
import { expandStaticWord, substitutePathVariables, type VariableMap } from "./words.ts";

export type { ScriptWord } from "./findings.ts";
export type { WordPosition as Place } from "./state.ts";

/** The code that a command runs, as far as static analysis can determine. */
export interface CommandAnalysis {
  scripts: ScriptWord[];
  /** Interpreters invoked by path, or found in a directory that the command adds to PATH. */
  programs: string[];
  /** Labels for code that the command runs and that no approval can pin. */
  unpinned: string[];
  references: Reference[];
  /** Whether the command may create files, in which case a missing script may exist at run time. */
  writesFiles: boolean;
  /** The argv of a command that is a single program invocation; otherwise `undefined`. */
  words: string[] | undefined;
}

/**
 * Analyzes a command without running it. `variables` are those that the agent provides, and their values may start
 * with a placeholder such as `{project}`. `env` is the hook's declared environment.
 */
export function analyzeShellCommand(
  command: string,
  args: readonly string[] | undefined,
  variables: VariableMap,
  env: Readonly<Record<string, string>> = {},
): CommandAnalysis {
  const agentVariables = new Map([...variables].map(([name, value]) => [name, encodePlaceholder(value)]));
  const findings = new Findings(agentVariables.get("PWD") ?? "");
  const walker = new Walker();
  const { walkProgram, deferTrap } = walker;
  const context: Context = {
    findings,
    agentVariables,
    source: command,
    input: undefined,
    offsets: [],
    isIndirect: false,
    depth: 0,
    walkProgram,
    deferTrap,
  };
  const state = createInitialState(agentVariables, env);
  if (PLACEHOLDER_DELIMITER.test([command, args, Object.values(env)].join()))
    findings.addUnpinned("whatever the command runs", "it does not parse");
  try {
    if (args) {
      const words = [command, ...args].map((text, at) => ({
        value: substitutePathVariables(text, agentVariables),
        text,
        at,
        offset: at,
      }));
      analyzeProgram(words, state, context);
      walker.walkDeferred(createOutcome([state]));
    } else {
      // The shell that runs the command reads BASH_ENV too.
      analyzeStartupVariables(state, context);
      walker.walkDeferred(walkProgram(command, state, context));
    }
  } catch {
    findings.addUnpinned("whatever the command runs", "it does not parse");
  }
  const resolvedVariables = new Map([...Object.entries(env), ...variables]);
  return {
    scripts: findings.listScripts(),
    programs: [...findings.programs],
    unpinned: [...findings.unpinned],
    references: findings.references,
    writesFiles: findings.writesFiles,
    words: args
      ? [command, ...args].map((word) => substitutePathVariables(word, resolvedVariables))
      : getPlainWords(command, resolvedVariables),
  };
}

function createInitialState(agentVariables: VariableMap, env: Readonly<Record<string, string>>): State {
  const variables = new Map<string, Variable>();
  for (const [name, value] of agentVariables)
    if (name !== "PWD") variables.set(name, { value, isExported: true, isInitial: true });
  for (const [name, rawValue] of Object.entries(env)) {
    if (name === "PWD" || (variables.has(name) && /(_ROOT|_DIR|Path)$/.test(name))) continue;
    const value = substitutePathVariables(rawValue, agentVariables);
    // Some agents expand `$NAME` in these values.
    variables.set(name, { value, isExported: true, isUncertain: value.includes("$") });
  }
  return {
    variables,
    functions: new Map(),
    directory: { value: agentVariables.has("PWD") ? START_DIRECTORY : undefined },
    directoryStack: [],
    parameters: undefined,
    missingDirectories: [],
    lastChangeOffset: -1,
  };
}

function getPlainWords(command: string, resolvedVariables: VariableMap): string[] | undefined {
  const [first] = parseSimpleCommands(command).commands;
  if (!first?.name || command.slice(first.pos, first.end) !== command.trim()) return undefined;
  if (first.prefix.length + first.redirects.length > 0) return undefined;
  const words = [first.name, ...first.args].map((word) =>
    word.type === "Word" ? expandStaticWord(word, resolvedVariables) : undefined,
  );
  return words.every((word) => word !== undefined) ? words : undefined;
}
