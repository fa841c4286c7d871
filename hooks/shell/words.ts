import type { Word, WordPart } from "unbash";
import { PLUGIN_ROOT_VARIABLES, PROJECT_ROOT_VARIABLES } from "../../agents/variables.ts";
import { parseSimpleCommands } from "./commands.ts";

/** Variable names mapped to their statically known values. */
export type VariableMap = ReadonlyMap<string, string>;

const ROOT_VARIABLES = [...PROJECT_ROOT_VARIABLES, ...PLUGIN_ROOT_VARIABLES];
const PATH_VARIABLE = new RegExp(`\\$\\{(\\w+_(?:ROOT|DATA|DIR)|${ROOT_VARIABLES.join("|")})\\}`, "g");
export const REPOSITORY_ROOT_COMMAND =
  /^(\$\(|`)\s*git rev-parse --show-toplevel\s*(2>\s*\/dev\/null\s*)?(\|\|\s*(pwd|echo \.)\s*)?[)`]$/;
const SHELL_UNSAFE_CHARACTER = /[^\w@%+=:,./-]/;

/**
 * Substitutes path variables in `text` as the agents do: before shell parsing, so even inside single quotes. With
 * `forShell`, each path remains one word and is never interpreted as code.
 */
export function substitutePathVariables(text: string, variables: VariableMap, forShell = false): string {
  if (!forShell) return replaceVariables(text, variables);
  const hasUnsafeValue = [...variables.values()].some((value) => SHELL_UNSAFE_CHARACTER.test(value));
  return replaceVariables(
    hasUnsafeValue ? quotePathVariables(text, variables) : text,
    variables,
    SHELL_UNSAFE_CHARACTER,
  );
}

function replaceVariables(text: string, variables: VariableMap, unsafe?: RegExp): string {
  return text.replace(PATH_VARIABLE, (match, name: string) => {
    const value = variables.get(name);
    return value === undefined || unsafe?.test(value) ? match : value;
  });
}

/** Quotes expansions of `variables`, as Gemini CLI does. A path split at a space could name an unreviewed script. */
function quotePathVariables(text: string, variables: VariableMap): string {
  const parts = parseSimpleCommands(text)
    .commands.flatMap(({ name, args }) => [name, ...args])
    .flatMap((word) => (word?.type === "Word" ? (word.parts ?? []) : []))
    .filter((part) => text.slice(part.pos, part.end) === part.text);
  const quotePart = (part: WordPart): string => {
    // A single-quoted part may be a program for a nested shell, so spaces are allowed in the value.
    if (part.type === "SingleQuoted") return replaceVariables(part.text, variables, /[^\p{L}\p{M}\p{N} _@%+=:,./-]/u);
    const isVariable = /^(Simple|Parameter)Expansion$/.test(part.type) && !/[(`]/.test(part.text);
    return isVariable && variables.has(/\w+/.exec(part.text)?.[0] ?? "") ? `"${part.text}"` : part.text;
  };
  return parts
    .filter((part) => quotePart(part) !== part.text)
    .sort((a, b) => b.pos - a.pos)
    .reduce((result, part) => result.slice(0, part.pos) + quotePart(part) + result.slice(part.end), text);
}

/** Returns the value of `word`, or `undefined` if the value is computed at run time. */
export function expandStaticWord(word: Word, variables: VariableMap): string | undefined {
  const value = word.parts ? expandParts(word.parts, variables) : word.value;
  return /^~(\/|$)/.test(word.text) ? value?.replace("~", variables.get("HOME") ?? "~") : value;
}

function expandParts(parts: readonly WordPart[], variables: VariableMap): string | undefined {
  const values = parts.map((part) => expandPart(part, variables));
  return values.includes(undefined) ? undefined : values.join("");
}

function expandPart(part: WordPart, variables: VariableMap): string | undefined {
  switch (part.type) {
    case "Literal":
    case "AnsiCQuoted":
      return part.value;
    case "SingleQuoted":
      return substitutePathVariables(part.value, variables);
    case "DoubleQuoted":
      return expandParts(part.parts, variables);
    case "SimpleExpansion":
      return variables.get(part.text.slice(1));
    case "ParameterExpansion": {
      const { parameter, operation, prefix, index } = part;
      if (prefix || index) return undefined;
      if (!operation) return variables.get(parameter);
      if (operation.type !== "Default" || operation.operator.endsWith("+")) return undefined;
      const value = variables.get(parameter);
      if (value || (value === "" && !operation.operator.startsWith(":"))) return value;
      return operation.operator.endsWith("?") ? undefined : expandStaticWord(operation.operand, variables);
    }
    case "CommandExpansion":
      if (REPOSITORY_ROOT_COMMAND.test(part.text)) return variables.get("(repository)");
      return /^(\$\(|`)\s*pwd\s*[)`]$/.test(part.text) ? variables.get("PWD") : undefined;
    default:
      return undefined;
  }
}
