import { expect, test, vi } from "vitest";
import { createTestEnvironment } from "../support/environment.ts";
import { startProviderServer } from "../support/providers.ts";

const getModelFlags = ({ url }) => ["--model", "compatible/m", "--base-url", url];
const createToolCall = (tool, input) => ({ tool, args: JSON.stringify(input) });
const COMPLETE = [createToolCall("update_goal", { status: "complete" }), { text: "Done." }];
const readGoal = async ({ cli }) => JSON.parse((await cli(["goal", "show", "--json"])).stdout);

test("a run stops at its budget and exits 1; with a higher budget, the goal is verified and the run exits 0", async () => {
  const environment = createTestEnvironment();
  const server = await startProviderServer([
    createToolCall("Bash", { command: "touch A" }),
    { text: "Out of tokens." },
    ...COMPLETE,
  ]);
  const first = await environment.cli([
    "run",
    "--goal",
    "Make A.",
    "--budget",
    "50",
    "--check",
    "ls A",
    ...getModelFlags(server),
  ]);
  expect([first.exitCode, first.stderr]).toEqual([1, expect.stringMatching(/budget-limited.*134 of 50.*--budget N/s)]);

  const id = /^Thread (\S+)/.exec(first.stderr)[1];
  const second = await environment.cli(["run", "--resume", id, "--budget", "900", ...getModelFlags(server)]);
  expect([second.exitCode, second.stdout, second.stderr]).toEqual([0, "Done.", expect.stringContaining("verified")]);
  expect(await readGoal(environment)).toMatchObject({
    objective: "Make A.",
    status: "complete",
    reason: "Its check passed.",
    verified: true,
    tokenBudget: 900,
    tokensUsed: 4 * 67,
    cachedTokens: 4 * 40,
    timeUsedSeconds: expect.any(Number),
    turns: 2,
  });
});

test("SIGINT pauses a sleeping goal, which hookcell goal then edits, resumes and clears", async () => {
  const environment = createTestEnvironment();
  const server = await startProviderServer([createToolCall("wait", { seconds: 9000 }), { text: "Waiting." }]);
  const subprocess = environment.cli(["run", "--goal", "Wait.", ...getModelFlags(server)]);
  let stderr = "";
  subprocess.stderr.on("data", (data) => {
    stderr += data;
  });
  await vi.waitUntil(() => stderr.includes("Goal waiting until"), 30_000);
  subprocess.kill("SIGINT");
  expect((await subprocess).exitCode).toBe(130);

  const edited = await environment.cli(["goal", "edit", "New\u001b[2J.", "--thread", /^Thread (\S+)/.exec(stderr)[1]]);
  expect(edited.stdout).toMatch(/Objective: New\\u\{1b\}\[2J\.\nGoal paused\./);
  expect(JSON.parse((await environment.cli(["goal", "resume", "--json"])).stdout)).toMatchObject({ status: "active" });
  expect((await environment.cli(["goal", "clear", "--json"])).stdout).toBe("null");
});

test.each([
  [["run", "--goal", "Go.", "--budget", "1e3", "--model", "openai/m"], "whole number"],
  [["run", "Go.", "--check", "true", "--model", "openai/m"], "require a goal"],
  [["run", "--goal", "Go.", "--budget", "501", "--model", "openai/m"], "above max_goal_token_budget"],
  [["goal", "show"], "no thread"],
])("%j is refused", async (args, expectedMessage) => {
  const { cli, write } = createTestEnvironment();
  write({ "~/.config/hookcell/config.toml": "[extensions.goal]\nmax_goal_token_budget = 500\n" });
  const { exitCode, stderr } = await cli(args);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(expectedMessage)]);
});
