import type { Findings, Usage } from "./findings.ts";
import type { Argument, State } from "./state.ts";
import type { VariableMap } from "./words.ts";

/** The states in which a command can end, by its exit status. */
export interface Outcome {
  success: State[];
  failure: State[];
}

/** A command's stdin: files, the text of a here-document, or `undefined` if unknown. */
export type Input = { files: Argument[] } | { document: Argument } | undefined;

/** The analysis context that a node inherits from the enclosing nodes. */
export interface Context extends Omit<Usage, "state"> {
  findings: Findings;
  /** The path variables that the agent substitutes into the command. */
  agentVariables: VariableMap;
  /** The hook's command, or `undefined` inside a nested program, whose offsets refer to other text. */
  source: string | undefined;
  input: Input;
  depth: number;
  /** Analyzes nested shell code. */
  walkProgram(text: string, state: State, context: Context): Outcome;
  /** Defers the analysis of the trap action `text` to each state in which the trap can fire. */
  deferTrap(text: string, state: State, context: Context): void;
}

export function createOutcome(states: State[]): Outcome {
  return { success: states, failure: states };
}
