import { expect, test } from "vitest";
import { createGoalHost } from "../../support/goal.ts";

/** Starts a thread in plan mode, so that no turn starts. */
async function startPlanThread(options) {
  const host = createGoalHost([], options);
  const thread = await host.session.startThread({ mode: "plan" });
  return { runCommand: (line) => thread.command(line), getGoal: () => host.api.get(thread.id), host };
}

test("/goal sets, shows, edits, pauses, resumes and clears", async () => {
  const { runCommand, getGoal } = await startPlanThread();
  expect(await runCommand("/goal")).toBe("This thread has no goal.");
  expect(await runCommand('/goal --budget 50000 --check "npm test" clear the cache --check')).toContain(
    "plan mode ends",
  );
  const { goalId } = getGoal();
  expect(await runCommand("/goal")).toBe(
    "Objective: clear the cache --check\nCheck: npm test\nGoal active.\nSpent 0 of 50K tokens (and 0 cached), 0 turns, 0s.",
  );
  expect(await runCommand("/goal pause")).toContain("Goal paused.");
  await runCommand("/goal edit Two\nlines.");
  expect(getGoal()).toMatchObject({ goalId, objective: "Two\nlines.", status: "paused", tokenBudget: 50_000 });
  await runCommand("/goal resume --budget=60000");
  expect(getGoal()).toMatchObject({ status: "active", tokenBudget: 60_000 });
  expect([await runCommand("/goal clear"), getGoal()]).toEqual(["The goal is cleared.", null]);
});

test.each([true, false])("an unfinished goal is replaced only if the user confirms (%s)", async (isConfirmed) => {
  const { runCommand, getGoal } = await startPlanThread({ approve: () => isConfirmed });
  await runCommand("/goal Ship it.");
  await runCommand("/goal pasue").catch((error) => expect(error.code).toBe("goal-unfinished"));
  expect(getGoal().objective).toBe(isConfirmed ? "pasue" : "Ship it.");
});

test.each([
  ["/goal --budget 5k", "whole number"],
  ["/goal --check npm test", "with the quotes"],
  ['/goal --check " "', "always pass"],
  ["/goal pause --budget 5", "changes nothing else"],
  ["/goal edit", "The current objective is: Ship it."],
])("%s is refused, and changes nothing", async (line, expectedText) => {
  const { runCommand, getGoal } = await startPlanThread();
  await runCommand("/goal Ship it.");
  const before = getGoal();
  await expect(runCommand(line)).rejects.toThrow(expectedText);
  expect(getGoal()).toEqual(before);
});

test("a new goal needs an objective and an open thread", async () => {
  const { runCommand, host } = await startPlanThread();
  await expect(runCommand("/goal resume")).rejects.toThrow("has no goal");
  await expect(host.startGoal({ objective: " \n" })).rejects.toThrow("objective is empty");
  expect(() => host.api.set("no-such-thread", { objective: "Ship it." })).toThrow("not open");
});
