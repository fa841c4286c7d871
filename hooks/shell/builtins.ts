import { type Context, createOutcome, type Outcome } from "./context.ts";
import { addScriptArguments, analyzeScriptOperand, analyzeShellCode } from "./interpreter-call.ts";
import { resolvePath } from "./paths.ts";
import { type Argument, invalidateVariables, markUncertain, type State, setVariable, UNKNOWN } from "./state.ts";

/** Analyzes a builtin that changes the shell's state or runs code in it. Returns `undefined` for any other command. */
export function analyzeBuiltin(words: readonly Argument[], state: State, context: Context): Outcome | undefined {
  const [first, ...rest] = words;
  const operands = rest[0]?.value === "--" ? rest.slice(1) : rest;
  const [operand] = operands;
  switch (first?.value) {
    case "cd":
    case "pushd":
      return changeDirectory(first, rest, state);
    case "popd": {
      const directory = rest.length > 0 ? UNKNOWN : (state.directoryStack.at(-1) ?? UNKNOWN);
      return createOutcome([{ ...state, directory, directoryStack: state.directoryStack.slice(0, -1) }]);
    }
    case "exit":
      return createOutcome([]);
    case "read":
    case "unset":
      return invalidateOperands(first, rest, state, context);
    case "printf":
    case "wait":
      return /^-[vp]/.test(operand?.value ?? "")
        ? invalidateOperands(first, rest.slice(0, 2), state, context)
        : createOutcome([state]);
    case "set":
    case "shift":
      if (rest.some(({ value }) => value === undefined || /^(-[a-z]*k[a-z]*|keyword)$/.test(value)))
        context.findings.addUnpinned(`${first.text} ${operand?.text}`, "it may change which code runs");
      return createOutcome([state.parameters ? { ...state, parameters: undefined } : state]);
    case "eval": {
      if (!operand) return createOutcome([state]);
      const isKnown = operands.every(({ value }) => value !== undefined);
      const code: Argument = {
        ...(operands.length === 1 && operand),
        value: isKnown ? operands.map(({ value }) => value).join(" ") : undefined,
        isUncertain: operands.some(({ isUncertain }) => isUncertain),
        isGlob: operands.some(({ isGlob }) => isGlob),
        text: operands.map(({ text }) => text).join(" "),
        offset: operand.offset,
        at: undefined,
      };
      return analyzeShellCode(code, state, { ...context, isIndirect: true }) ?? sourceUnknownCode(state);
    }
    case "source":
    case ".":
      if (!operand) return createOutcome([state]);
      // Without a slash, the shell searches PATH first.
      analyzeScriptOperand(
        { ...operand, isUncertain: operand.isUncertain || !operand.value?.includes("/") },
        "sh",
        state,
        context,
      );
      addScriptArguments(operands.slice(1), state, context);
      return sourceUnknownCode(state);
    case "trap":
      if (!operand || operand.value === "" || operand.value?.startsWith("-")) return createOutcome([state]);
      if (operand.value === undefined || operand.isUncertain)
        context.findings.addUnpinned(operand.text, "a command computed at run time");
      if (operands.slice(1).some(({ value }) => !/^(0|EXIT|(SIG)?(INT|TERM|HUP|QUIT))$/.test(value ?? "")))
        context.findings.addUnpinned(operand.text, "a trap that may change which code runs");
      context.deferTrap(operand.value ?? "", state, {
        ...context,
        source: undefined,
        input: undefined,
        isIndirect: true,
      });
      return createOutcome([state]);
    default:
      return undefined;
  }
}

function changeDirectory(command: Argument, words: readonly Argument[], state: State): Outcome {
  const isPush = command.value === "pushd";
  const operands = words.filter(({ value }) => !/^(--|-[LP])$/.test(value ?? ""));
  const target = operands[0] ?? (isPush ? UNKNOWN : (state.variables.get("HOME") ?? UNKNOWN));
  const isComputed = operands.length > 1 || target.isGlob || /^[-+]/.test(target.value ?? "");
  const { value, isUncertain, isIndirect } = isComputed ? UNKNOWN : resolvePath(target, state.directory);
  const variables = new Map(state.variables);
  variables.delete("PWD");
  const changed: State = {
    ...state,
    variables,
    directory: { value, isUncertain: isUncertain || variables.has("CDPATH"), isIndirect: isIndirect || isPush },
    directoryStack: isPush ? [...state.directoryStack, state.directory] : state.directoryStack,
    lastChangeOffset: command.offset,
  };
  // The directory of a placeholder with no suffix, such as the project's, always exists.
  if (value?.endsWith("\ue001")) return { success: [changed], failure: [] };
  const missingDirectories = [...new Set([...state.missingDirectories, ...(value === undefined ? [] : [value])])];
  return { success: [changed], failure: [value === undefined ? changed : { ...state, missingDirectories }] };
}

function invalidateOperands(command: Argument, words: readonly Argument[], state: State, context: Context): Outcome {
  if (words.some(({ value }) => value === undefined || value.includes("[")))
    context.findings.addUnpinned(`${command.text} ${words.at(-1)?.text}`, "it assigns a variable named at run time");
  const names = words.flatMap(({ value }) => /^(?:-[a-z]*?[avp])?([A-Za-z_]\w*)$/.exec(value ?? "")?.[1] ?? []);
  const updated = invalidateVariables(state, command.value === "read" ? [...names, "REPLY"] : names);
  if (command.value !== "unset") return createOutcome([updated]);
  const functions = new Map([...state.functions].filter(([name]) => !names.includes(name)));
  // An empty value loads no code, which matters for `unset NODE_OPTIONS`.
  const emptied = names.reduce((result, name) => setVariable(result, name, { value: "", isUncertain: true }), updated);
  return createOutcome([{ ...emptied, functions }]);
}

/** Code that runs in the current shell can change the working directory and the command's variables. */
function sourceUnknownCode(state: State): Outcome {
  const directory = { ...state.directory, isUncertain: true };
  return createOutcome([{ ...markUncertain(state, ({ isInitial }) => !isInitial), directory }]);
}
