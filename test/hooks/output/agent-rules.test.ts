import { afterAll, describe, expect, test } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import { openHooks } from "../../../hooks/runtime/index.ts";
import { getDialectEventName } from "../../../schemas/dialects.ts";
import { createPrintingHandler } from "../../support/conformance.ts";
import { createHooksConfig, createTestEnvironment } from "../../support/environment.ts";

const fixture = createTestEnvironment({ cleanUp: afterAll });
let configCount = 0;

/** Runs one hook with `behavior` in the dialect of `agent`. `onFailure` defaults to `continue`. */
async function getVerdict(agent, event, behavior) {
  const config = `~/configs/${configCount++}.json`;
  fixture.write({
    [config]: createHooksConfig(
      getDialectEventName(agent, event),
      createPrintingHandler({ onFailure: "continue", ...behavior }),
    ),
  });
  const hooks = openHooks({
    cwd: fixture.project,
    env: fixture.env,
    host: agent,
    configs: [fixture.path(config)],
    warm: false,
  });
  try {
    return await hooks.fire(samplePayload(event, fixture.project, agent, { session_id: config }));
  } finally {
    await hooks.close();
  }
}

const encodeTwice = (output) => JSON.stringify(JSON.stringify(output));

describe("Gemini CLI", () => {
  describe.each(["PreToolUse", "UserPromptSubmit", "PostToolUse", "Stop", "BeforeModel", "AfterModel"])(
    "%s",
    (event) => {
      test.for([
        ["exit code 3 with stderr", { exit: 3, stderr: "Denied" }],
        ["exit code 255 with stdout", { exit: 255, stdout: "Denied", stderr: "Log line" }],
        ["JSON that is encoded twice", { stdout: encodeTwice({ decision: "deny", reason: "Denied" }) }],
        ["the same on stderr", { exit: 1, stderr: encodeTwice({ decision: "block", reason: "Denied" }) }],
      ])("%s blocks", async ([, behavior]) => {
        expect(await getVerdict("gemini", event, behavior)).toMatchObject({ outcome: "block", reason: "Denied" });
      });
    },
  );

  test.for([
    ["block", "a JSON string that is not JSON itself", { exit: 3, stdout: '"Denied"' }],
    ["block", "an approval after a banner", { exit: 3, stdout: 'Banner\n{"decision":"allow"}' }],
    ["stop", "a stop that is encoded twice", { stdout: encodeTwice({ continue: false }) }],
    ["proceed", "exit code 1 with text", { exit: 1, stderr: "Warning" }],
    ["proceed", "exit code 3 without text", { exit: 3, stdout: " \n" }],
    ["proceed", "exit code 3 with a JSON object", { exit: 3, stdout: "{}", stderr: "Log line" }],
  ])("the outcome is %s for %s", async ([outcome, , behavior]) => {
    expect((await getVerdict("gemini", "PostToolUse", behavior)).outcome).toBe(outcome);
  });

  const rewrite = { hookSpecificOutput: { tool_input: { command: "true" } } };
  test.for([
    ["on stderr", { stderr: rewrite }],
    ["that is encoded twice", { stdout: encodeTwice(rewrite) }],
  ])("a rewrite %s replaces the call", async ([, behavior]) => {
    const verdict = await getVerdict("gemini", "PreToolUse", { ...behavior, grants: ["rewrite"] });
    expect(verdict.updatedInput).toEqual({ command: "true" });
  });

  test("a JSON log record on stderr is not output", async () => {
    const verdict = await getVerdict("gemini", "PreToolUse", { stderr: { level: 30 } });
    expect(verdict).toMatchObject({ outcome: "proceed", messages: [] });
  });
});

test.for(["codex", "claude"])("in the %s dialect, exit code 3 is only a failure", async (agent) => {
  const verdict = await getVerdict(agent, "PostToolUse", { exit: 3, stderr: "Crashed" });
  expect(verdict).toMatchObject({ outcome: "proceed", runs: [{ status: "failed" }] });
});

test.for([
  ["PreCompact", 2, "stop"],
  ["WorktreeCreate", 1, "block"],
])("on Claude Code's %s, exit code %i is a %s", async ([event, exit, outcome]) => {
  expect(await getVerdict("claude", event, { exit, stderr: "Denied" })).toMatchObject({ outcome, reason: "Denied" });
});

test.for([
  ["block", "codex", { exit: 2, stdout: { continue: false }, stderr: "Tests fail" }],
  ["block", "claude", { exit: 2, stderr: 'Tests fail: expected {"continue": false}' }],
  ["block", "gemini", { stdout: { decision: "block", reason: "Tests fail", hookSpecificOutput: { continue: false } } }],
  ["stop", "gemini", { exit: 1, stdout: { decision: "block", continue: false } }],
])("on Stop, a block combined with a stop is a %s in %s, as in the agent", async ([outcome, agent, behavior]) => {
  expect((await getVerdict(agent, "Stop", behavior)).outcome).toBe(outcome);
});

test("a Claude Code hook's context on Stop blocks despite exit code 1", async () => {
  const stdout = { hookSpecificOutput: { hookEventName: "Stop", additionalContext: "Tests fail" } };
  expect(await getVerdict("claude", "Stop", { exit: 1, stdout })).toMatchObject({
    outcome: "block",
    reason: "Tests fail",
  });
});

test.for([1, 2])("a Claude Code hook's redaction of a result applies despite exit code %i", async (exit) => {
  const stdout = { hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput: "redacted" } };
  const verdict = await getVerdict("claude", "PostToolUse", { exit, stdout, grants: ["rewrite"] });
  expect(verdict.passthrough).toEqual({ updatedToolOutput: "redacted" });
});
