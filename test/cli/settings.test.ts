import { expect, test } from "vitest";
import { createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { startProviderServer } from "../support/providers.ts";

function createCliWithPolicy(managed, user = "") {
  const fixture = createTestEnvironment();
  fixture.write({ "~/.config/hookcell/config.toml": user });
  const prefix = withPrivateEtc(fixture, { "hookcell/policy.toml": managed });
  return (...args) => fixture.cli(args, { prefix });
}

test("a managed cap on goals overrides the user's config, with a warning", async () => {
  const cli = createCliWithPolicy(
    "[extensions.goal]\nmax_goal_token_budget = 50",
    "[extensions.goal]\nmax_goal_token_budget = 9000\nmax_turns = 7",
  );
  const { url } = await startProviderServer(() => ({ text: "Working." }));
  await cli("run", "--goal", "Go.", "--model", "compatible/m", "--base-url", url);
  const goal = JSON.parse((await cli("goal", "show", "--json")).stdout);
  expect(goal).toMatchObject({ status: "budget_limited", tokenBudget: 50 });

  const { settings, problems } = JSON.parse((await cli("policy", "--json")).stdout);
  expect(settings.filter(({ key }) => key.startsWith("extensions"))).toMatchObject([
    { key: "extensions.goal.max_goal_token_budget", value: 50, source: "managed" },
    { key: "extensions.goal.max_turns", value: 7, source: "user" },
  ]);
  expect(problems).toMatchObject([{ code: "setting-ignored", line: 2 }]);
});

test.each([
  ["[extensions.goal]\ngoals = false", "turned off"],
  ["[extensions.goal\nmax_turns = 1", "policy.toml"],
  ["[extensions]\ngoal = 5", "not a table"],
  ["[extensions.goals]\nmax_turns = 1", '"extensions.goals" is not a table'],
  ["[goal]\nmax_turns = 1", "go under [extensions.NAME]"],
  ["max_goal_token_budget = 5", "go under [extensions.NAME]"],
])("under the managed policy %j no goal starts", async (managed, expectedMessage) => {
  const { url, requests } = await startProviderServer([]);
  const cli = createCliWithPolicy(managed, "[extensions.goal]\ngoals = true");
  const { exitCode, stderr } = await cli("run", "--goal", "Go.", "--model", "compatible/m", "--base-url", url);
  expect([exitCode, stderr, requests]).toEqual([1, expect.stringContaining(expectedMessage), []]);
});

test("policy --check finds a bad table, and a table for no extension", async () => {
  const { cli, write } = createTestEnvironment();
  write({ "new.toml": "[extensions.goal]\nmax_turn = 1\n[extensions.gaol]\n" });
  const { exitCode, all } = await cli(["policy", "--check", "new.toml"], { all: true });
  expect([exitCode, all]).toEqual([1, expect.stringMatching(/"extensions.gaol" is not a setting.*"max_turn"/s)]);
});
