import { existsSync } from "node:fs";
import { execa } from "execa";
import { expect, test, vi } from "vitest";
import { CLI, createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { startProviderServer } from "../support/providers.ts";

const UNSANDBOXED_CALL = {
  tool: "Bash",
  args: JSON.stringify({ command: "touch ~/outside", dangerouslyDisableSandbox: true }),
};

/** Runs `hookcell run` on a pseudo-terminal. For each of `steps`, waits for `expectedText`, then sends `answer`. */
async function runInTerminal({ project, env }, replies, args, steps) {
  const { url } = await startProviderServer(replies);
  const command = ["exec", process.execPath, CLI, "run", ...args, "--model compatible/m --base-url", url].join(" ");
  const options = { cwd: project, env, extendEnv: false, timeout: 50_000, reject: false };
  const terminal = execa("script", ["-qec", command, "/dev/null"], options);
  let screen = "";
  terminal.stdout.on("data", (data) => {
    screen += data;
  });
  for (const [expectedText, answer] of steps) {
    await vi.waitFor(() => expect(screen).toContain(expectedText), 20_000);
    if (typeof answer === "string") terminal.stdin.write(answer);
    else answer(terminal);
  }
  return terminal;
}

test("an interactive run streams, prompts for approval, handles Ctrl-C and commands, and exits on Ctrl-D", async () => {
  const environment = createTestEnvironment();
  const { stdout } = await runInTerminal(
    environment,
    [UNSANDBOXED_CALL, { text: "STREAMED, never ends", hang: true }],
    [],
    [
      ["/help lists", "Go.\r"],
      ["Allow it?", "y\r"],
      ["STREAMED", "\u0003"],
      ["Interrupted.", "/queue\r"],
      ["The queue is empty.", "/help\r"],
      ["List the commands", "\u0004"],
    ],
  );
  expect(stdout).toContain("--resume");
  expect(existsSync(environment.path("~/outside"))).toBe(true);
  const columns = stdout.match(/^.*(List the skills|Show the MCP|Set or show)/gm).map((row) => row.search(/[A-Z]/));
  expect(columns).toEqual([16, 16, 16]);
});

test("the start of a long paragraph is rendered once while the rest streams", async () => {
  const createChunk = (content, finish_reason) => ({ choices: [{ index: 0, delta: { content }, finish_reason }] });
  const chunks = ["FIRST ", ...Array(30).fill("word ".repeat(100))].map((text) => createChunk(text));
  const { stdout } = await runInTerminal(
    createTestEnvironment(),
    [{ chunks: [...chunks, createChunk("LAST", "stop")] }],
    [],
    [
      ["/help lists", "Go.\r"],
      ["LAST", "\u0004"],
    ],
  );
  expect(stdout.match(/FIRST word/g)).toHaveLength(1);
});

test.each([
  ["an interactive run", [], [["/help lists", "Go.\r"]]],
  ["a run with a prompt", ["Go."], []],
])("after a terminal hangup, %s closes its thread cleanly", async (_, args, initialSteps) => {
  const environment = createTestEnvironment();
  environment.write({ ".hookcell/hooks.json": createHooksConfig("SessionEnd", "touch ended") });
  await environment.cli(["trust", "--all", "--yes"]);
  const hangUp = ["Allow it?", (terminal) => terminal.kill("SIGKILL")];
  await runInTerminal(environment, [UNSANDBOXED_CALL, { text: "Never ends.", hang: true }], args, [
    ...initialSteps,
    hangUp,
  ]);
  await vi.waitFor(() => expect(existsSync(environment.path("ended"))).toBe(true), 20_000);
});

test("Ctrl-C at the question of a run with a prompt ends the run, not just the call", async () => {
  const replies = [UNSANDBOXED_CALL, { text: "Never ends.", hang: true }];
  const { exitCode } = await runInTerminal(createTestEnvironment(), replies, ["Go."], [["Allow it?", "\u0003"]]);
  expect(exitCode).toBe(130);
});

test("at a command's confirmation prompt, Ctrl-C declines and Ctrl-D exits immediately", async () => {
  const environment = createTestEnvironment();
  environment.write({ ".claude/skills/lint/SKILL.md": "---\nname: lint\ndescription: Lints.\n---\nLint it." });
  const { exitCode } = await runInTerminal(
    environment,
    [],
    ["--plan"],
    [
      ["/help lists", "/skills trust\r"],
      ["Allow it?", "\u0003"],
      ["Approved 0 of 1.", "/goal First.\r"],
      ["when plan mode ends", "/goal Second.\r"],
      ["Replace this unfinished goal?", "\u0004"],
    ],
  );
  expect(exitCode).toBe(0);
});
