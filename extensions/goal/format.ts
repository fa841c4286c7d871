import type { Goal } from "../../schemas/generated/goal.js";

/** Formats the objective, check, status and usage for the user. */
export function describeGoal(goal: Goal): string {
  const check = goal.check === null ? [] : [`Check: ${goal.check}`];
  return [`Objective: ${goal.objective}`, ...check, formatGoalSummary(goal)].join("\n");
}

/** Formats the status, its reason and the usage. */
export function formatGoalSummary(goal: Goal): string {
  const { reason, wakeAt, tokensUsed, tokenBudget, cachedTokens, turns } = goal;
  const until = wakeAt === null ? "" : ` until ${new Date(wakeAt).toISOString().replace(/\.\d+/, "")}`;
  const tokens = `${formatCount(tokensUsed)}${tokenBudget === null ? "" : ` of ${formatCount(tokenBudget)}`} tokens`;
  const turnsAndTime = `${turns} ${turns === 1 ? "turn" : "turns"}, ${formatDuration(goal.timeUsedSeconds)}`;
  const statusSentence = `Goal ${getStatusLabel(goal)}${until}. ${reason ?? ""}`.trim();
  return `${statusSentence}\nSpent ${tokens} (and ${formatCount(cachedTokens)} cached), ${turnsAndTime}.`;
}

/** Such as `Goal active: 12.5K / 50K`, or without a budget `Goal active: 2m 5s`. */
export function formatStatusLine(goal: Goal): string {
  const { tokenBudget, tokensUsed, timeUsedSeconds } = goal;
  const usage =
    tokenBudget === null ? formatDuration(timeUsedSeconds) : `${formatCount(tokensUsed)} / ${formatCount(tokenBudget)}`;
  return `Goal ${getStatusLabel(goal)}: ${usage}`;
}

function getStatusLabel({ status, wakeAt, verified }: Goal): string {
  if (status === "active" && wakeAt !== null) return "waiting";
  if (status === "complete" && verified) return "complete and verified";
  return status.replace("_", "-");
}

const UNITS = [
  [1e9, "B"],
  [1e6, "M"],
  [1e3, "K"],
] as const;

function formatCount(count: number): string {
  const [size, unit] = UNITS.find(([size]) => count >= size) ?? [1, ""];
  return `${Math.floor((count * 10) / size) / 10}${unit}`;
}

function formatDuration(fractionalSeconds: number): string {
  const seconds = Math.floor(fractionalSeconds);
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}
