import type { Function as FunctionNode } from "unbash";

/** The position of a word: a span of the shell command, or an index into the program and its `args`. */
export type WordPosition = [start: number, end: number] | number;

/** The result of an expansion. */
export interface Value {
  /** The expanded text, or `undefined` if the text is computed at run time. */
  value: string | undefined;
  /** The environment or a sourced file can replace `value` at run time. */
  isUncertain?: boolean | undefined;
  /** Whether `value` comes from a loop variable, a positional parameter, a substitution or part of a word. */
  isIndirect?: boolean | undefined;
  /** `value` is a glob pattern that the shell expands. */
  isGlob?: boolean | undefined;
  /** The files whose content is the value, as in `"$(cat x)"`. */
  contentFiles?: Argument[] | undefined;
  /** The files that a process substitution outputs, as in `<(cat x)`. */
  pipedFiles?: Argument[] | undefined;
}

/** One field of a command line. */
export interface Argument extends Value {
  text: string;
  at: WordPosition | undefined;
  /** The source offset of the word, which identifies the argument within its command. */
  offset: number;
  /** The base directory of a relative `value`, if different from the command's working directory. */
  directory?: Value;
}

export interface Variable extends Value {
  isExported?: boolean | undefined;
  /** Whether the variable comes from the agent or hookcell, and the command has not assigned it. */
  isInitial?: boolean | undefined;
}

/** The immutable state of a shell on one execution path. */
export interface State {
  variables: ReadonlyMap<string, Variable>;
  functions: ReadonlyMap<string, FunctionNode>;
  directory: Value;
  directoryStack: readonly Value[];
  /** `$1` and the following parameters, or `undefined` if they are unknown. */
  parameters: readonly Value[] | undefined;
  /** This path is taken only if `cd` fails for each of these directories. */
  missingDirectories: readonly string[];
  /** The source offset of the latest assignment or `cd`. */
  lastChangeOffset: number;
}

export const UNKNOWN: Value = { value: undefined };

const MAX_STATE_COUNT = 16;

const serializedStates = new WeakMap<State, string>();

export function setVariable(state: State, name: string, variable: Variable): State {
  const previous = state.variables.get(name);
  // The agent substitutes `${CLAUDE_PROJECT_DIR}` before the shell runs, regardless of assignments.
  const isUncertain = variable.isUncertain || (previous?.isInitial && /(_ROOT|_DIR|Path)$/.test(name));
  const isExported = variable.isExported || previous?.isExported;
  const variables = new Map(state.variables).set(name, { ...variable, isUncertain, isExported, isInitial: false });
  return { ...state, variables };
}

export function invalidateVariables(state: State, names: readonly string[]): State {
  return names.reduce((result, name) => setVariable(result, name, UNKNOWN), state);
}

/** Marks the variables that match `predicate` as uncertain. */
export function markUncertain(state: State, predicate: (variable: Variable) => boolean): State {
  const entries = [...state.variables].map(([name, variable]): [string, Variable] => [
    name,
    predicate(variable) ? { ...variable, isUncertain: true } : variable,
  ]);
  return { ...state, variables: new Map(entries) };
}

/** Removes duplicates. More than `maxCount` states become one, in which each value that differs is unknown. */
export function mergeStates(states: readonly State[], maxCount = MAX_STATE_COUNT): State[] {
  const distinct = [...new Set(states)];
  if (distinct.length < 2) return distinct;
  const unique = [...new Map(distinct.map((state) => [serializeState(state), state])).values()];
  const [first] = unique;
  if (!first || unique.length <= maxCount) return unique;

  const isShared = (select: (state: State) => unknown): boolean =>
    new Set(unique.map((state) => JSON.stringify(select(state)))).size === 1;
  const variables = new Map(unique.flatMap((state) => [...state.variables]));
  for (const name of variables.keys())
    if (!isShared((state) => state.variables.get(name))) variables.set(name, UNKNOWN);
  return [
    {
      ...first,
      variables,
      functions: isShared(listFunctions) ? first.functions : new Map(),
      directory: isShared((state) => state.directory) ? first.directory : UNKNOWN,
      directoryStack: isShared((state) => state.directoryStack) ? first.directoryStack : [],
      parameters: isShared((state) => state.parameters) ? first.parameters : undefined,
      missingDirectories: [],
    },
  ];
}

export function serializeState(state: State): string {
  return serializedStates.getOrInsertComputed(
    state,
    ({ variables, directory, directoryStack, parameters, missingDirectories }) => {
      const assigned = [...variables].filter(([name, variable]) => isSignificant(name, variable));
      return JSON.stringify([
        assigned,
        listFunctions(state),
        directory,
        directoryStack,
        parameters,
        missingDirectories,
      ]);
    },
  );
}

/** An unknown value equals no assignment, unless the name may be one that the agent, the shell or a program uses. */
function isSignificant(name: string, { value, contentFiles, isInitial, isUncertain }: Variable): boolean {
  if (isInitial) return isUncertain === true;
  return value !== undefined || contentFiles !== undefined || /^[A-Z]\w\w|Path$/.test(name);
}

function listFunctions({ functions }: State): [string, number][] {
  return [...functions].map(([name, { pos }]) => [name, pos]);
}
