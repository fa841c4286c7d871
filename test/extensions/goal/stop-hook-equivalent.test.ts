import { join } from "node:path";
import { expect, test } from "vitest";
import { createSession } from "../../../engine/host/index.ts";
import { scriptedModel } from "../../../engine/testing/index.ts";
import { createTestEnvironment, ROOT } from "../../support/environment.ts";
import { createGoalHost, createUpdateCall } from "../../support/goal.ts";
import { createBashCall } from "../../support/host.ts";

const OBJECTIVE = "Make A and <B>.";
const CHECK = "ls A B";

async function runWithStopHook(script, files = { "GOAL.md": OBJECTIVE, "goal-check.sh": CHECK }) {
  const { project, env, write } = createTestEnvironment();
  write(files);
  const model = scriptedModel(script);
  const hooks = { warm: false, plugins: [join(ROOT, "examples/goal-as-stop-hook")] };
  const session = createSession({ model, cwd: project, env, hooks });
  const result = await (await session.startThread()).run("Go.");
  await session.close();
  return { ...result, requests: model.requests };
}

test("the goal and the example Stop hook both continue an unfinished task, and only the goal adds tools", async () => {
  const steps = [createBashCall("touch A"), "Half of it.", createBashCall("touch B")];
  const hookResult = await runWithStopHook([...steps, "Done."]);
  const host = createGoalHost([...steps, createUpdateCall("complete"), "Done."]);
  expect(await host.runGoal({ objective: OBJECTIVE, check: CHECK })).toMatchObject({ verified: true, tokensUsed: 550 });
  expect(hookResult).toMatchObject({ status: "completed", reply: "Done." });
  for (const { requests } of [hookResult, host.model]) expect(requests[2].text).toContain("Make A and &lt;B&gt;.");
  expect([hookResult, host.model].map(({ requests }) => requests[0].tools.includes("update_goal"))).toEqual([
    false,
    true,
  ]);
});

test("the example Stop hook ends the turn if the model calls no tools, the check is missing, or there is no goal", async () => {
  const textOnlyResult = await runWithStopHook(() => "Still working.");
  expect([textOnlyResult.status, textOnlyResult.requests.length]).toEqual(["capped", 9]);
  expect(await runWithStopHook(["Hm."], { "GOAL.md": OBJECTIVE })).toMatchObject({ status: "stopped" });
  expect(await runWithStopHook(["Hm."], {})).toMatchObject({ status: "completed" });
});
