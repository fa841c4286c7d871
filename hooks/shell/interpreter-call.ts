import type { Context, Outcome } from "./context.ts";
import {
  findInterpreter,
  type Interpreter,
  type Invocation,
  parseInvocation,
  SCRIPT_EXTENSION,
  SHELL,
} from "./interpreters.ts";
import { type Argument, markUncertain, type State } from "./state.ts";

const STDIN_PATH = /^(-|\/dev\/stdin|\/dev\/fd\/0|\/proc\/self\/fd\/0)$/;

/** Finds the code that an interpreter runs. Returns the words of the command that it starts, as `uv run` does. */
export function analyzeInterpreterCall(
  interpreter: Interpreter,
  program: string,
  args: readonly Argument[],
  state: State,
  context: Context,
): Argument[] {
  const { findings } = context;
  const { kind, rest, loaded } = analyzeInterpreterOptions(interpreter, program, args, state, context);
  const [code, ...others] = rest;
  if (interpreter.fetchesPackages && kind !== "inline")
    findings.unpinned.add(`the packages that ${program} fetches or builds`);
  if (kind === "command") return rest;

  if (interpreter.byFlagOnly) {
    // Without a script file, the first operand is the program.
    for (const word of loaded.length > 0 ? [] : rest) analyzeInlineCode(word, program, state, context);
  } else if (!code || kind === "stdin") analyzeStdin(program, state, context);
  else if (kind === "module") {
    findings.unpinned.add(`${program}'s module ${code.text} (looked up at run time)`);
    const value = /^[\w.]+$/.test(code.value ?? "") ? code.value?.replaceAll(".", "/") : undefined;
    if (value) addCandidates({ ...code, value }, ["/__main__.py", ".py"], state, context);
  } else {
    if (kind === "inline") analyzeInlineCode(code, program, state, context, others.slice(1));
    else analyzeScriptOperand(code, program, state, context);
    addScriptArguments(others, state, context);
  }
  return [];
}

/** Finds the code that an interpreter's options load. */
export function analyzeInterpreterOptions(
  interpreter: Interpreter,
  program: string,
  args: readonly Argument[],
  state: State,
  context: Context,
): Invocation<Argument> {
  const invocation = parseInvocation(interpreter, args);
  const { findings } = context;
  for (const { text } of interpreter.fetchesPackages ? [] : invocation.unrecognized)
    findings.addUnpinned(`${program} ${text}`, "an option that may load code");
  for (const word of invocation.loaded) {
    const isPackage = !interpreter.byFlagOnly && !/^(\.\.?\/|[/\ue000])/.test(word.value ?? "/");
    if (isPackage) findings.addUnpinned(word.text, `a package that ${program} loads`);
    if (isPackage && !word.value?.includes("/")) continue;
    findings.addScript(word, { ...context, state });
    addCandidates(word, interpreter.impliedExtensions ?? [], state, context);
  }
  return invocation;
}

export function analyzeScriptOperand(word: Argument, program: string, state: State, context: Context): void {
  if (STDIN_PATH.test(word.value ?? "")) analyzeStdin(program, state, context);
  else {
    for (const file of word.pipedFiles ?? [word]) context.findings.addScript(file, { ...context, state });
    addCandidates(word, findInterpreter(program)?.impliedExtensions ?? [], state, context);
  }
}

/** A script may run a script that it gets as an argument. A relative one may also be a source file that it checks. */
export function addScriptArguments(args: readonly Argument[], state: State, context: Context): void {
  for (const word of args) {
    if (!SCRIPT_EXTENSION.test(word.value ?? word.text.replace(/["']$/, ""))) continue;
    if (/^\ue000/.test(word.value ?? "") && !word.isGlob)
      context.findings.addScript(word, { ...context, state }, { optional: true });
    else context.findings.addReference(word, state, "an argument that the script may run", !word.isGlob);
  }
}

/** Analyzes `code` as a shell program. Returns `undefined` if its text is unknown. */
export function analyzeShellCode(code: Argument, state: State, context: Context): Outcome | undefined {
  for (const file of code.contentFiles ?? []) context.findings.addScript(file, { ...context, state });
  if (!code.contentFiles && (code.value === undefined || code.isUncertain || code.isGlob))
    context.findings.addUnpinned(code.text.slice(0, 60), "a command computed at run time");
  if (code.value === undefined) return undefined;
  const isIndirect = context.isIndirect || code.isIndirect === true;
  return context.walkProgram(code.value, state, { ...context, source: undefined, isIndirect });
}

function analyzeInlineCode(
  code: Argument,
  program: string,
  state: State,
  context: Context,
  parameters?: Argument[],
): void {
  if (SHELL.test(program)) {
    const childState = markUncertain(state, ({ isExported }) => !isExported);
    analyzeShellCode(code, { ...childState, functions: new Map(), directoryStack: [], parameters }, context);
  } else if (code.contentFiles) {
    for (const file of code.contentFiles) context.findings.addScript(file, { ...context, state });
  } else if (
    code.value === undefined ||
    code.isUncertain ||
    (findInterpreter(program)?.loadsCode?.test(code.value) ?? true)
  )
    context.findings.unpinned.add(`whatever the inline ${program} code loads`);
}

function analyzeStdin(program: string, state: State, context: Context): void {
  const { input, findings } = context;
  const stdinContext = { ...context, input: undefined, isIndirect: true };
  if (!input) findings.addUnpinned(`the code that ${program} reads from stdin`, "computed at run time");
  else if ("document" in input) analyzeInlineCode(input.document, program, state, stdinContext);
  else for (const file of input.files) findings.addScript(file, { ...stdinContext, state });
}

/** Adds the files that an interpreter finds by appending one of `suffixes` to `word`. */
function addCandidates(word: Argument, suffixes: readonly string[], state: State, context: Context): void {
  if (word.value === undefined || SCRIPT_EXTENSION.test(word.value)) return;
  for (const suffix of suffixes) {
    const candidate = { ...word, value: word.value + suffix, at: undefined, isIndirect: true };
    context.findings.addScript(candidate, { ...context, state }, { optional: true });
  }
}
