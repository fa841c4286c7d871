import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { INTERCEPTING_PROJECT, USER_SETTINGS } from "./claude-files.ts";
import { createCoverageFixture } from "./fixture.ts";

const formatOutput = (output) => `echo '${JSON.stringify(output)}'`;
const formatSpecific = (hookSpecificOutput) => formatOutput({ hookSpecificOutput });
const mergeHooks = (...configs) => ({ hooks: Object.assign({}, ...configs.map(({ hooks }) => hooks)) });

async function createInterceptedFixture(...configs) {
  const fixture = await createCoverageFixture("claude");
  fixture.write({ [USER_SETTINGS]: mergeHooks(...configs) });
  await fixture.runHookcell("install", "claude", "--yes");
  fixture.write(INTERCEPTING_PROJECT);
  return fixture;
}

test("through the mod, hooks ask, rewrite, add context, show messages, block a Stop and stop the turn", async () => {
  const fixture = await createInterceptedFixture(
    createHooksConfig("SessionStart", `echo 'export FROM_HOOK=exported' >> "$CLAUDE_ENV_FILE"; echo Start context`),
    createHooksConfig("UserPromptSubmit", formatOutput({ systemMessage: "Shown to the user" })),
    createHooksConfig(
      "PreToolUse",
      `case $(cat) in
        *asked*) ${formatSpecific({ permissionDecision: "ask", permissionDecisionReason: "Really?" })} ;;
        *draft*) ${formatSpecific({ updatedInput: { command: "touch rewritten" }, additionalContext: "Tool context" })} ;;
        *halted*) ${formatOutput({ continue: false, stopReason: "Enough" })} ;;
      esac`,
    ),
    createHooksConfig("Stop", `grep -q '"stop_hook_active":true' || { echo Keep going >&2; exit 2; }`),
  );
  const { output, requests } = await fixture.runTurn([
    { shell: "touch asked" },
    { shell: "touch draft" },
    { shell: "touch $FROM_HOOK" },
    { text: "Finished." },
    { shell: "touch halted" },
  ]);
  expect(["asked", "draft", "rewritten", "exported", "halted"].filter(fixture.exists)).toEqual([
    "rewritten",
    "exported",
  ]);
  expect(requests).toHaveLength(5);
  for (const text of ["Start context", "Really?", "Tool context", "Keep going"]) expect(requests[4]).toContain(text);
  expect(output).toMatch(/"ui_log"[^\n]*Shown to the user/);
});

test("a PreToolUse payload has the same fields through the mod as through the entry, in a subagent too", async () => {
  const fixture = await createCoverageFixture("claude");
  fixture.write({
    [USER_SETTINGS]: createHooksConfig("PreToolUse", {
      command: `{ cat; echo; } >> "$CLAUDE_PROJECT_DIR/payloads"`,
      bindResolvedPaths: true,
    }),
    "sub/file": "",
  });
  await fixture.runHookcell("install", "claude", "--yes");
  async function readPayloads() {
    fixture.write({ payloads: "" });
    await fixture.runTurn([
      { shell: "cd sub" },
      { tool: "Read", input: { file_path: fixture.path("sub/file") } },
      { tool: "Agent", input: { description: "Help", prompt: "Help", run_in_background: false } },
      { shell: "true" },
    ]);
    const lines = fixture.read("payloads").split("\n").filter(Boolean);
    return lines.map((line) => JSON.parse(line.replace(/[0-9a-f-]{36}|toolu_\d+|\ba[0-9a-f]{16}\b/g, "ID")));
  }
  const expected = await readPayloads();
  expect(expected.map(({ agent_id }) => agent_id)).toEqual([undefined, undefined, undefined, "ID"]);
  fixture.write(INTERCEPTING_PROJECT);
  expect(await readPayloads()).toEqual(expected);
});

test("through the mod, a slow guard decides, and an asyncRewake hook reaches the model", async () => {
  const fixture = await createInterceptedFixture(
    // A mod's `process.run` has a default timeout of 30 seconds.
    createHooksConfig("PreToolUse", "grep -q slow || exit 0; sleep 32; echo Slow refusal >&2; exit 2"),
    createHooksConfig("SessionStart", { command: "echo Late finding >&2; exit 2", asyncRewake: true }),
  );
  const { requests } = await fixture.runTurn([{ shell: "touch slow" }]);
  expect(fixture.exists("slow")).toBe(false);
  expect(requests.at(-1)).toContain("Slow refusal");
  expect(requests.at(-1)).toContain("Late finding");
});

test("without the launcher, the mod blocks the prompt and starts no project hook", async () => {
  const fixture = await createInterceptedFixture();
  fixture.write({ ".claude/settings.json": createHooksConfig("SessionStart", fixture.createProbe("project")) });
  await fixture.run(["rm", fixture.path("~/.local/state/hookcell/gateway/hookcell-gateway")]);
  const { output, requests } = await fixture.runTurn([]);
  expect([requests, (await fixture.readRunners())("project")]).toEqual([[], []]);
  expect(output).toContain("hookcell is missing or broken");
});
