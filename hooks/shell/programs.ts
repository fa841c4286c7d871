import { basename } from "node:path";
import type { Context } from "./context.ts";
import { addScriptArguments, analyzeInterpreterCall } from "./interpreter-call.ts";
import { findInterpreter, PLAIN_BUILTIN, PLAIN_TOOL, SCRIPT_EXTENSION } from "./interpreters.ts";
import { resolvePath } from "./paths.ts";
import { analyzeStartupVariables } from "./startup-variables.ts";
import type { Argument, State } from "./state.ts";
import { unwrapCommand } from "./wrappers.ts";

/** Maximum nesting depth of wrapper programs, as in `env timeout 5 sh -c …`. */
const MAX_WRAPPER_COUNT = 16;

const SYSTEM_BIN_DIRECTORY = /^(\/usr(\/local)?)?\/s?bin$/;

/** Analyzes the program invocation in `words`. An unrecognized program is reported as unpinned. */
export function analyzeProgram(words: readonly Argument[], state: State, context: Context, wrapperCount = 0): void {
  const [first, ...rest] = words;
  const { findings } = context;
  if (!first || PLAIN_BUILTIN.test(first.value ?? "")) return;
  if (wrapperCount > MAX_WRAPPER_COUNT) {
    findings.addUnpinned("whatever the command runs", "it is nested too deeply");
    return;
  }
  const program = basename(first.value ?? "");
  const hasPath = first.value === undefined || first.value.includes("/") || /^\ue000/.test(first.value);
  const interpreter = findInterpreter(program);
  const isInSystemBin = /^(\/usr)?\/s?bin\/[^/]+$/.test(first.value ?? "") && !SCRIPT_EXTENSION.test(program);
  analyzeStartupVariables(state, context);
  if (!hasPath && !/^(command|exec)$/.test(program)) analyzePathLookup(program, state, context);

  if (hasPath && !isInSystemBin && (!interpreter || !/(^|\/)(\.?bin|shims)\//.test(first.value ?? ""))) {
    findings.addScript(first, { ...context, state }, { direct: true });
    addScriptArguments(rest, state, context);
    return;
  }
  if (first.isUncertain || first.isGlob) findings.addUnpinned(first.text, "a program chosen at run time");
  if (interpreter) {
    if (hasPath && !isInSystemBin) {
      const { value } = resolvePath(first, state.directory);
      if (value) findings.programs.add(findings.formatPath(value));
      findings.addUnpinned(first.text, "the interpreter");
    }
    analyzeProgram(
      analyzeInterpreterCall(interpreter, program, rest, state, context),
      state,
      context,
      wrapperCount + 1,
    );
    return;
  }

  const wrapped = unwrapCommand(program, rest, state, context);
  if (wrapped) analyzeProgram(wrapped.words, wrapped.state, context, wrapperCount + 1);
  else if (PLAIN_TOOL.test(program) && !rest.some(({ value }) => program === "sort" && value?.startsWith("--co")))
    findings.writesFiles ||= /^(cp|mv|tee|sort)$/.test(program);
  else {
    findings.addUnpinned(program, "a program on PATH");
    // Such as `npx tsx guard.ts`, `poetry run python guard.py` or `find . -exec ./guard.sh {} +`.
    const inner = rest.map((word) => (word.value === "{}" ? { ...word, value: undefined } : word));
    const interpreterIndex = inner.findIndex(({ value }) => findInterpreter(value ?? ""));
    const index = interpreterIndex >= 0 ? interpreterIndex : findExecutedOperand(program, inner);
    const innerContext = { ...context, input: undefined, isIndirect: context.isIndirect || interpreterIndex < 0 };
    if (index >= 0) analyzeProgram(inner.slice(index), state, innerContext, wrapperCount + 1);
  }
}

function findExecutedOperand(program: string, words: readonly Argument[]): number {
  if (program === "find") return words.findIndex((_, index) => /^-(exec|ok)$/.test(words[index - 1]?.value ?? ""));
  if (program !== "xargs") return -1;
  return words.findIndex(
    ({ text }, index) => !text.startsWith("-") && !/^-[adEILnPs]$/.test(words[index - 1]?.text ?? ""),
  );
}

/** A directory that the command adds to PATH can supply any program. */
function analyzePathLookup(program: string, state: State, { findings }: Context): void {
  const variable = state.variables.get("PATH");
  if (!variable) return;
  const added = variable.value?.split(":").filter((directory) => !SYSTEM_BIN_DIRECTORY.test(directory));
  if (added?.length !== 0) findings.addUnpinned(program, "a program on PATH");
  for (const directory of added ?? [])
    if (/^[/\ue000]/.test(directory)) findings.programs.add(findings.formatPath(`${directory}/${program}`));
}
