import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { createPrintingHandler } from "../support/conformance.ts";
import { createHooksConfig, createTestEnvironment, ROOT } from "../support/environment.ts";
import { readCodeBlock } from "../support/pages.ts";

const BLOCK = { decision: "block", reason: "No." };
const DENY = { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: "No." };
const BANNER = { stdout: `Checking\n${JSON.stringify(BLOCK)}` };

function createPlugin(config, testCase = {}, files = {}) {
  const fixture = createTestEnvironment();
  fixture.write({
    ".claude-plugin/plugin.json": { name: "p" },
    "hooks/hooks.json": config,
    "tests/a.cases.json": { cases: [{ name: "a", event: "PreToolUse", expect: { outcome: "block" }, ...testCase }] },
    ...files,
  });
  return fixture;
}

const createConfig = (output, event = "PreToolUse", group = {}) =>
  createHooksConfig(event, [output].flat().map(createPrintingHandler), group);

/** Returns the mismatches of each agent that has any, as text. */
async function readMismatches(fixture, ...flags) {
  const { stdout, stderr, exitCode } = await fixture.cli(["test", "--json", ...flags]);
  expect(stdout, stderr).not.toBe("");
  const entries = JSON.parse(stdout)
    .cases.flatMap(({ runs }) => runs)
    .flatMap(({ host, mismatches }) =>
      mismatches.map((mismatch) => [host, mismatch.explanation ?? JSON.stringify(mismatch)]),
    );
  expect(exitCode).toBe(entries.length > 0 ? 1 : 0);
  return Object.fromEntries(entries);
}

const containEach = (texts) =>
  Object.fromEntries(Object.entries(texts).map(([host, text]) => [host, expect.stringContaining(text)]));

test("a guard that prints a line before its JSON fails, with the agent and the cause, unless --hookcell-only is set", async () => {
  const fixture = createPlugin(createConfig(BANNER));
  const { stdout, stderr, exitCode } = await fixture.cli(["test"]);
  expect(exitCode).toBe(1);
  expect(stdout).toContain(readCodeBlock("reference/cases", "console").split(", as ")[1].trimEnd());
  expect(stdout).toContain("Codex alone would ignore the refusal.");
  expect(stderr).toContain("cannot load these hooks alone: Gemini CLI, Copilot CLI, Qwen Code.");
  expect(stderr).toContain("add --hookcell-only");
  expect(await fixture.cli(["test", "--hookcell-only"])).toMatchObject({ exitCode: 0, stderr: "" });
});

test.for([
  ["a valid block", { stdout: BLOCK }, {}, {}],
  ["a second guard that refuses validly", [BANNER, { stderr: "No.", exit: 2 }], {}, {}],
  ["exit code 2 without stderr", { exit: 2 }, {}, { codex: "only with a reason on stderr" }],
  ["an unknown key", { stdout: { ...BLOCK, rule: 1 } }, {}, { codex: '"rule" is not a key of PreToolUse' }],
  ["JSON with exit code 1", { stdout: BLOCK, exit: 1 }, { outcome: "block", failure: "exit" }, { codex: "got 1" }],
  [
    "a deny without hookEventName",
    { stdout: { hookSpecificOutput: { ...DENY, hookEventName: undefined } } },
    {},
    { codex: "hookEventName", claude: "hookEventName" },
  ],
  [
    "ask",
    { stdout: { hookSpecificOutput: { ...DENY, permissionDecision: "ask" } } },
    { outcome: "ask" },
    { codex: 'must not be "ask"' },
  ],
  [
    "a stop before a tool",
    { stdout: { continue: false, stopReason: "No." } },
    { outcome: "stop" },
    { codex: '"continue" must not be false', claude: "runs the tool before" },
  ],
  [
    "a reason on stdout",
    { stdout: "No.", exit: 2 },
    { outcome: "block", reason: "No." },
    { codex: "ignore the refusal", claude: "drop the reason" },
  ],
  [
    "context without hookEventName",
    { stdout: { hookSpecificOutput: { additionalContext: "A fact." } } },
    { outcome: "proceed" },
    { codex: "drop the context", claude: "drop the context" },
  ],
  [
    "a rewrite without allow",
    { stdout: { hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: { command: "ls" } } } },
    { outcome: "proceed", updatedInput: { command: "ls" } },
    { codex: "drop the rewrite" },
  ],
])("a plugin's hook with %s fails only for the agents that lose the answer", async ([, output, expected, losses]) => {
  const fixture = createPlugin(createConfig(output), { expect: { outcome: "block", ...expected } });
  expect(await readMismatches(fixture, "--grant", "rewrite")).toEqual(containEach(losses));
});

test.for([
  [
    "a key that makes Codex drop the file",
    { $schema: "x", ...createConfig({ stdout: BLOCK }) },
    { codex: '"$schema"' },
  ],
  [
    "another agent's tool name",
    createConfig({ stdout: BLOCK }, "PreToolUse", { matcher: "run_shell_command" }),
    { codex: "does not match", claude: "does not match" },
  ],
  [
    "a variable that Codex does not set",
    createHooksConfig("PreToolUse", '[ -z "$CLAUDE_PROJECT_DIR" ] || { echo No. >&2; exit 2; }'),
    { codex: "does not set $CLAUDE_PROJECT_DIR" },
  ],
])("a declaration with %s fails", async ([, config, losses]) => {
  expect(await readMismatches(createPlugin(config))).toEqual(containEach(losses));
});

test("exit code 2 on PermissionRequest fails for Claude Code, which reads only a JSON decision there", async () => {
  const config = createConfig({ stderr: "No.", exit: 2 }, "PermissionRequest");
  expect(await readMismatches(createPlugin(config, { event: "PermissionRequest" }))).toEqual(
    containEach({ claude: "Exit code 2 does not block PermissionRequest" }),
  );
});

test("a Gemini CLI extension is judged by Gemini CLI's rules", async () => {
  const fixture = createTestEnvironment();
  fixture.write({
    "gemini-extension.json": { name: "p" },
    "hooks/hooks.json": createConfig({ stdout: { hookSpecificOutput: DENY } }, "BeforeTool"),
    "a.cases.json": { cases: [{ name: "a", event: "PreToolUse", expect: { outcome: "block" } }] },
  });
  expect(await readMismatches(fixture)).toEqual(containEach({ gemini: 'needs "decision": "block" or' }));
});

test.for(["ask", "stop"])("the helper's %s passes, since the helper adapts it to the agent alone", async (outcome) => {
  const fixture = createTestEnvironment();
  await fixture.cli(["init", "--plugin", "."]);
  fixture.write({
    "hooks/guard/hook.mts": `import { on } from "./hookcell/hook.mjs";\non("PreToolUse", () => ({ ${outcome}: "No." }));`,
    "tests/guard.cases.json": { cases: [{ name: "a", event: "PreToolUse", expect: { outcome, reason: "No." } }] },
  });
  expect(await readMismatches(fixture)).toEqual({});
});

test("the starter passes as Gemini CLI, which cannot load its plugin", async () => {
  const fixture = createTestEnvironment();
  await fixture.cli(["init", "--plugin", "."]);
  expect(await readMismatches(fixture, "--host", "gemini")).toEqual({});
});

test.for([
  ["tour/project", "settings.json", { event: "PreToolUse", command: "rm -rf ~", expect: { outcome: "block" } }],
  [
    "tour/project",
    "settings.json",
    { event: "UserPromptSubmit", expect: { outcome: "proceed", context: "Run the tests" } },
  ],
  [
    "ai-sdk",
    "hooks.json",
    { event: "PreToolUse", tool: "refund", payload: { tool_input: { dollars: 101 } }, expect: { outcome: "block" } },
  ],
])("the example %s passes as Claude Code and Codex", async ([directory, config, testCase]) => {
  const fixture = createTestEnvironment();
  cpSync(`${ROOT}/examples/${directory}`, fixture.project, { recursive: true });
  fixture.write({ "a.cases.json": { cases: [{ name: "a", ...testCase }] } });
  for (const host of ["claude", "codex"])
    expect(await readMismatches(fixture, "a.cases.json", "--config", config, "--host", host)).toEqual({});
});

test("the example plugin passes its cases", async () => {
  const fixture = createTestEnvironment();
  cpSync(`${ROOT}/examples/goal-as-stop-hook`, fixture.project, { recursive: true });
  expect(await readMismatches(fixture)).toEqual({});
});
