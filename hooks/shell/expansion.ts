import type { Command, ParameterExpansionPart, ParsedScript, Redirection, Word, WordPart } from "unbash";
import { PLUGIN_ROOT_VARIABLES } from "../../agents/variables.ts";
import type { Context, Input } from "./context.ts";
import { PLACEHOLDER_DELIMITER, resolvePath } from "./paths.ts";
import { type Argument, type State, UNKNOWN, type Value } from "./state.ts";
import { REPOSITORY_ROOT_COMMAND, substitutePathVariables } from "./words.ts";

/** Separates the fields of an unquoted expansion. No shell word can contain it. */
const FIELD_SEPARATOR = "\0";

/** Expands a word of a command line into its fields. */
export function expandFields(word: Word, state: State, context: Context): Argument[] {
  const location = { text: word.text, offset: word.pos, at: undefined };
  if (word.text === '"$@"' && state.parameters)
    return state.parameters.map((parameter) => ({ ...parameter, ...location, isIndirect: true }));
  const result = expandWord(word, state, context, true);
  const fields = result.value?.split(FIELD_SEPARATOR);
  if (fields && fields.length > 1)
    return fields.filter(Boolean).map((value) => ({ ...result, ...location, value, isIndirect: true }));
  if (result.value === "" && !result.isUncertain && !/["']/.test(word.text)) return [];
  const isInSource = context.source?.slice(word.pos, word.end) === word.text;
  return [{ ...result, ...location, at: isInSource ? [word.pos, word.end] : undefined }];
}

/** Expands `word`. Unless `splitsFields` is set, the result is one string, as in an assignment. */
export function expandWord(word: Word, state: State, context: Context, splitsFields = false): Value {
  const result = word.parts ? expandParts(word.parts, state, context, splitsFields) : { value: word.value };
  if (!word.text.startsWith("~")) return result;
  const home = /^~(\/|$)/.test(word.text) ? getVariable("HOME", state) : UNKNOWN;
  return concatenateValues([home, { ...result, value: result.value?.slice(1) }]);
}

/** Computes the stdin of a command from its `redirects`. */
export function redirectInput(redirects: readonly Redirection[], state: State, context: Context): Input {
  const redirect = redirects.findLast(({ operator, descriptor }) =>
    descriptor ? descriptor.type === "FileDescriptor" && descriptor.value === 0 : operator.startsWith("<"),
  );
  if (!redirect) return context.input;
  const location = { text: "a here-document", offset: redirect.pos, at: undefined };
  if (redirect.type === "HereDoc") {
    const { parts, text } = redirect.body;
    const isLiteral = redirect.delimiter?.quoted || !/[\\$`]/.test(text);
    const body = isLiteral ? { value: text } : parts ? expandParts(parts, state, context, false) : UNKNOWN;
    return { document: { ...body, ...location } };
  }
  if (!redirect.target) return undefined;
  if (redirect.type === "HereString")
    return { document: { ...expandWord(redirect.target, state, context), ...location } };
  if (redirect.operator !== "<" && redirect.operator !== "<>") return undefined;
  return { files: expandFiles([redirect.target], state, context) };
}

/** Computes what `command` writes to stdout, if it is `cat`. */
export function inferOutput(command: Command, state: State, context: Context): Input {
  if (command.name?.text !== "cat" || state.functions.has("cat")) return undefined;
  const words = command.args.filter((word) => word.type === "Word");
  if (words.some(({ value }) => value.startsWith("-"))) return undefined;
  if (command.redirects.some(({ operator, descriptor }) => !operator.startsWith("<") && !isStderr(descriptor)))
    return undefined;
  return words.length > 0
    ? { files: expandFiles(words, state, context) }
    : redirectInput(command.redirects, state, context);
}

function isStderr(descriptor: Redirection["descriptor"]): boolean {
  return descriptor?.type === "FileDescriptor" && descriptor.value === 2;
}

function expandFiles(words: readonly Word[], state: State, context: Context): Argument[] {
  return words
    .flatMap((word) => expandFields(word, state, context))
    .flatMap((file) => file.pipedFiles ?? { ...file, directory: state.directory, isIndirect: true });
}

function expandParts(parts: readonly WordPart[], state: State, context: Context, splitsFields: boolean): Value {
  return concatenateValues(
    parts.map((part): Value => {
      const result = expandPart(part, state, context);
      if (!splitsFields) return result;
      if (part.type === "Glob") return { ...result, isGlob: true };
      if (!part.type.endsWith("Expansion") || result.value === undefined) return result;
      return {
        ...result,
        value: result.value.replace(/[ \t\n]+/g, FIELD_SEPARATOR),
        isGlob: result.isGlob || /[*?[]/.test(result.value),
        isUncertain: result.isUncertain || state.variables.has("IFS"),
      };
    }),
  );
}

function concatenateValues(values: readonly Value[]): Value {
  const [first] = values;
  if (first && values.length === 1) return first;
  const texts = values.map(({ value }) => value);
  const length = texts.reduce((sum, text) => sum + (text?.length ?? Number.POSITIVE_INFINITY), 0);
  if (length > 2 ** 20) return UNKNOWN;
  return {
    value: texts.join(""),
    isUncertain: values.some(({ isUncertain }) => isUncertain),
    isIndirect: values.some(({ isIndirect }) => isIndirect),
    isGlob: values.some(({ isGlob }) => isGlob),
  };
}

function expandPart(part: WordPart, state: State, context: Context): Value {
  switch (part.type) {
    case "Literal":
      return { value: part.value };
    case "Glob":
      return { value: part.text };
    case "AnsiCQuoted":
      return PLACEHOLDER_DELIMITER.test(part.value) || part.value.includes("\0") ? UNKNOWN : { value: part.value };
    case "SingleQuoted":
      return { value: substitutePathVariables(part.value, context.agentVariables) };
    case "DoubleQuoted":
      return expandParts(part.parts, state, context, false);
    case "SimpleExpansion":
      return getVariable(part.text.slice(1), state);
    case "ParameterExpansion":
      return expandParameter(part, state, context);
    case "CommandExpansion":
      if (REPOSITORY_ROOT_COMMAND.test(part.text)) return getVariable("(repository)", state);
      return expandSubstitution(part.script, state, context);
    case "ProcessSubstitution":
      return { value: undefined, pipedFiles: expandSubstitution(part.script, state, context).contentFiles };
    default:
      return UNKNOWN;
  }
}

function getVariable(name: string, state: State): Value {
  if (/^[1-9]$/.test(name)) return { ...(state.parameters?.[Number(name) - 1] ?? UNKNOWN), isIndirect: true };
  const variable = state.variables.get(name) ?? (name === "PWD" ? state.directory : UNKNOWN);
  const { value, isUncertain, isIndirect, isGlob, contentFiles } = variable;
  return { value, isUncertain, isIndirect, isGlob, contentFiles };
}

function expandParameter(part: ParameterExpansionPart, state: State, context: Context): Value {
  const { parameter, operation, prefix, index } = part;
  if (prefix || index) return UNKNOWN;
  const variable = getVariable(parameter, state);
  if (!operation) return variable;
  if (operation.type !== "Default" || operation.operator.endsWith("+")) return UNKNOWN;
  if (variable.value || (variable.value === "" && !operation.operator.startsWith(":"))) return variable;
  if (operation.operator.endsWith("?")) return UNKNOWN;
  const fallback = expandWord(operation.operand, state, context);
  const isUnset = !state.variables.has(parameter) && PLUGIN_ROOT_VARIABLES.includes(parameter);
  return isUnset || (variable.value === "" && !variable.isUncertain) ? fallback : { ...fallback, isUncertain: true };
}

/** Evaluates `$(pwd)`, `$(cd x && pwd)`, `$(cat x)` and `$(< x)`. */
function expandSubstitution(script: ParsedScript | undefined, state: State, context: Context): Value {
  const node = script?.commands.length === 1 ? script.commands[0]?.command : undefined;
  if (node?.type === "Command") {
    if (isBuiltinCall(node, "pwd", 0, state)) return state.directory;
    const innerContext = { ...context, input: undefined };
    const output = node.name
      ? inferOutput(node, state, innerContext)
      : redirectInput(node.redirects, state, innerContext);
    return { value: undefined, contentFiles: output && "files" in output ? output.files : undefined };
  }
  if (node?.type !== "AndOr" || node.operators.join() !== "&&") return UNKNOWN;
  const [cd, pwd] = node.commands;
  if (cd?.type !== "Command" || pwd?.type !== "Command" || state.variables.has("CDPATH")) return UNKNOWN;
  const [target] = cd.args;
  if (!isBuiltinCall(cd, "cd", 1, state) || !isBuiltinCall(pwd, "pwd", 0, state) || target?.type !== "Word")
    return UNKNOWN;
  const directory = expandWord(target, state, context);
  return directory.value === "-" ? UNKNOWN : { ...resolvePath(directory, state.directory), isIndirect: true };
}

function isBuiltinCall(command: Command, name: string, argumentCount: number, state: State): boolean {
  return command.name?.text === name && command.args.length === argumentCount && !state.functions.has(name);
}
