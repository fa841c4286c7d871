import { expect, test } from "vitest";
import { samplePayload } from "../../agents/sample.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";

async function createTrustedFixture(files) {
  const fixture = createTestEnvironment();
  fixture.write(files);
  await fixture.cli(["trust", "--all", "--yes"]);
  const runHook = (agent, input) => fixture.cli(["hook", "--host", agent], { input });
  const getResponse = async (agent, event, fields = {}) =>
    JSON.parse((await runHook(agent, samplePayload(event, fixture.project, agent, fields))).stdout);
  return { ...fixture, runHook, getResponse };
}

test("one project hook guards all three agents, regardless of the payload's cwd", async () => {
  const fixture = await createTrustedFixture({
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", "echo No >&2; exit 2", { matcher: "Bash" }),
  });
  const outsideProject = { cwd: fixture.root };
  const denialOutput = { hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: "No" } };
  expect(await fixture.getResponse("codex", "PreToolUse", outsideProject)).toMatchObject(denialOutput);
  expect(await fixture.getResponse("claude", "PreSkillShellCommand", outsideProject)).toMatchObject(denialOutput);
  expect(await fixture.getResponse("gemini", "PreToolUse", outsideProject)).toEqual({ decision: "deny", reason: "No" });
});

test("an agent's own hooks are skipped once its settings call the gateway", async () => {
  const fixture = await createTrustedFixture({
    "~/.claude/settings.json": createHooksConfig("Stop", "echo Again >&2; exit 2"),
  });
  expect(await fixture.getResponse("claude", "Stop")).toEqual({ decision: "block", reason: "Again" });
  fixture.write({
    "~/.claude/settings.json": createHooksConfig("Stop", ["echo Again >&2; exit 2", "hookcell hook --host claude"]),
  });
  expect(await fixture.getResponse("claude", "Stop")).toEqual({});
});

test("invalid input blocks a tool call, does not block Stop, and exits 2 if it names no event", async () => {
  const fixture = await createTrustedFixture({});
  expect((await fixture.runHook("codex", '{"hook_event_name":"PreToolUse","tool_')).stdout).toMatch(/"deny".*not JSON/);
  expect((await fixture.runHook("codex", { hook_event_name: "PreToolUse" })).stdout).toMatch(/"deny".*tool_name/);
  for (const input of ['{"hook_event_name":"Stop",', { hook_event_name: "NewEvent" }]) {
    expect(Object.keys(JSON.parse((await fixture.runHook("codex", input)).stdout))).toEqual(["systemMessage"]);
  }
  expect(await fixture.runHook("codex", "")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("payload") });
});
