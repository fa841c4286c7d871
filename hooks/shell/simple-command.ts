import type { Assignment, Command } from "unbash";
import { analyzeBuiltin } from "./builtins.ts";
import { type Context, createOutcome, type Outcome } from "./context.ts";
import { expandFields, expandWord } from "./expansion.ts";
import { analyzeProgram } from "./programs.ts";
import { type Argument, invalidateVariables, type State, setVariable, UNKNOWN } from "./state.ts";

const DECLARATION = /^(export|local|declare|typeset|readonly)$/;

/** POSIX special builtins. Whether a prefix assignment persists after one depends on the shell. */
const SPECIAL_BUILTIN = /^(:|\.|source|eval|exec|export|readonly|set|shift|trap|unset|break|continue|return)$/;

/** Analyzes a simple command that is not a function call. `words` are its expanded fields. */
export function analyzeCommand(node: Command, words: readonly Argument[], state: State, context: Context): Outcome {
  const name = words[0]?.value ?? "";
  if (DECLARATION.test(name) && node.name?.value === name) return analyzeDeclaration(node, state, context);
  if (name === "exec" && words.length === 1 && node.redirects.some(({ operator }) => operator.startsWith("<")))
    context.findings.addUnpinned("whatever the command reads after exec", "a redirection of the shell's input");
  const builtinWords = name === "command" && !words[1]?.value?.startsWith("-") ? words.slice(1) : words;
  const outcome = analyzeBuiltin(builtinWords, state, context);
  if (!outcome) analyzeProgram(words, state, context);
  return outcome ?? createOutcome([state]);
}

export function expandArguments({ name, args }: Command, state: State, context: Context): Argument[] {
  return [...(name ? [name] : []), ...args].flatMap((word) =>
    word.type === "Word"
      ? expandFields(word, state, context)
      : { value: undefined, text: word.text, offset: word.pos, at: undefined },
  );
}

/** `scope` is the state in which the value is expanded. */
export function applyAssignment(
  { name, value, append, index, pos }: Assignment,
  state: State,
  context: Context,
  isExported: boolean,
  scope = state,
): State {
  // A system directory represents the inherited PATH, since only the directories that the command adds matter.
  const needsPath = name === "PATH" && !scope.variables.has(name);
  const expansionScope = needsPath ? setVariable(scope, name, { value: "/usr/bin" }) : scope;
  const result = value.type === "Word" && !append && !index ? expandWord(value, expansionScope, context) : UNKNOWN;
  return { ...setVariable(state, name, { ...result, isExported }), lastChangeOffset: pos };
}

/** Undoes the assignments before a command. `name` is `undefined` for a function call. */
export function restoreVariables(outcome: Outcome, node: Command, initial: State, name: string | undefined): Outcome {
  const names = node.prefix.flatMap((entry) => (entry.type === "Assignment" ? entry.name : []));
  if (names.length === 0) return outcome;
  const restoreState = (state: State): State => {
    if (name === undefined || SPECIAL_BUILTIN.test(name)) return invalidateVariables(state, names);
    const variables = new Map(state.variables);
    for (const assigned of names) {
      const previous = initial.variables.get(assigned);
      if (previous) variables.set(assigned, previous);
      else variables.delete(assigned);
    }
    return { ...state, variables, lastChangeOffset: initial.lastChangeOffset };
  };
  return { success: outcome.success.map(restoreState), failure: outcome.failure.map(restoreState) };
}

function analyzeDeclaration({ name, args }: Command, initial: State, context: Context): Outcome {
  const isExported = name?.value === "export" || args.some(({ text }) => /^-\w*x/.test(text));
  let state = initial;
  for (const word of args) {
    if (word.type === "Assignment") state = applyAssignment(word, state, context, isExported, initial);
    else if (/^[A-Za-z_]\w*$/.test(word.text)) {
      const variable = state.variables.get(word.text);
      if (name?.value === "export" && variable) state = setVariable(state, word.text, { ...variable, isExported });
      else if (variable) state = invalidateVariables(state, [word.text]);
    } else if (!/^-[xraA-]+$/.test(word.text))
      context.findings.addUnpinned(`${name?.value} ${word.text}`, "it may change which code runs");
  }
  return createOutcome([state]);
}
