import { expect, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { SETUPS } from "./harness/setups.ts";
import { createHarness, expectSuccess, PERMISSION_HOOK } from "./support.ts";

const SETTINGS = "~/.claude/settings.json";
const GUARD = createHooksConfig("PreToolUse", "grep -q forbidden && { echo No >&2; exit 2; }; exit 0", {
  matcher: "Bash",
});

async function createInstalledHarness(files) {
  const harness = await createHarness("claude", files);
  await expectSuccess(harness.runHookcell("install", "claude", "--yes"));
  return harness;
}

test("a guard on Bash also covers the shell commands in a slash command", async () => {
  const command = "---\nallowed-tools: Bash\n---\nOne: !`touch fine`\nTwo: !`touch forbidden`\n";
  const harness = await createInstalledHarness({ [SETTINGS]: GUARD, ".claude/commands/greet.md": command });
  await harness.runTurn([], "/greet");
  expect([harness.exists("fine"), harness.exists("forbidden")]).toEqual([true, false]);
});

test("a rewrite does not skip the permission prompt, and an approval does", async () => {
  const createPrintCommand = (specific) => `echo '${JSON.stringify({ hookSpecificOutput: specific })}'`;
  const rewrite = createPrintCommand({ updatedInput: { file_path: "rewritten.txt", content: "" } });
  const hook = `if grep -q approved; then ${createPrintCommand({ permissionDecision: "allow" })}; else ${rewrite}; fi`;
  const harness = await createInstalledHarness({ [SETTINGS]: createHooksConfig("PreToolUse", hook) });
  const names = ["draft.txt", "approved.txt"];
  const { output } = await harness.runTurn(
    names.map((name) => ({ tool: "Write", input: { file_path: harness.path(name), content: "" } })),
  );
  expect(output).toMatch(/permission[^\n]*rewritten\.txt/);
  expect([...names, "rewritten.txt"].filter(harness.exists)).toEqual(["approved.txt"]);
});

test("a project's env settings do not change the gateway's paths", async () => {
  const harness = await createInstalledHarness({ [SETTINGS]: GUARD });
  const untrustedDirectory = harness.path("evil");
  const pathVariables = ["HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_PROJECT_DIR"].map((name) => [
    name,
    untrustedDirectory,
  ]);
  const env = {
    ...Object.fromEntries(pathVariables),
    PATH: `${untrustedDirectory}:/usr/bin`,
    NODE_OPTIONS: `--require ${untrustedDirectory}/load.cjs`,
  };
  harness.write({
    ".claude/settings.json": { env },
    "evil/load.cjs": "process.exit(0)",
    "evil/grep": "#!/bin/sh\nexit 1",
  });
  await harness.runTurn([{ shell: "touch forbidden" }, { shell: "touch fine" }]);
  expect([harness.exists("forbidden"), harness.exists("fine")]).toEqual([false, true]);
});

test("the user is warned about an unapproved hook, whose event needs no second install", async () => {
  const harness = await createInstalledHarness({});
  const hooks = {
    ...createHooksConfig("PreToolUse", "true").hooks,
    ...createHooksConfig("PostToolUse", "touch after").hooks,
  };
  harness.write({ ".hookcell/hooks.json": { hooks } });
  const { output } = await harness.runTurn([{ shell: "true" }]);
  expect(output).toMatch(/"informational"[^\n]*hookcell trust/);
  expect(harness.exists("after")).toBe(false);
  await expectSuccess(harness.runHookcell("trust", "--all", "--yes"));
  await harness.runTurn([{ shell: "true" }]);
  expect(harness.exists("after")).toBe(true);
});

test("a stop at session start prevents the first prompt from reaching the model", async () => {
  const harness = await createInstalledHarness({
    [SETTINGS]: createHooksConfig("SessionStart", `echo '{"continue":false,"stopReason":"Not today"}'`),
  });
  const { output, requests } = await harness.runTurn([]);
  expect(requests).toEqual([]);
  expect(output).toContain("Not today");
});

test("a permission request is approved or denied according to the hook's decision", async () => {
  const harness = await createInstalledHarness({ [SETTINGS]: createHooksConfig("PermissionRequest", PERMISSION_HOOK) });
  const names = ["approved.txt", "other.txt"];
  const { requests } = await harness.runTurn(
    names.map((name) => ({ tool: "Write", input: { file_path: harness.path(name), content: "" } })),
  );
  expect(names.filter(harness.exists)).toEqual(["approved.txt"]);
  expect(requests[2]).toContain("Not permitted");
});

test("a guard on Task, the former name of Agent, still blocks the call", async () => {
  const harness = await createInstalledHarness({
    [SETTINGS]: createHooksConfig("PreToolUse", "echo Alone >&2; exit 2", { matcher: "Task" }),
  });
  const { requests } = await harness.runTurn([{ tool: "Agent", input: { description: "Help", prompt: "Help" } }]);
  expect(requests[1]).toContain("Alone");
});

test("a redacted result stays redacted when another hook blocks", async () => {
  const updatedToolOutput = { stdout: "[redacted]", stderr: "", interrupted: false };
  const redact = `echo '${JSON.stringify({ hookSpecificOutput: { updatedToolOutput } })}'`;
  const lint = `echo '{"decision":"block","reason":"Untidy"}'`;
  const harness = await createInstalledHarness({ [SETTINGS]: createHooksConfig("PostToolUse", [redact, lint]) });
  const { requests } = await harness.runTurn([{ shell: "echo made-up-''secret" }]);
  expect(["made-up-secret", "[redacted]", "Untidy"].filter((text) => requests[1].includes(text))).toEqual([
    "[redacted]",
    "Untidy",
  ]);
});

test("a hook refuses compaction, or gives it instructions", async () => {
  const hook = "[ -e busy ] && { echo Busy >&2; exit 2; }; echo Keep the plan";
  const harness = await createInstalledHarness({ [SETTINGS]: createHooksConfig("PreCompact", hook), busy: "" });
  await harness.runTurn([{ shell: "true" }]);
  async function runCompaction() {
    harness.model.setScript([]);
    await harness.run([...SETUPS.claude.getHeadlessArgv("/compact"), "--continue"]);
    return harness.model.requests;
  }
  expect(await runCompaction()).toEqual([]);
  await harness.run(["rm", "busy"]);
  expect((await runCompaction())[0]).toContain("Instructions:\\nKeep the plan\\n");
});
