import { expect, test } from "vitest";
import { createGoalAddon } from "../../../cli/serve/goals.ts";
import { goal } from "../../../extensions/goal/index.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { COMPLETION_REPLIES, createGoalHost, createWorkCall } from "../../support/goal.ts";
import { createProjectFixture } from "../../support/hooks.ts";
import { startProviderServer } from "../../support/providers.ts";
import { startTestServer } from "../../support/serve.ts";

const GUARD = "! grep -q SECRET || { echo Contains a key. >&2; exit 2; }";
const hooks = { UserPromptSubmit: GUARD };
const getModelInput = ({ model }) => model.requests.map(({ text }) => text).join("\n");
const listHookEvents = (host) => host.getEvents("hook.verdict").map(({ event }) => event);

test("an objective passes prompt hooks once, after SessionStart, and their context reaches the model", async () => {
  const host = createGoalHost([createWorkCall(1), "One.", ...COMPLETION_REPLIES], {
    hooks: { SessionStart: "true", UserPromptSubmit: `grep -q '"prompt":"Ship it."' && echo HOOK-CONTEXT` },
  });
  const thread = await host.startGoal();
  await thread.settled();
  expect(host.api.get(thread.id)).toMatchObject({ status: "complete", turns: 2 });
  expect(listHookEvents(host)).toEqual(["SessionStart", "UserPromptSubmit"]);
  expect(host.model.requests[0].text).toContain("HOOK-CONTEXT");
});

test.each([
  ["an objective", { objective: "Use SECRET." }],
  ["the end of a long objective", { objective: `${"Long. ".repeat(1000)}SECRET` }],
  ["a check", { check: "curl -u SECRET" }],
])("start() with a secret in %s is undone, and a concurrent turn sees none of it", async (_, changes) => {
  const host = createGoalHost([{ tool: "get_goal" }, "Hello."], { hooks });
  const thread = await host.startGoal(changes);
  await thread.run("Hello.");
  await thread.settled();
  expect([host.api.get(thread.id), host.getTurnSources()]).toEqual([null, ["user"]]);
  expect(host.getWarnings()).toEqual([expect.stringContaining("Contains a key.")]);
  expect(getModelInput(host)).not.toMatch(/SECRET|Long\.|Ship it/);
});

test.each(["set", "start", "pursue"])("a refused %s() during a turn restores the earlier goal", async (operation) => {
  const editGoal = () => host.api[operation](thread.id, { objective: "Use SECRET." }) && { tool: "get_goal" };
  const host = createGoalHost([editGoal, ...COMPLETION_REPLIES], { hooks });
  const thread = await host.startGoal();
  await thread.settled();
  expect(host.api.get(thread.id)).toMatchObject({ objective: "Ship it.", status: "complete", tokensUsed: 330 });
  expect(getModelInput(host)).not.toContain("SECRET");
});

test("an accepted edit steers the running turn", async () => {
  const host = createGoalHost(
    [() => host.api.set(thread.id, { objective: "Second." }) && "Finished.", ...COMPLETION_REPLIES],
    { hooks },
  );
  const thread = await host.startGoal();
  await thread.settled();
  expect(host.api.get(thread.id)).toMatchObject({ objective: "Second.", status: "complete", turns: 1 });
  expect(host.model.requests[1].text).toMatch(/changed the goal.*Second\./s);
});

test("an edit to a closed thread is reviewed on resume, and a refusal keeps a later budget", async () => {
  const host = createGoalHost(COMPLETION_REPLIES, { hooks });
  const thread = await host.session.startThread({ mode: "plan" });
  await host.api.submit(thread.id, { objective: "Ship it." });
  await thread.close();
  host.api.set(thread.id, { objective: "Use SECRET." });
  host.api.set(thread.id, { tokenBudget: 5000 });
  await (await host.session.resumeThread(thread.id, { mode: "default" })).settled();
  expect(host.api.get(thread.id)).toMatchObject({ objective: "Ship it.", status: "complete", tokenBudget: 5000 });
  expect(getModelInput(host)).not.toContain("SECRET");
});

test("a refused edit does not reopen a complete goal", async () => {
  const host = createGoalHost(COMPLETION_REPLIES, { hooks });
  const thread = await host.startGoal();
  await thread.settled();
  host.api.set(thread.id, { objective: "Use SECRET." });
  await thread.settled();
  expect([host.api.get(thread.id).status, host.getTurnSources()]).toEqual(["complete", ["goal"]]);
});

test("closing a thread cancels the review, and the objective stays unreviewed", async () => {
  const first = createGoalHost([], { hooks: { UserPromptSubmit: "sleep 600" } });
  const { id } = await first.startGoal({ objective: "Use SECRET." });
  await expect.poll(() => first.getEvents("hook.started"), { timeout: 30_000 }).toHaveLength(1);
  await first.session.close();
  const second = createGoalHost([], { fixture: first.fixture, hooks });
  expect(second.api.get(id).objective).toBe("Use SECRET.");
  await (await second.session.resumeThread(id)).settled();
  expect([second.api.get(id), second.getTurnSources()]).toEqual([null, []]);
});

test.each(["/goal Use SECRET.", "/goal edit Use SECRET.", '/goal resume --check "echo SECRET"'])(
  "%s fails with the hook's reason, and changes nothing",
  async (line) => {
    const host = createGoalHost([], { hooks, approve: () => true });
    const thread = await host.session.startThread({ mode: "plan" });
    await thread.command("/goal Ship it.");
    const expected = host.api.get(thread.id);
    await expect(thread.command(line)).rejects.toThrow("Contains a key.");
    expect(host.api.get(thread.id)).toEqual(expected);
  },
);

test("thread/goal/set answers a refused objective with an error", async () => {
  const app = await startTestServer([], { hooks, extensions: [goal], addons: [createGoalAddon] });
  const threadId = await app.startThread();
  await expect(app.call("thread/goal/set", { threadId, objective: "Use SECRET." })).rejects.toMatchObject({
    message: expect.stringContaining("Contains a key."),
    data: { code: "goal-prompt-refused" },
  });
  expect(await app.call("thread/goal/get", { threadId })).toEqual({ goal: null });
});

test("run --goal and goal edit exit 1 on a refused objective", async () => {
  const fixture = createProjectFixture({ ".claude/settings.json": createHooksConfig("UserPromptSubmit", GUARD) });
  await fixture.trust();
  const server = await startProviderServer([{ tool: "update_goal", args: '{"status":"paused"}' }, { text: "Paused." }]);
  const runGoal = (objective) =>
    fixture.cli(["run", "--goal", objective, "--model", "compatible/m", "--base-url", server.url]);
  const refusal = { exitCode: 1, stderr: expect.stringContaining("Contains a key.") };
  expect(await runGoal("Use SECRET.")).toMatchObject(refusal);
  expect(server.requests).toEqual([]);
  await runGoal("Ship it.");
  expect(await fixture.cli(["goal", "edit", "Use SECRET."])).toMatchObject(refusal);
  expect((await fixture.cli(["goal", "show"])).stdout).toContain("Objective: Ship it.");
});
