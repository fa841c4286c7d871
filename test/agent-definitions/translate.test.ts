import { expect, test } from "vitest";
import { parseHookEvent } from "../../agents/event.ts";
import { translatePayload } from "../../agents/translate.ts";
import { createPrintingHandler, getRecordedPayload, PAYLOADS } from "../support/conformance.ts";
import { BLOCK, createApprovedHookFixture } from "../support/hooks.ts";

const getTranslatedPayloads = (payload, host, dialect) => {
  const event = parseHookEvent(payload, host);
  return translatePayload(event, event.name, dialect).map((view) => view.payload);
};
const createPatchCall = (...lines) => ({
  tool_name: "apply_patch",
  tool_input: { command: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") },
});

test.for(Object.keys(PAYLOADS))(
  "every payload recorded from %s reaches hooks of the same dialect unchanged",
  (host) => {
    for (const payload of Object.values({ ...PAYLOADS[host].events, ...PAYLOADS[host].variants }))
      expect(getTranslatedPayloads(payload, host, host)).toEqual([payload]);
  },
);

test("a Codex patch reaches a Claude hook as one Edit or Write for each file", () => {
  const payload = {
    ...getRecordedPayload("codex", "PreToolUse"),
    ...createPatchCall(
      "*** Add File: a.txt",
      "+x",
      "*** Update File: b.txt",
      "*** Move to: c.txt",
      "@@",
      "-old",
      "+new",
      "  *** Delete File: /etc/d",
    ),
  };
  expect(
    getTranslatedPayloads(payload, "codex", "claude").map(({ tool_name, tool_input }) => [
      tool_name,
      tool_input.file_path,
      tool_input.content ?? tool_input.new_string,
    ]),
  ).toEqual([
    ["Write", "/home/dev/app/a.txt", "x\n"],
    ["Edit", "/home/dev/app/b.txt", ""],
    ["Edit", "/home/dev/app/c.txt", "new"],
    ["Write", "/etc/d", ""],
  ]);
});

test("a Claude edit reaches a Codex hook as a patch", () => {
  expect(getTranslatedPayloads(getRecordedPayload("claude", "PreToolUse", "Edit"), "claude", "codex")).toMatchObject(
    [createPatchCall("*** Update File: /home/dev/app/notes.txt", "@@", "-one", "+two")].map(
      ({ tool_name, tool_input }) => ({
        tool_name,
        tool_input: { command: `${tool_input.command}\n` },
      }),
    ),
  );
});

test("event names, tool names, paths, results and the last message are translated to the hook's dialect", () => {
  expect(
    getTranslatedPayloads(getRecordedPayload("gemini", "BeforeTool", "read_file"), "gemini", "claude"),
  ).toMatchObject([
    { hook_event_name: "PreToolUse", tool_name: "Read", tool_input: { file_path: "/home/dev/app/notes.txt" } },
  ]);
  expect(
    getTranslatedPayloads(getRecordedPayload("gemini", "BeforeTool", "mcp_demo_echo"), "gemini", "codex"),
  ).toMatchObject([{ tool_name: "mcp__demo__echo" }]);
  expect(getTranslatedPayloads(getRecordedPayload("codex", "PostToolUse"), "codex", "gemini")).toMatchObject([
    { hook_event_name: "AfterTool", tool_name: "run_shell_command", tool_response: { llmContent: "hi\n" } },
  ]);
  expect(getTranslatedPayloads(getRecordedPayload("gemini", "AfterAgent"), "gemini", "claude")).toMatchObject([
    { hook_event_name: "Stop", last_assistant_message: "Done 7." },
  ]);
});

test("a Claude guard refuses a patch for one of its files, and its approval of one is not an approval of all", async () => {
  const guard = `grep -q 'secret.txt' && ${BLOCK} || true`;
  const allow = `grep -q 'a.txt' || exit 0; ${createPrintingHandler({ stdout: { decision: "approve" } }).command}`;
  const fixture = await createApprovedHookFixture([guard, allow], {
    at: "~/.config/hookcell/hooks.json",
    group: { matcher: "Edit|Write" },
  });
  const getOutcome = async (...names) =>
    (await fixture.fire(createPatchCall(...names.map((name) => `*** Add File: ${name}`)), { host: "codex" })).outcome;
  expect([
    await getOutcome("a.txt"),
    await getOutcome("a.txt", "b.txt"),
    await getOutcome("a.txt", "secret.txt"),
  ]).toEqual(["allow", "proceed", "block"]);
});

test("a guard on Bash also covers a skill's shell command", async () => {
  const fixture = await createApprovedHookFixture(`grep -q '"PreToolUse"' && ${BLOCK}`, { group: { matcher: "Bash" } });
  expect((await fixture.fire({ hook_event_name: "PreSkillShellCommand" })).outcome).toBe("block");
});

test("a search, a subagent and each fetched page have the fields that the hook's own agent gives them", () => {
  const translateInputs = (from, to, tool_name, tool_input) =>
    getTranslatedPayloads({ hook_event_name: "PreToolUse", tool_name, tool_input }, from, to).map(
      (view) => view.tool_input,
    );
  expect(translateInputs("gemini", "claude", "grep_search", { dir_path: "keys" })).toMatchObject([{ path: "keys" }]);
  expect(translateInputs("claude", "gemini", "Grep", { glob: "*.pem" })).toMatchObject([{ include_pattern: "*.pem" }]);
  expect(translateInputs("gemini", "claude", "invoke_agent", { agent_name: "a" })).toMatchObject([
    { subagent_type: "a" },
  ]);
  const urls = ["https://a.example", "https://b.example"];
  expect(translateInputs("gemini", "claude", "web_fetch", { prompt: `Compare ${urls.join(" with ")}` })).toMatchObject(
    urls.map((url) => ({ url })),
  );
  expect(translateInputs("claude", "gemini", "WebFetch", { url: urls[0], prompt: "Read" })[0].prompt).toContain(
    urls[0],
  );
});

test("a guard that uses a tool's former name still matches it", async () => {
  for (const [group, handler] of [[{ matcher: "Task" }], [{ matcher: "^Task$" }], [{}, { if: "Task(Explore)" }]]) {
    const fixture = await createApprovedHookFixture({ command: BLOCK, ...handler }, { group });
    const getOutcome = async (tool_name) => (await fixture.fire({ tool_name, tool_input: {} })).outcome;
    expect([await getOutcome("Agent"), await getOutcome("Bash")]).toEqual(["block", "proceed"]);
  }
});

test("a model switch is matched by the model's base name, and one without such a name by every matcher", async () => {
  const fixture = await createApprovedHookFixture(BLOCK, {
    event: "PreModelSwitch",
    group: { matcher: "claude-opus-4-6" },
  });
  const models = {
    "claude-opus-4-6[1m]": "block",
    "us.anthropic.claude-opus-4-6-v1:0": "block",
    "claude-opus-4-6-20260101": "block",
    "in-house": "block",
    "claude-sonnet-4-5": "proceed",
  };
  for (const [to_model, outcome] of Object.entries(models))
    expect((await fixture.fire({ hook_event_name: "PreModelSwitch", to_model })).outcome, to_model).toBe(outcome);
});
