import type { HookEvent } from "../../../../agents/event.ts";
import { AGENT_DEFINITIONS } from "../../../../agents/index.ts";
import { EMPTY_HOOK_RESULT } from "../../../../policies/hook-result.ts";
import type { Outcome } from "../../../../schemas/verdict.ts";
import { formatCommandLine } from "../../../discovery/declaration.ts";
import { type Answer, type MergedAnswer, mergeAnswers } from "../../../output/native/answer.ts";
import { readNativeOutput } from "../../../output/native/read-output.ts";
import type { TrialRun } from "../../../session/snapshot.ts";
import type { RunCallbacks } from "../workspace.ts";
import { findSkipCause, isNativeHook, listUnsetVariables } from "./declaration.ts";

/** Returns what the hooks answered in `runs` behind hookcell, where the verdict had `outcome`. */
export function getHookcellAnswer(runs: readonly TrialRun[], outcome: Outcome, { name }: HookEvent): MergedAnswer {
  const answers = runs.map(({ declaration, hookResult }) => {
    // Other outcomes of a failure come from hookcell's policy, not from the hook's declaration.
    const blocksOnFailure = outcome === "block" && declaration.definition.onFailure === "block";
    return hookResult.failure && blocksOnFailure ? { ...hookResult, outcome } : hookResult;
  });
  return mergeAnswers(answers, name);
}

/**
 * Returns the callbacks of a run in which each native hook gets the payload and variables of the agent that fired
 * `event`. They append what that agent takes from each hook to `answers`.
 */
export function createNativeCallbacks(event: HookEvent, answers: Answer[]): RunCallbacks {
  const { agent } = event;
  const { payloadFields } = AGENT_DEFINITIONS[agent].nativeRules;
  const seenIds = new Set<string>();
  return {
    listUnsetVariables: (declaration) => listUnsetVariables(declaration, agent),
    transformPayload(declaration, payload) {
      if (!isNativeHook(declaration, agent)) return payload;
      return { ...payloadFields, ...(declaration.definition.dialect === agent ? payload : event.payload) };
    },
    onRun(run) {
      if (!isNativeHook(run.declaration, agent)) answers.push(run.hookResult);
      // An agent does not run a hook again on another hook's rewrite.
      else if (!seenIds.has(run.declaration.id)) answers.push(readNativeRun(run, event));
      seenIds.add(run.declaration.id);
    },
  };
}

function readNativeRun({ declaration, hookResult, processResult }: TrialRun, event: HookEvent): Answer {
  const { definition } = declaration;
  const skipCause = findSkipCause(declaration, event);
  if (skipCause) return { ...EMPTY_HOOK_RESULT, cause: skipCause };
  if (!processResult) return hookResult;
  const answer = readNativeOutput(processResult, event.name, event.agent, definition.onFailure);
  const commandWords = formatCommandLine(definition).split(/\W+/);
  const unsetName = listUnsetVariables(declaration, event.agent).find((name) => commandWords.includes(name));
  return unsetName ? { ...answer, cause: `It does not set $${unsetName}. ${answer.cause ?? ""}`.trim() } : answer;
}
