import { type Command, type Function as FunctionNode, type ParsedScript, parse, type SyntaxNode } from "unbash";
import { type Context, createOutcome, type Outcome } from "./context.ts";
import { expandFields, inferOutput, redirectInput } from "./expansion.ts";
import { findSideEffects } from "./side-effects.ts";
import { analyzeCommand, applyAssignment, expandArguments, restoreVariables } from "./simple-command.ts";
import { invalidateVariables, mergeStates, type State, serializeState, setVariable, UNKNOWN } from "./state.ts";

const MAX_DEPTH = 64;
const MAX_STEP_COUNT = 5000;
/** After this many iterations of a loop, each value that still changes becomes unknown. */
const MAX_EXACT_ITERATIONS = 4;

/** Walks a syntax tree with the set of states that the shell can be in at each node. */
export class Walker {
  #stepCount = 0;
  /** The states at each `break`, `continue` and `return` so far. */
  readonly #jumpStates: State[] = [];
  /** The states before each simple command so far. */
  readonly #visitedStates: State[] = [];
  readonly #definitions = new Map<FunctionNode, { context: Context; states: State[]; isCalled: boolean }>();
  readonly #traps: { text: string; state: State; context: Context; visitedCount: number }[] = [];

  readonly walkProgram = (text: string, state: State, context: Context): Outcome =>
    this.#walk(parse(text), [state], context);

  readonly deferTrap = (text: string, state: State, context: Context): void => {
    this.#traps.push({ text, state, context, visitedCount: this.#visitedStates.length });
  };

  /** Analyzes the traps, and the functions without a visible call. `outcome` is that of the whole program. */
  walkDeferred(outcome: Outcome): void {
    for (const [{ body }, { context, states, isCalled }] of this.#definitions) {
      const withoutParameters = states.map((state) => ({ ...state, parameters: undefined }));
      if (!isCalled) this.#walk(body, withoutParameters, context);
    }
    for (const { text, state, context, visitedCount } of this.#traps) {
      const states = mergeStates([state, ...this.#visitedStates.slice(visitedCount), ...listStates(outcome)]);
      this.#walk(parse(text), states, context);
    }
  }

  #walk(node: SyntaxNode, states: State[], outerContext: Context): Outcome {
    const context = { ...outerContext, depth: outerContext.depth + 1 };
    this.#stepCount += states.length;
    if (context.depth > MAX_DEPTH || this.#stepCount > MAX_STEP_COUNT) {
      context.findings.addUnpinned("whatever the command runs", "it is nested too deeply");
      return createOutcome(states);
    }
    switch (node.type) {
      case "Script":
      case "CompoundList": {
        if ((node as ParsedScript).errors?.length)
          context.findings.addUnpinned("whatever the command runs", "it does not parse");
        let outcome = createOutcome(states);
        let current = states;
        for (const statement of node.commands) {
          outcome = this.#walk(statement, current, context);
          // Code after `exit` is analyzed too.
          if (outcome.success.length + outcome.failure.length > 0) current = listStates(outcome);
        }
        return outcome;
      }
      case "Statement": {
        const outcome = this.#walk(node.command, states, context);
        return node.background ? createOutcome(states) : outcome;
      }
      case "AndOr":
        return node.commands.reduce((previous, command, index) => {
          const [taken, skipped] =
            node.operators[index - 1] === "||" ? (["failure", "success"] as const) : (["success", "failure"] as const);
          const outcome = this.#walk(command, previous[taken].length > 0 ? previous[taken] : states, context);
          return index === 0
            ? outcome
            : { ...outcome, [skipped]: mergeStates([...previous[skipped], ...outcome[skipped]]) };
        }, createOutcome(states));
      case "Pipeline": {
        const [first] = node.commands;
        if (first && node.commands.length === 1) return createOutcome(listStates(this.#walk(first, states, context)));
        for (const state of states) {
          let { input } = context;
          for (const command of node.commands) {
            this.#walk(command, [state], { ...context, input });
            input = command.type === "Command" ? inferOutput(command, state, { ...context, input }) : undefined;
          }
        }
        return createOutcome(states);
      }
      case "Subshell":
      case "Coproc":
        this.#walk(node.body, states, node.type === "Coproc" ? { ...context, input: undefined } : context);
        return createOutcome(states);
      case "BraceGroup":
        return this.#walk(node.body, states, context);
      case "Redirected":
        return joinOutcomes(
          this.#walkSideEffects(node.redirects, states, context).map((state) =>
            this.#walk(node.command, [state], { ...context, input: redirectInput(node.redirects, state, context) }),
          ),
        );
      case "If": {
        let remaining = states;
        const outcomes = [node, ...node.elif].map((branch) => {
          const { success, failure } = this.#walk(branch.clause, remaining, context);
          remaining = failure;
          return this.#walk(branch.then, success, context);
        });
        return joinOutcomes([
          ...outcomes,
          node.else ? this.#walk(node.else, remaining, context) : createOutcome(remaining),
        ]);
      }
      case "Case": {
        const initial = this.#walkSideEffects([node.word, node.items.map(({ pattern }) => pattern)], states, context);
        let fallThrough: State[] = [];
        const outcomes = node.items.map(({ body, terminator }) => {
          const outcome = this.#walk(body, mergeStates([...initial, ...fallThrough]), context);
          if (terminator === ";&" || terminator === ";;&") fallThrough = [...fallThrough, ...listStates(outcome)];
          return outcome;
        });
        return joinOutcomes([createOutcome(initial), ...outcomes]);
      }
      case "While":
        return this.#walkLoop(states, (current) => {
          const tested = listStates(this.#walk(node.clause, current, context));
          return [...tested, ...listStates(this.#walk(node.body, tested, context))];
        });
      case "For":
      case "Select": {
        const { name, wordlist, body } = node;
        const outcomes = this.#walkSideEffects(wordlist ?? [], states, context).map((initial) => {
          const words = node.type === "For" ? wordlist?.flatMap((word) => expandFields(word, initial, context)) : [];
          const values = words?.length ? words : [UNKNOWN];
          return this.#walkLoop([initial], (current) => {
            const assigned = current.flatMap((state) =>
              values.map(({ value, isGlob, isUncertain }) =>
                setVariable(state, name.value, { value, isGlob, isUncertain, isIndirect: true }),
              ),
            );
            return listStates(this.#walk(body, mergeStates(assigned), context));
          });
        });
        return joinOutcomes(outcomes);
      }
      case "ArithmeticFor":
        return this.#walkLoop(states, (current) => {
          const updated = this.#walkSideEffects([node.initialize, node.test, node.update], current, context);
          return [...updated, ...listStates(this.#walk(node.body, updated, context))];
        });
      case "TestCommand":
      case "ArithmeticCommand":
        return createOutcome(this.#walkSideEffects(node, states, context));
      case "Function":
        this.#definitions.getOrInsert(node, { context, states, isCalled: false });
        return createOutcome(
          states.map((state) => ({ ...state, functions: new Map(state.functions).set(node.name.value, node) })),
        );
      case "Command":
        return joinOutcomes(states.map((state) => this.#walkCommand(node, state, context)));
      default:
        context.findings.addUnpinned("whatever the command runs", `it uses unsupported syntax: ${node.type}`);
        return createOutcome(states);
    }
  }

  #walkCommand(node: Command, initial: State, outerContext: Context): Outcome {
    this.#visitedStates.push(initial);
    let state = initial;
    // A substitution in an assignment sees the assignments before it. One in an argument sees none of them.
    for (const entry of node.prefix) {
      [state = initial] = this.#walkSideEffects(entry, [state], outerContext);
      if (entry.type === "Assignment") state = applyAssignment(entry, state, outerContext, node.name !== undefined);
    }
    if (!node.name) return createOutcome([state]);

    const [expanded = initial] = this.#walkSideEffects(
      node.suffix,
      this.#walkSideEffects(node.name, [initial], outerContext),
      outerContext,
    );
    const input = redirectInput(node.redirects, initial, outerContext);
    const context = { ...outerContext, input, offsets: [...outerContext.offsets, node.pos] };
    const words = expandArguments(node, expanded, context);
    if (expanded !== initial) {
      const changed = [...expanded.variables].filter(([name, variable]) => variable !== initial.variables.get(name));
      state = invalidateVariables(
        state,
        changed.map(([name]) => name),
      );
    }
    const name = words[0]?.value ?? "";
    const callee = state.functions.get(name);
    const definition = callee && this.#definitions.get(callee);
    if (!callee || !definition) {
      if (/^(break|continue|return)$/.test(name)) this.#jumpStates.push(state);
      return restoreVariables(analyzeCommand(node, words, state, context), node, initial, name);
    }

    definition.isCalled = true;
    const jumpCount = this.#jumpStates.length;
    const calleeContext = { ...definition.context, input, depth: context.depth };
    const outcome = this.#walk(callee.body, [{ ...state, parameters: words.slice(1) }], calleeContext);
    const returned = [...listStates(outcome), ...this.#jumpStates.slice(jumpCount)].map((result) => ({
      ...result,
      parameters: initial.parameters,
    }));
    // A variable that the function declares with `local` or `declare` reverts on return, so invalidate it.
    const localNames = findSideEffects(callee.body).declaredNames;
    const restored = returned.map((result) => invalidateVariables(result, localNames));
    return restoreVariables(createOutcome(mergeStates(restored)), node, initial, undefined);
  }

  /** Repeats `iterate` until it produces no new state. */
  #walkLoop(initial: State[], iterate: (states: State[]) => State[]): Outcome {
    let states = initial;
    for (let iteration = 0; this.#stepCount <= MAX_STEP_COUNT; iteration++) {
      const jumpCount = this.#jumpStates.length;
      const reached = [...states, ...iterate(states), ...this.#jumpStates.slice(jumpCount)];
      const next = iteration < MAX_EXACT_ITERATIONS ? mergeStates(reached) : mergeStates(reached, 1);
      const previous = new Set(states.map(serializeState));
      if (next.every((state) => previous.has(serializeState(state)))) break;
      states = next;
    }
    return createOutcome(states);
  }

  /** Analyzes the substitutions in `nodes`, and invalidates the variables that their expansions assign. */
  #walkSideEffects(nodes: object, states: State[], context: Context): State[] {
    const { scripts, assignedNames, defaultedNames, unsupported, writesFiles } = findSideEffects(nodes);
    context.findings.writesFiles ||= writesFiles;
    for (const text of unsupported) context.findings.addUnpinned(text, "an expansion that may run code");
    const updated = states.map((state) =>
      invalidateVariables(state, [
        ...assignedNames.filter((name) => state.variables.get(name)?.value !== undefined),
        ...defaultedNames.filter((name) => state.variables.get(name)?.value === ""),
      ]),
    );
    for (const script of scripts) this.#walk(script, updated, { ...context, input: undefined });
    return updated;
  }
}

function listStates({ success, failure }: Outcome): State[] {
  return mergeStates([...success, ...failure]);
}

function joinOutcomes(outcomes: readonly Outcome[]): Outcome {
  return {
    success: mergeStates(outcomes.flatMap(({ success }) => success)),
    failure: mergeStates(outcomes.flatMap(({ failure }) => failure)),
  };
}
