import { execa } from "execa";
import { expect, test } from "vitest";
import { CLI, createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { requireProgram } from "../support/prerequisites.ts";
import { startPackageRegistry } from "../support/registry.ts";
import { startInTmux } from "../support/tmux.ts";

const ERASE_LINE = "\r\x1b[K";

function createProject(command = "true") {
  const fixture = createTestEnvironment();
  fixture.env.TERM = "xterm";
  fixture.write({
    "~/.claude/settings.json": createHooksConfig("PreToolUse", command),
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", command),
    "a.cases.json": { cases: [{ name: "a", event: "PreToolUse", expect: { outcome: "proceed" } }] },
    "style.json": createHooksConfig("Stop", "npx -y prettier@3.6.2"),
  });
  return fixture;
}

/** Resolves to the bytes that hookcell writes to a pseudo-terminal. `args` can end in a shell redirection. */
async function readTerminalOutput(fixture, args, env = {}) {
  const [program, ...programArgs] = [...withPrivateEtc(fixture), "script", "-qec", `node ${CLI} ${args}`, "/dev/null"];
  const options = { cwd: fixture.project, env: { ...fixture.env, ...env }, extendEnv: false, reject: false };
  return (await execa(program, programArgs, options)).stdout;
}

test.for([
  ["test", "Running cases 1/1"],
  ["trust --all --yes", "Trying the hooks on sample events 2/2"],
  ["install claude --yes", "Trying your hooks on sample events 1/1"],
  ["prepare --config style.json", "Fetching packages"],
  ["report --out report.json", "Probing the boundaries 1/"],
  ["boundaries hook-cannot-add-tool", "Probing the boundaries 1/1"],
])(
  "%s shows its progress on a terminal, and erases each line",
  { timeout: 300_000 },
  async ([args, label], context) => {
    requireProgram(context, "script");
    const packages = await startPackageRegistry();
    await packages.publishNpmPackage("prettier", "3.6.2", "true");
    const output = await readTerminalOutput(createProject(), args, packages.env);
    expect(output).toContain(label);
    const visibleLines = output.split("\n").map((line) => line.split(ERASE_LINE).at(-1));
    expect(visibleLines.join("\n")).not.toMatch(/\(\d+ s\)/);
  },
);

test.for([
  ["--json", "test --json", {}],
  ["a piped stdout", "test | cat", {}],
  ["a piped stderr", "test 2>&1 >/dev/tty | cat", {}],
  ["TERM=dumb", "test", { TERM: "dumb" }],
])("no progress is written with %s", async ([, args, env], context) => {
  requireProgram(context, "script");
  const output = await readTerminalOutput(createProject(), args, env);
  expect(output).toContain("passed");
  expect(output).not.toContain(ERASE_LINE);
});

// `test` handles SIGINT itself, and `install` ends by the default action.
test.for([
  ["test", "Running cases"],
  ["install claude --yes", "Trying your hooks"],
])("Ctrl-C ends %s and erases its progress", async ([args, label], context) => {
  requireProgram(context, "tmux");
  // The trap keeps the pane's shell alive.
  const terminal = await startInTmux(createProject("sleep 500"), `trap : INT; node ${CLI} ${args}`);
  await terminal.waitFor(label);
  await terminal.sendKeys("C-c");
  await terminal.waitFor(/exit \d+/);
  expect(await terminal.readScreen()).not.toContain(label);
});
