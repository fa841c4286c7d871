import { existsSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { createSession } from "../../../engine/host/index.ts";
import { scriptedModel } from "../../../engine/testing/index.ts";
import { DIALECTS } from "../../../schemas/dialects.ts";
import { createHooksConfig, createTestEnvironment } from "../../support/environment.ts";
import {
  createBashCall,
  createDeferred,
  createExtension,
  createPrintCommand,
  createTestHost,
  createTool,
  waitForever,
} from "../../support/host.ts";

const createOutputHook = (hookEventName, fields) =>
  createPrintCommand({ hookSpecificOutput: { hookEventName, ...fields } });
const createDecisionHook = (permissionDecision, rest) =>
  createOutputHook("PreToolUse", { permissionDecision, ...rest });
const risky = createExtension("risky", {
  tools: () => [createTool("risky", () => "ran", { approval: () => "It is risky." })],
});
const countOccurrences = (text, word) => text.split(word).length - 1;

test("all 14 of Codex's events fire where they should, in subagents too", async () => {
  const requested = createDeferred();
  const hooks = Object.fromEntries(
    DIALECTS.codex.events.map((event) => [event, { command: "{ cat; echo; } >> fired", timeout: 30 }]),
  );
  const script = [{ tool: "Agent", input: { prompt: "Help." } }, { tool: "risky" }, "Helped.", "Done.", "Summary."];
  const host = createTestHost([...script, () => requested.resolve() ?? waitForever()], {
    hooks,
    extensions: [risky],
    approve: () => true,
  });
  const { thread } = await host.run();
  await thread.compact();
  await thread.send("More.");
  await requested;
  await thread.interrupt();
  await host.session.close();

  const fired = host
    .read("fired")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const request = ["PreModelRequest", "PostModelRequest"];
  const inSubagent = [
    "SubagentStart",
    "UserPromptSubmit",
    ...request,
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
  ];
  expect(fired.map(({ hook_event_name, agent_id }) => `${agent_id ? "> " : ""}${hook_event_name}`)).toEqual([
    ...["SessionStart", "UserPromptSubmit", ...request, "PreToolUse"],
    ...[...inSubagent, ...request, "SubagentStop"].map((event) => `> ${event}`),
    ...["PostToolUse", ...request, "Stop"],
    ...["PreCompact", ...request, "PostCompact", "SessionStart"],
    ...["UserPromptSubmit", ...request, "Interrupt", "SessionEnd"],
  ]);
  expect(new Set(fired.map(({ hook_event_name }) => hook_event_name)).size).toBe(14);
  expect(new Set(fired.map(({ session_id }) => session_id))).toEqual(new Set([thread.id]));
  expect(fired.flatMap(({ source }) => source ?? [])).toEqual(["startup", "compact"]);
});

test("a guard applies to built-in, extension and dynamic tools, and in a subagent", async () => {
  const calls = [createBashCall("touch made"), { tool: "mine" }, { tool: "theirs" }];
  const ran = [];
  const host = createTestHost(
    [{ calls: [...calls, { tool: "Agent", input: { prompt: "Do it." } }] }, { calls }, "No.", "No."],
    {
      hooks: { PreToolUse: `grep -q '"tool_name":"Agent"' || { echo Forbidden. >&2; exit 2; }` },
      extensions: [createExtension("x", { tools: () => [createTool("mine", () => ran.push("mine"))] })],
    },
  );
  await host.run("Go.", { dynamicTools: [createTool("theirs", null)], onDynamicCall: () => ran.push("theirs") });
  expect(host.getToolCalls().map(({ outcome }) => outcome)).toEqual([...Array(6).fill("blocked"), "completed"]);
  expect(host.model.requests[3].text).toContain("Blocked by a PreToolUse hook: Forbidden.");
  expect([ran, existsSync(host.path("made"))]).toEqual([[], false]);
});

test("a PostToolUse block withholds the result, and says that the effect stays", async () => {
  const host = createTestHost([createBashCall("touch made; echo RES''ULT"), "Done."], {
    hooks: { PostToolUse: "echo Bad. >&2; exit 2" },
  });
  await host.run();
  expect(existsSync(host.path("made"))).toBe(true);
  expect(host.model.requests[1].text).toMatch(/Bad\.\n.*not undone/);
  expect(host.model.requests[1].text).not.toContain("RESULT");
});

test("the user approves the rewritten input, and that is what runs", async () => {
  const hooks = {
    PreToolUse: createDecisionHook("ask", { permissionDecisionReason: "Sure?", updatedInput: { command: "echo new" } }),
  };
  const host = createTestHost([createBashCall("echo old"), "Done."], { hooks, approve: () => true });
  await host.run();
  expect(host.getEvents("approval.requested")[0].request).toMatchObject({
    reason: "Sure?",
    input: { command: "echo new" },
  });
  expect(host.getToolCalls()[0]).toMatchObject({ input: { command: "echo old" }, output: "new\n" });
});

test.each([
  ["ask, with no approve callback", { PreToolUse: createDecisionHook("ask") }, "blocked"],
  ["a guard that crashes, with no approve callback", { PreToolUse: "exit 1" }, "blocked"],
  [
    "a rewrite that breaks the schema",
    { PreToolUse: createDecisionHook("allow", { updatedInput: { command: 1 } }) },
    "blocked",
  ],
  ["no hook, with no approve callback", {}, "denied"],
  ["allow", { PreToolUse: createDecisionHook("allow") }, "completed"],
  [
    "PermissionRequest's allow",
    { PermissionRequest: createOutputHook("PermissionRequest", { decision: { behavior: "allow" } }) },
    "completed",
  ],
  [
    "PermissionRequest's deny",
    { PermissionRequest: createOutputHook("PermissionRequest", { decision: { behavior: "deny" } }) },
    "blocked",
  ],
])("a call that needs approval, after %s", async (_, hooks, outcome) => {
  const host = createTestHost([createBashCall("touch made", { dangerouslyDisableSandbox: true }), "Done."], { hooks });
  await host.run();
  expect([host.getToolCalls()[0].outcome, existsSync(host.path("made"))]).toEqual([outcome, outcome === "completed"]);
});

test("continue: false ends the turn, and the step's other calls do not run", async () => {
  const host = createTestHost([{ calls: [createBashCall("true"), createBashCall("true")] }], {
    hooks: { PreToolUse: createPrintCommand({ continue: false }) },
  });
  expect((await host.run()).status).toBe("stopped");
  expect(host.getToolCalls().map(({ outcome }) => outcome)).toEqual(["blocked", "cancelled"]);
});

test("a refused prompt reaches neither the model, nor extensions, nor the disk", async () => {
  const received = [];
  const extensions = [createExtension("x", { turnStart: () => received.push(1), turnInput: () => received.push(2) })];
  const host = createTestHost([], { hooks: { UserPromptSubmit: "echo Has a key. >&2; exit 2" }, extensions });
  const { thread, status, reason } = await host.run("fake-secret");
  expect([status, reason, received, host.model.requests]).toEqual(["blocked", "Has a key.", [], []]);
  expect(JSON.stringify(host.session.readThread(thread.id))).not.toContain("fake-secret");
});

test("a Stop hook that always blocks adds steps to the same turn until limits.stop_blocks is reached", async () => {
  const host = createTestHost(() => "Done.", { hooks: { Stop: "echo More. >&2; exit 2" } });
  expect((await host.run()).status).toBe("capped");
  expect([host.getEvents("turn.started").length, countOccurrences(host.model.requests.at(-1).text, "More.")]).toEqual([
    1, 8,
  ]);
});

test("repeated context is sent once, across a resume too, and again after compaction", async () => {
  const host = createTestHost(() => "Done.", { hooks: { UserPromptSubmit: "echo RULES" } });
  const first = (await host.run()).thread;
  await first.run("Two.");
  await first.close();
  const thread = await host.session.resumeThread(first.id);
  await thread.run("Three.");
  await thread.compact();
  await thread.run("Four.");
  expect(host.model.requests.map(({ text }) => countOccurrences(text, "RULES"))).toEqual([1, 1, 1, 1, 1]);
  expect(thread.history().filter(({ text }) => text.includes("RULES"))).toHaveLength(2);
});

test("an async hook's context arrives at the next step", async () => {
  const command = `until [ -e go ]; do sleep 0.02; done; ${createOutputHook("UserPromptSubmit", { additionalContext: "LATE" })}`;
  const waitForAsyncHook = async () => {
    host.write({ go: "" });
    await vi.waitUntil(() => host.getEvents("hook.verdict").length === 2, 20_000);
    return { tool: "nothing" };
  };
  const host = createTestHost([waitForAsyncHook, "Done."], { hooks: { UserPromptSubmit: { command, async: true } } });
  await host.run();
  expect(host.model.requests.map(({ text }) => text.includes("LATE"))).toEqual([false, true]);
});

test("a hook can read the transcript so far, and gets a file's absolute path", async () => {
  const copy = `p=$(cat); echo "$p" > payload; cp "$(echo "$p" | sed 's/.*"transcript_path":"\\([^"]*\\)".*/\\1/')" copy`;
  const host = createTestHost([{ text: "Reading.", tool: "Read", input: { file_path: "a/../.env" } }, "Done."], {
    hooks: { PreToolUse: copy },
  });
  await host.run("Hello.");
  expect(JSON.parse(host.read("payload")).tool_input).toEqual({ file_path: host.path(".env") });
  expect(
    host
      .read("copy")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).message.content),
  ).toEqual(["Hello.", [{ type: "text", text: "Reading." }]]);
});

test("an interrupt during a guard cancels the call before its tool runs", async () => {
  const host = createTestHost([createBashCall("touch made")], { hooks: { PreToolUse: "sleep 60" } });
  const thread = await host.session.startThread();
  await thread.send("Go.");
  await vi.waitUntil(() => host.getEvents("hook.started").length > 0, 20_000);
  await thread.interrupt();
  expect([host.getToolCalls()[0].outcome, existsSync(host.path("made"))]).toEqual(["cancelled", false]);
});

const createAllowHook = (rest) => createOutputHook("PermissionRequest", { decision: { behavior: "allow", ...rest } });

test.each([
  ["harmless", "completed"],
  ["forbidden", "blocked"],
])("PreToolUse guards check the input that a PermissionRequest hook rewrote: %s", async (name, outcome) => {
  const host = createTestHost([createBashCall("true", { dangerouslyDisableSandbox: true }), "Done."], {
    hooks: {
      PreToolUse: "! grep -q forbidden || exit 2",
      PermissionRequest: createAllowHook({ updatedInput: { command: `touch ${name}` } }),
    },
  });
  await host.run();
  expect([host.getToolCalls()[0].outcome, existsSync(host.path(name))]).toEqual([outcome, outcome === "completed"]);
});

test("a PermissionRequest hook does not approve in place of a guard that failed: the user decides", async () => {
  const approve = vi.fn(() => false);
  const host = createTestHost([createBashCall("touch made"), "Done."], {
    hooks: { PreToolUse: "exit 1", PermissionRequest: createAllowHook() },
    approve,
  });
  await host.run();
  expect([approve.mock.calls.length, existsSync(host.path("made"))]).toEqual([1, false]);
});

test.each(["SessionStart", "PostCompact"])(
  "SessionEnd fires even if a %s hook stopped the last turn",
  async (event) => {
    const host = createTestHost(() => "Done.", {
      hooks: { [event]: createPrintCommand({ continue: false }), SessionEnd: "touch ended" },
    });
    const { thread } = await host.run();
    expect((await thread.compact()).status).toBe("stopped");
    await thread.close();
    expect(existsSync(host.path("ended"))).toBe(true);
  },
);

/** Runs `calls` with one hook for `event` in `dialect`, and returns the payloads that the hook received. */
async function capturePayloads(calls, { dialect, event, host }) {
  const fixture = createTestEnvironment();
  fixture.write({ "~/hooks.json": { dialect, ...createHooksConfig(event, "cat >> seen; echo >> seen") }, old: "text" });
  const hooks = { host, warm: false, configs: [fixture.path("~/hooks.json")] };
  const extensions = [createExtension("own", { tools: () => [createTool("write_file")] })];
  const model = scriptedModel([{ calls }, "Done."]);
  const session = createSession({ model, cwd: fixture.project, env: fixture.env, hooks, extensions });
  await (await session.startThread()).run("Go.").finally(() => session.close());
  return fixture
    .read("seen")
    .trim()
    .split(/\n+/)
    .map((line) => JSON.parse(line));
}

test.each([
  ["claude", "PostToolUse", [{ stdout: "hi\n" }, { stdout: "no\n" }, { file: { content: "text" } }]],
  ["codex", "PostToolUse", ["hi\n", "no\n", "text"]],
  ["gemini", "AfterTool", [{ llmContent: "hi\n" }, { llmContent: "no\n" }, { llmContent: "text" }]],
])("a hook in the %s dialect receives tool_response in that agent's format", async (dialect, event, responses) => {
  const calls = [
    createBashCall("echo hi"),
    createBashCall("echo no; exit 3"),
    { tool: "Read", input: { file_path: "old" } },
  ];
  const payloads = await capturePayloads(calls, { dialect, event });
  expect(payloads.map(({ tool_response }) => tool_response)).toMatchObject(responses);
});

test("calls are translated for a hook even when only its agent's hooks are loaded", async () => {
  const calls = [{ tool: "Write", input: { file_path: "new", content: "text" } }];
  expect(await capturePayloads(calls, { host: "codex", event: "PreToolUse" })).toMatchObject([
    { tool_name: "apply_patch", tool_input: { command: expect.stringContaining("Add File") } },
  ]);
});

test("a tool keeps its name though another agent has one of that name", async () => {
  const payloads = await capturePayloads([{ tool: "write_file" }], { event: "PostToolUse" });
  expect(payloads).toMatchObject([{ tool_name: "write_file", tool_response: "ok" }]);
});
