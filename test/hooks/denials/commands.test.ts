import { expect, test } from "vitest";
import { createTestEnvironment } from "../../support/environment.ts";
import { createGoalHost, createUpdateCall } from "../../support/goal.ts";
import { createBashCall, createTestHost } from "../../support/host.ts";

function createFixture() {
  const fixture = createTestEnvironment();
  fixture.write({ ".env": "MODE=test" });
  return fixture;
}

test("the result of the host's Bash tool names what the sandbox denied", async () => {
  const calls = ["grep -qs test .env", "echo saved > ~/notes.txt", "echo ok"].map((command) => createBashCall(command));
  const host = createTestHost([{ calls }, "Done."], { fixture: createFixture() });
  await host.run("Go.");
  expect(host.getToolCalls().map(({ output }) => output)).toEqual([
    expect.stringMatching(/^Exit code \d\n\[The sandbox did not let this command read \.env\./),
    expect.stringContaining("write ~/notes.txt"),
    "ok\n",
  ]);
});

test("a goal's check that fails without .env does not blame the model's work", async () => {
  const replies = [createUpdateCall("complete"), createUpdateCall("blocked", { reason: "It needs .env." }), "Done."];
  const host = createGoalHost((request) => replies[request.index] ?? "Waiting.", { fixture: createFixture() });
  await host.runGoal({ check: "grep -qs test .env" });
  expect(host.model.requests[1].text).toContain("Its sandbox did not let it read .env");
  expect(host.model.requests[1].text).not.toContain("Fix the cause");
});
