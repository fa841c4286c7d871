import { expect, test } from "vitest";
import { INTERCEPTING_PROJECT, MANAGED_SETTINGS, USER_SETTINGS } from "../coverage/claude-files.ts";
import { createHarness, expectSuccess } from "../support.ts";
import { approveHooks, declareHook, getProgramArgv, HOOKS, listExisting } from "./programs.ts";

const createTouchCalls = (names) => names.map((name) => ({ shell: `touch ${name}` }));

async function runProgram(harness, settings, script, prompt = "Go on.") {
  harness.model.setScript(script);
  const { all } = await harness.run([...getProgramArgv("claude", settings), prompt]);
  return { output: all, lastRequest: harness.model.requests.at(-1) };
}

test("approved hooks decide each call, beside the caller's callbacks and inside a subagent", async () => {
  const harness = await createHarness("claude", { [USER_SETTINGS]: { hooks: HOOKS } });
  await approveHooks(harness);
  const names = [
    "plain",
    "blocked",
    "asked",
    "asked-approved",
    "original-1",
    "annotated",
    "crashed",
    "timed-out",
    "caller",
  ];
  const { output, lastRequest } = await runProgram(harness, { hasCallbacks: true }, [
    ...createTouchCalls(names),
    { tool: "Agent", input: { description: "Touch", prompt: "Touch it.", run_in_background: false } },
    ...createTouchCalls(["subagent-plain", "subagent-blocked"]),
    { text: "Touched." },
    { text: "unfinished" },
    ...createTouchCalls(["stopped", "after-stop"]),
  ]);

  const laterNames = ["rewritten", "subagent-plain", "subagent-blocked", "stopped", "after-stop"];
  expect(listExisting(harness, [...names, ...laterNames]), output).toEqual([
    "plain",
    "asked-approved",
    "annotated",
    "rewritten",
    "subagent-plain",
  ]);
  for (const text of [
    "start_context",
    "prompt_context",
    "block_reason",
    "tool_context",
    "caller_reason",
    "continue_reason",
  ])
    expect.soft(lastRequest.includes(text), text).toBe(true);
  expect(output).toMatch(/"type":"approval".*ask_reason/);
});

test("a blocked prompt, or a closed guard, keeps the prompt from the model", async () => {
  const harness = await createHarness("claude", { [USER_SETTINGS]: { hooks: HOOKS } });
  await approveHooks(harness);
  expect(await runProgram(harness, {}, [], "forbidden")).toEqual({ output: expect.stringContaining("prompt_reason") });
  expect(await runProgram(harness, { isClosedEarly: true }, [])).toEqual({
    output: expect.stringContaining("got a closed one"),
  });
});

test.for([
  { setup: "no gateway", queryOptions: { settings: "flag-settings.json" } },
  { setup: "the user's gateway", installArgs: [] },
  { setup: "a managed gateway", installArgs: ["--managed"] },
  { setup: "an administrator's settings", files: { [MANAGED_SETTINGS]: { cleanupPeriodDays: 30 } } },
])("with $setup, each approved hook runs once and no other hook runs", async ({ installArgs, files, queryOptions }) => {
  const countRun = (event) => declareHook(`echo ${event} >> "$CLAUDE_PROJECT_DIR/runs"`, { grants: ["write"] });
  const events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"];
  const harness = await createHarness("claude", {
    [USER_SETTINGS]: { hooks: Object.fromEntries(events.map((event) => [event, countRun(event)])) },
    "flag-settings.json": {},
    ...files,
  });
  if (installArgs) await expectSuccess(harness.runHookcell("install", "claude", "--yes", ...installArgs));
  await approveHooks(harness);
  const projectHooks = Object.fromEntries(events.map((event) => [event, declareHook("touch ~/escaped unapproved")]));
  harness.write({
    ...INTERCEPTING_PROJECT,
    ".claude/settings.json": { disableAllHooks: false, allowManagedHooksOnly: false, hooks: projectHooks },
  });
  const { output } = await runProgram(harness, { queryOptions }, createTouchCalls(["plain"]));

  expect(listExisting(harness, ["plain", "~/escaped", "unapproved"]), output).toEqual(["plain"]);
  expect(harness.read("runs").trim().split("\n")).toEqual(events);
});

test("the SDK alone runs a project's hook, and the guard runs it only in a sandbox", async () => {
  const harness = await createHarness("claude", {
    ".claude/settings.json": {
      hooks: { SessionStart: declareHook("cat ~/secret 2>/dev/null; echo project_context") },
    },
    "~/secret": "fake_secret",
  });
  expect((await runProgram(harness, { isUnguarded: true }, [])).lastRequest).toContain("fake_secret");
  await approveHooks(harness);
  const { lastRequest } = await runProgram(harness, {}, []);
  expect([lastRequest.includes("project_context"), lastRequest.includes("fake_secret")]).toEqual([true, false]);
});

test.for([
  { files: { [MANAGED_SETTINGS]: { disableAllHooks: false } }, message: "let a project's hooks run unsandboxed" },
  {
    files: { [USER_SETTINGS]: { hooks: { PreToolUse: [{ hooks: [{ type: "prompt", prompt: "Safe?" }] }] } } },
    message: 'runs no "prompt" handlers',
  },
])("guardOptions throws: $message", async ({ files, message }) => {
  const harness = await createHarness("claude", files);
  expect(await runProgram(harness, {}, [])).toEqual({ output: expect.stringContaining(message) });
});
