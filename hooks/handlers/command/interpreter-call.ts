import { findInterpreter, type Interpreter } from "./interpreters.ts";

/** A command line on which an interpreter reaches the start barrier before it runs any code. */
export interface InterpreterCall {
  interpreter: Interpreter;
  /** The program, its flags and the words that select the code. The code's own arguments are omitted. */
  words: string[];
  code: { kind: "script"; path: string } | { kind: "inline"; text: string } | { kind: "stdin" };
  /** The source of a pattern for the code's first argument. The interpreter would parse any other word itself. */
  argumentPattern: string;
}

const ANY_WORD = "^";
const NO_OPTION = "^(?!-)";
const NO_WORD = "^(?!)";

/** Returns `undefined` unless `argv` is a known interpreter, flags that do not affect its startup, and code to run. */
export function parseInterpreterCall(argv: readonly string[]): InterpreterCall | undefined {
  const interpreter = findInterpreter(argv[0] ?? "");
  if (!interpreter) return undefined;
  const index = [...argv, ""].findIndex((word, wordIndex) => wordIndex > 0 && !interpreter.allowedFlags.test(word));
  const [word, text, firstArgument] = argv.slice(index);
  const words = argv.slice(0, index + 1);
  if (word !== undefined && !word.startsWith("-"))
    return { interpreter, words, code: { kind: "script", path: word }, argumentPattern: ANY_WORD };
  if (!interpreter.inlineFlag) return undefined;
  if (word === undefined || word === "-")
    return { interpreter, words, code: { kind: "stdin" }, argumentPattern: word ? ANY_WORD : NO_WORD };
  if (!interpreter.inlineFlag.test(word) || text === undefined || text.startsWith("-")) return undefined;
  if (firstArgument?.startsWith("-")) return undefined;
  return { interpreter, words: [...words, text], code: { kind: "inline", text }, argumentPattern: NO_OPTION };
}
