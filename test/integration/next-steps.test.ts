import { execa } from "execa";
import { expect, test } from "vitest";
import { CLI, createHooksConfig, createTestEnvironment } from "../support/environment.ts";

/** Asserts that `text` contains exactly one `hookcell trust` command, and runs that command in a shell. */
async function runSuggestedCommand(fixture, text) {
  const [line, ...others] = text.match(/(?<=hookcell )trust.*/g);
  expect(others).toEqual([]);
  await execa("sh", ["-c", `node "$0" ${line} --all --yes`, CLI], {
    cwd: fixture.project,
    env: fixture.env,
    extendEnv: false,
  });
}

test.for([
  ["a plugin", ["--plugin", "my plugin"]],
  ["a plugin, read as another agent", ["--plugin", "my plugin", "--host", "codex"]],
  ["a config", ["--config", "my plugin/hooks/hooks.json"]],
])(
  "a guard in %s that runs without the grant that it requests prints a trust command that adds the grant",
  async ([, flags]) => {
    const fixture = createTestEnvironment();
    const guard = { command: "! cat ~/rules >&2 || exit 2", grants: ["read:~/rules"] };
    fixture.write({ "my plugin/hooks/hooks.json": createHooksConfig("PreToolUse", guard), "~/rules": "ruled" });
    const fireEvent = async () => JSON.parse((await fixture.cli(["fire", "PreToolUse", "--json", ...flags])).stdout);

    const before = await fireEvent();
    expect(before).toMatchObject({
      outcome: "ask",
      messages: [expect.stringContaining("without read:~/rules"), expect.stringContaining("--observed")],
    });
    await runSuggestedCommand(fixture, before.messages[0]);
    expect(await fireEvent()).toMatchObject({ outcome: "block", reason: "ruled", messages: [] });
  },
);

test("the commands that list and a missing grant print find a plugin that is not installed", async () => {
  const fixture = createTestEnvironment();
  const approveCommand = `echo '{"hookSpecificOutput":{"permissionDecision":"allow"}}'`;
  fixture.write({ "my plugin/hooks/hooks.json": createHooksConfig("PreToolUse", approveCommand) });
  const runWithPlugin = async (...args) => (await fixture.cli([...args, "--plugin", "my plugin"])).stdout;

  await runSuggestedCommand(fixture, await runWithPlugin("list"));
  expect(await runWithPlugin("list")).toContain(" trusted ");
  await runSuggestedCommand(fixture, await runWithPlugin("fire", "PreToolUse"));
  expect(await runWithPlugin("fire", "PreToolUse")).toMatch(/^allow/);
});

test.for([["list"], ["trust"], ["prepare"], ["fire", "PreToolUse"]])(
  "in a plugin's directory, %s explains how to include its hooks",
  async (args) => {
    const fixture = createTestEnvironment();
    fixture.write({
      "p/.claude-plugin/plugin.json": { name: "p" },
      "p/hooks/hooks.json": createHooksConfig("Stop", "true"),
    });
    const getStderr = async (cwd, ...flags) =>
      (await fixture.cli([...args, ...flags], { cwd: fixture.path(cwd) })).stderr;
    expect(await getStderr("p/hooks")).toContain("add: --plugin ..");
    expect((await getStderr("p", "--plugin", ".")) + (await getStderr("."))).not.toContain("add: --plugin");
  },
);

test("a Node hook that throws is reported with its error, not the end of its stack", async () => {
  const fixture = createTestEnvironment();
  fixture.write({
    "a.json": createHooksConfig("PreToolUse", "node a.mjs"),
    "a.mjs": 'throw new RangeError("No rules.");',
  });
  const { stdout } = await fixture.cli(["fire", "PreToolUse", "--config", "a.json"]);
  expect(stdout).toContain("stderr: RangeError: No rules. Fix the hook");
});

test("in a review, no line of a command can be mistaken for a field, and an edit's grants come after its diff", async () => {
  const fixture = createTestEnvironment();
  const handler = { command: "sh hooks/a.sh\ngrants     none", grants: ["network"] };
  fixture.write({ ".hookcell/hooks.json": createHooksConfig("Stop", handler), "hooks/a.sh": "true\n" });
  await fixture.cli(["trust", "--all", "--yes"]);
  fixture.write({ "hooks/a.sh": "true\nedited\n" });
  const { stdout } = await fixture.cli(["trust"]);
  expect(stdout).toMatch(/ │ grants +none\n.*\+edited\n.* network: connect to any host/s);
});

test("fire refuses a flag that its event has no field for", async () => {
  const { exitCode, stderr } = await createTestEnvironment().cli(["fire", "UserPromptSubmit", "--command", "rm -rf ~"]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("UserPromptSubmit has no command.")]);
});
