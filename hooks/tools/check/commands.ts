import type { WordPart } from "unbash";
import { type Agent, DIALECTS, listAcrossAgents } from "../../../schemas/dialects.ts";
import { findClosestName } from "../../../system/suggest-name.ts";
import { parseSimpleCommands } from "../../shell/commands.ts";
import { expandPathSeparators } from "../../trust/command-analysis.ts";
import { getPathVariables, PLACEHOLDERS } from "../../trust/path-roots.ts";
import { type HookTable, isCommand, type RawEntry, type RawHookGroup } from "./hook-tables.ts";
import type { RuleDiagnostic } from "./rules.ts";

const COMMON_VARIABLES = [
  ...getPathVariables({ ...PLACEHOLDERS, plugin: undefined }).map(([name]) => name),
  ...listAcrossAgents("variables"),
];
export const PATH_VARIABLES = [...new Set([...COMMON_VARIABLES, ...listAcrossAgents("pluginVariables")])];

/** The prefixes of the agents' own path variables, such as `CLAUDE_`. */
const AGENT_PREFIXES = listAcrossAgents("variables").map((name) => name.replace(/_.*/, "_"));

/** Matches variables that appear in tutorials but that no agent sets. */
const NONEXISTENT_VARIABLE =
  /^(CLAUDE_)?TOOL_(NAME|INPUT|OUTPUT|RESULT|RESPONSE)|^CLAUDE_(FILE_PATHS?|USER_PROMPT|NOTIFICATION)$/;
const BASH_ONLY = /(?<=^|[\s;&|(])\[\[(?=\s)|<<<|&>|<\(|(?<=(^|[;&|(\n]|\bthen)\s{0,9})source(?=\s)|\bpipefail\b/;
const QUOTED = /\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<=^|\s)#.*/g;

export function* checkCommands(
  { document, origin }: HookTable,
  groups: readonly RawHookGroup[],
): Generator<RuleDiagnostic> {
  for (const { handlers, dialects } of groups) {
    for (const handler of handlers.filter(isCommand)) {
      const { command, args, shell } = handler.fields;
      if (typeof command !== "string") continue;
      const createDiagnostic = (
        code: RuleDiagnostic["code"],
        message: string,
        suggestion?: string,
      ): RuleDiagnostic => ({
        code,
        at: document.locate([...handler.path, "command"]),
        message,
        suggestion,
      });

      for (const name of listRequiredVariables(handler)) {
        if (NONEXISTENT_VARIABLE.test(name))
          yield createDiagnostic("variable-unset", `No agent sets $${name}. Read the payload from stdin.`);
        else if (!PATH_VARIABLES.includes(name)) {
          const closestName =
            AGENT_PREFIXES.some((prefix) => name.startsWith(prefix)) && findClosestName(name, PATH_VARIABLES);
          if (closestName) yield createDiagnostic("variable-unset", `No agent sets $${name}.`, `$${closestName}`);
        } else if (!origin.plugin && !COMMON_VARIABLES.includes(name))
          yield createDiagnostic(
            "variable-unset",
            `$${name} is set only for a plugin's hooks, and this file is not in a plugin.`,
          );
      }
      if (args != null || (shell != null && shell !== "bash" && shell !== "sh")) continue;

      const { commands, wellFormed } = parseSimpleCommands(expandPathSeparators(command));
      if (!wellFormed) {
        yield createDiagnostic(
          "command-syntax",
          "A shell cannot parse this command. Check for an unclosed quote or bracket.",
        );
        continue;
      }
      const isSh = dialects.some((dialect) => (shell ?? DIALECTS[dialect].shell) === "sh");
      const [bashism] = (isSh && BASH_ONLY.exec(command.replace(QUOTED, "_"))) || [];
      if (bashism)
        yield createDiagnostic(
          "command-needs-bash",
          `/bin/sh runs this command, and may not support ${bashism}. Add "shell": "bash".`,
        );

      const parts = commands
        .flatMap(({ name, args: words }) => (name?.value === "echo" ? [] : [name, ...words]))
        .flatMap((word) => (word?.type === "Word" ? (word.parts ?? []) : []));
      for (const text of new Set(parts.filter((part) => isUnquotedPath(part, dialects)).map((part) => part.text)))
        yield createDiagnostic(
          "variable-unquoted",
          `An agent's shell splits ${text} at a space. Put it in double quotes.`,
        );
    }
  }
}

/** Returns the variables that a handler reads without assigning them or providing a default. */
export function listRequiredVariables({ fields: { command, args, env } }: RawEntry): string[] {
  const text = [command, args]
    .flat()
    .filter((word) => typeof word === "string")
    .join(" ");
  const listCaptures = (pattern: RegExp): string[] => Array.from(text.matchAll(pattern), ([, a, b]) => a ?? b ?? "");
  const handled = [...listCaptures(/\$\{(\w+):?[-=+]|\b(\w+)=|-[nz] "\$/g), ...Object.keys(env ?? {})];
  // A command that tests a variable with `-n` or `-z` is assumed to handle unset variables.
  if (handled.includes("")) return [];
  const referenced = listCaptures(/(?<![\\-])\$(?:([A-Za-z]\w*)|\{(\w+)\})/g);
  return [...new Set(referenced)].filter((name) => !handled.includes(name));
}

function isUnquotedPath(part: WordPart, dialects: readonly Agent[]): boolean {
  if (part.type === "CommandExpansion")
    return /^(\$\(|`)\s*(git rev-parse --show-toplevel|pwd|dirname)\b/.test(part.text);
  if (part.type !== "SimpleExpansion" && part.type !== "ParameterExpansion") return false;
  const name = /\w+/.exec(part.text)?.[0] ?? "";
  const isQuotedByAgent = (dialect: Agent): boolean => {
    const { quotesVariables, variables } = DIALECTS[dialect];
    return quotesVariables === true && variables.includes(name);
  };
  return [...PATH_VARIABLES, "HOME", "PWD"].includes(name) && !dialects.every(isQuotedByAgent);
}
