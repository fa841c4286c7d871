import { HookcellError } from "../api/index.ts";

export function createGoalMissingError(): HookcellError {
  return new HookcellError("goal-missing", "This thread has no goal.", "A new one needs an objective.");
}

export function createEphemeralThreadError(): HookcellError {
  const message = "An ephemeral thread stores nothing, so it cannot have a goal.";
  return new HookcellError("goal-ephemeral", message, "Use a stored thread.");
}

/** For a tool call that the model is not allowed to make. */
export function createGoalRefusedError(message: string, hint = ""): HookcellError {
  return new HookcellError("goal-refused", message, hint);
}

export function createPromptRefusedError(reason: string): HookcellError {
  return new HookcellError("goal-prompt-refused", `A UserPromptSubmit hook refused the goal: ${reason}`, "");
}
