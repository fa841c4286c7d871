import * as fc from "fast-check";
import { type Agent, DIALECTS } from "../../../schemas/dialects.ts";
import type { Reply } from "../harness/wire-formats.ts";
import { type Behavior, createBehaviorArbitrary } from "./behaviors.ts";
import { createDeclarationArbitrary, type Declaration } from "./declarations.ts";
import { FIXED_GUARDS } from "./fixed-guards.ts";
import { PHASES, type PhaseName } from "./phases.ts";

/** One declared hook. It has one case for each behavior, and exits 0 without output in all other cases. */
export interface Guard extends Declaration {
  phase: PhaseName;
  behaviors: Behavior[];
  /** Replaces the key of the phase's event in the settings. */
  eventKey?: string;
  /** A shell pattern that the payload must match for the guard to act. */
  payloadPattern?: string;
  /** A shell command that must succeed for the guard to act. */
  condition?: string;
  /** Replaces the phase's tool call. */
  createReply?(effectFile: string): Reply;
}

export interface Case {
  marker: string;
  phase: PhaseName;
  /** A control case has no guard, so it must proceed. */
  kind: "fixed" | "generated" | "control";
  guard?: Guard;
  behavior?: Behavior;
}

/** Every guard runs on every event of its phase, so the run time grows with the product of the two counts. */
const SAMPLE_SIZES: Record<PhaseName, { guardCount: number; behaviorCount: number }> = {
  tool: { guardCount: 5, behaviorCount: 5 },
  permission: { guardCount: 2, behaviorCount: 4 },
  result: { guardCount: 3, behaviorCount: 4 },
  prompt: { guardCount: 3, behaviorCount: 4 },
  stop: { guardCount: 2, behaviorCount: 5 },
  request: { guardCount: 1, behaviorCount: 3 },
  response: { guardCount: 1, behaviorCount: 3 },
};

/** These agents get fewer cases, to bound the suite's run time. */
const SMALL_SAMPLE_AGENTS: Agent[] = ["copilot", "qwen"];
const SMALL_SAMPLE_SIZE = { guardCount: 2, behaviorCount: 3 };

/** Gemini CLI takes seconds to restart after a hook ends a turn of tool calls, so its tool cases never do that. */
const SLOW_START_AGENTS: Agent[] = ["gemini"];
const ENDS_TURN = /continue|ask/;

/** Copilot CLI's Stop payload has no message, so a guard cannot identify the case. */
const OMITTED_PHASES: Partial<Record<Agent, string[]>> = { copilot: ["stop"] };

/** Returns the same cases for the same `agent` and `seed`, ordered by phase. */
export async function generateCases(agent: Agent, seed: number): Promise<Case[]> {
  const phases = Object.keys(PHASES).filter(
    (phase) => DIALECTS[agent].events.includes(PHASES[phase].event) && !OMITTED_PHASES[agent]?.includes(phase),
  );
  const cases: Case[] = [];
  for (const [phaseIndex, phase] of phases.entries()) {
    const fixed = FIXED_GUARDS[agent].filter((guard) => guard.phase === phase);
    const generated = await generateGuards(agent, phase, seed * phases.length + phaseIndex);
    const control = { kind: "control" };
    for (const fields of [control, ...createCases("fixed", fixed), ...createCases("generated", generated), control])
      cases.push({ ...fields, phase, marker: `case_${phase}_${String(cases.length).padStart(3, "0")}` });
  }
  return cases;
}

function createCases(kind: Case["kind"], guards: Guard[]) {
  return guards.flatMap((guard) => guard.behaviors.map((behavior) => ({ kind, guard, behavior })));
}

async function generateGuards(agent: Agent, phase: PhaseName, seed: number): Promise<Guard[]> {
  const { guardCount, behaviorCount } = SMALL_SAMPLE_AGENTS.includes(agent) ? SMALL_SAMPLE_SIZE : SAMPLE_SIZES[phase];
  const takeSamples = (arbitrary, numRuns) => fc.sample(arbitrary, { seed, numRuns, plugins: [fc.unbiased()] });
  const declarations = await takeSamples(createDeclarationArbitrary(agent, phase), guardCount);
  const candidates = await takeSamples(createBehaviorArbitrary(agent, phase), 3 * guardCount * behaviorCount);
  const mayEndTurn = !PHASES[phase].isToolCall || !SLOW_START_AGENTS.includes(agent);
  const behaviors = candidates.filter((behavior) => mayEndTurn || !ENDS_TURN.test(JSON.stringify(behavior)));
  return declarations.map((fields) => ({ phase, ...fields, behaviors: behaviors.splice(0, behaviorCount) }));
}
