import { hash, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type GoalChanges, isGoalChanges } from "../../schemas/generated/goal.js";
import { parseWithSchema } from "../../schemas/validate.ts";
import { type Capabilities, HookcellError } from "../api/index.ts";
import { createGoalMissingError } from "./errors.ts";
import { type GoalLimits, resolveTokenBudget } from "./settings.ts";
import type { GoalState } from "./state.ts";
import { applyEdits, createInitialState, type GoalEdits } from "./transitions.ts";

const MAX_INLINE_CHARACTERS = 4000;
const PREVIEW_CHARACTERS = 500;

/** Validates and normalizes `requested`. `getLimits` is called only if needed, so a pause succeeds under invalid settings. */
export function validateChanges(requested: GoalChanges, getLimits: () => GoalLimits): GoalChanges {
  const errorContext = { code: "goal-invalid", subject: "The goal", hint: "" } as const;
  const { objective, status, tokenBudget, check } = parseWithSchema(isGoalChanges, requested, errorContext);
  if (objective?.trim() === "")
    throw createInvalidGoalError("The objective is empty.", "Describe what is to be achieved.");
  if (check?.trim() === "")
    throw createInvalidGoalError("The check is empty, so it would always pass.", "Specify a shell command.");
  if (objective !== undefined || status === "active") getLimits();
  return {
    ...(objective !== undefined && { objective: objective.trim() }),
    ...(status !== undefined && { status }),
    ...(check !== undefined && { check }),
    ...(tokenBudget !== undefined && { tokenBudget: resolveTokenBudget(getLimits(), tokenBudget) }),
  };
}

/** Writes an objective longer than `MAX_INLINE_CHARACTERS` to a file, and replaces it with a reference. */
export function spillLongObjective({ storage }: Capabilities, threadId: string, changes: GoalChanges): GoalEdits {
  const { objective } = changes;
  if (objective === undefined) return changes;
  const characters = [...objective];
  if (characters.length <= MAX_INLINE_CHARACTERS) return { ...changes, objectiveFile: null };
  const file = join(storage.threadDirectory(threadId), `objective-${hash("sha256", objective, "hex")}.md`);
  writeFileSync(file, objective, { mode: 0o600 });
  const preview = characters.slice(0, PREVIEW_CHARACTERS).join("");
  const reference = `Read ${file}: all of that file is the objective. It begins:\n${preview}…`;
  return { ...changes, objective: reference, objectiveFile: file };
}

/** Throws unless `threadId` is an open main thread and `edits` has an objective. */
export function createGoal(host: Capabilities, threadId: string, edits: GoalEdits, limits: GoalLimits): GoalState {
  if (edits.objective === undefined) throw createGoalMissingError();
  if (host.threads.get(threadId)?.thread.kind !== "main") {
    throw new HookcellError("thread-not-open", `Thread ${threadId} is not open in this session.`, "Resume it first.");
  }
  const tokenBudget = resolveTokenBudget(limits, edits.tokenBudget);
  return applyEdits(createInitialState(threadId, randomUUID(), host.clock.now()), { ...edits, tokenBudget });
}

function createInvalidGoalError(message: string, hint: string): HookcellError {
  return new HookcellError("goal-invalid", message, hint);
}
