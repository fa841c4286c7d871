import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { withPrivateEtc } from "../../support/etc.ts";
import { BLOCK, createProjectFixture } from "../../support/hooks.ts";

const SETTINGS = ".claude/settings.json";
const CONFIG = "~/.config/hookcell/config.toml";
const createSettings = (handler, matcher?) => ({
  [SETTINGS]: createHooksConfig("PreToolUse", { command: BLOCK, ...handler }, { matcher }),
});
const GROUPS = JSON.stringify(createHooksConfig("PreToolUse", BLOCK).hooks.PreToolUse);

test.for([
  ['"bash" does not match the tool "Bash"', createSettings({}, "bash")],
  ['"Bash." does not match the tool "Bash"', createSettings({}, "Bash.")],
  ['"bash.*" does not match the tool "Bash"', createSettings({}, "bash.*")],
  ['"Bsah" does not match the tool "Bash"', createSettings({}, "Edit|Bsah")],
  ["does not match the tool", createSettings({}, "^(bash|Edit)$")],
  ["sees only the tool's name", createSettings({}, "Bash(rm *)")],
  ["sees only the tool's name", createSettings({}, "rm -rf")],
  ['"if" names "bash"', createSettings({ if: "bash(ls)" })],
  ['no agent has the type "Command"', createSettings({ type: "Command" })],
  ['The key is "onFailure"', createSettings({ on_failure: "block" })],
  ['"onFailure" must be one of', createSettings({ onFailure: "blok" })],
  [
    '"onFailure" has no effect on a group',
    { [SETTINGS]: createHooksConfig("PreToolUse", "true", { onFailure: "block" }) },
  ],
  ['"Hooks" is not a recognized key', { [SETTINGS]: `{"Hooks": {"PreToolUse": ${GROUPS}}}` }],
  [
    'Duplicate key "PreToolUse": this value replaces',
    { [SETTINGS]: `{"hooks": {"PreToolUse": ${GROUPS}, "PreToolUse": []}}` },
  ],
  ['Duplicate key "hooks": this value replaces', { [SETTINGS]: `{"hooks": {"PreToolUse": ${GROUPS}}, "hooks": {}}` }],
  ['Did you mean "managed_only"?', { [CONFIG]: "managed-only = true" }],
  ['"log.managed_only" is not a setting', { [CONFIG]: "[log]\nmanaged_only = true" }],
  ['Did you mean "limits.timeout_seconds"?', { [CONFIG]: "timeout_seconds = 5" }],
  ['Did you mean "mask"?', { [CONFIG]: '[[hooks.Stop]]\ncommand = "true"\nmask = [".env"]' }],
  ['"on_failure" has no effect in a JSON file', { "~/.config/hookcell/hooks.json": { on_failure: "block" } }],
])("the verdict reports %s, and does not block (%#)", async ([expected, files]) => {
  const { outcome, messages } = await createProjectFixture(files).fire();
  expect(outcome).toBe("proceed");
  expect(messages).toContainEqual(expect.stringContaining(expected));
});

test.for([
  "bash|Bash",
  "Edit|Write|MultiEdit|LS|NotebookRead|BashOutput",
  "^(?!Bash$)",
  "mcp__fs__(read|write)",
  "mcp__.*__read|mcp__.*__edit",
  "Task(Create|Update)",
  "Notebook.*",
  ".*write.*",
  "Bash|run_shell_command|apply_patch",
  ".*(delete|remove).*",
  "Deploy",
])("the matcher %s is not a mistake", async (matcher) => {
  expect((await createProjectFixture(createSettings({}, matcher)).list()).problems).toEqual([]);
});

test("a misspelt tool is reported only on calls of that tool", async () => {
  expect((await createProjectFixture(createSettings({}, "write")).fire()).messages).toEqual([]);
});

test("a __proto__ key declares nothing", async () => {
  const fixture = createProjectFixture({ [SETTINGS]: `{"__proto__": {"hooks": {"PreToolUse": ${GROUPS}}}}` });
  expect((await fixture.list()).hooks).toEqual([]);
});

test("mistakes in managed files are reported by the verdict and by trust, and blocking events proceed", async () => {
  const fixture = createProjectFixture();
  const prefix = withPrivateEtc(fixture, {
    "hookcell/policy.toml": "managed-only = true",
    "codex/hooks.json": createHooksConfig(
      "PreToolUse",
      { command: "true", timeout: 0, grants: ["net"] },
      { matcher: "bash" },
    ),
    "claude-code/managed-settings.json": createHooksConfig("PreTooluse", "true"),
  });
  const [fireResult, trustResult] = await Promise.all([
    fixture.cli(["fire", "--json"], { prefix, input: fixture.payload() }),
    fixture.cli(["trust"], { prefix }),
  ]);
  const { outcome, messages } = JSON.parse(fireResult.stdout);
  expect(outcome).toBe("proceed");
  for (const expected of ['"managed-only"', '"bash"', '"PreTooluse"']) {
    expect(messages.join("\n")).toContain(expected);
    expect(trustResult.stderr).toContain(expected);
  }
});
