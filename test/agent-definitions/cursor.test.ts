import { expect, test } from "vitest";
import { parseHookEvent } from "../../agents/event.ts";
import { BLOCK, createApprovedHookFixture } from "../support/hooks.ts";

const COMMON = { conversation_id: "c1", generation_id: "g1", cwd: "", workspace_roots: ["/work/app"] };

test.for([
  [
    { hook_event_name: "preToolUse", tool_name: "Shell", tool_input: { command: "ls" } },
    { hook_event_name: "PreToolUse", tool_name: "Bash", session_id: "c1", prompt_id: "g1", cwd: "/work/app" },
  ],
  [
    { hook_event_name: "postToolUse", tool_name: "Write", tool_input: { path: "/a", contents: "b" }, tool_output: "c" },
    { tool_input: { file_path: "/a", content: "b" }, tool_response: "c" },
  ],
  [
    { hook_event_name: "preToolUse", tool_name: "MCP:find", tool_input: '{"id":1}' },
    { tool_name: "mcp__unknown__find", tool_input: { id: 1 } },
  ],
  [
    { hook_event_name: "beforeSubmitPrompt", prompt: "Hi" },
    { hook_event_name: "UserPromptSubmit", prompt: "Hi" },
  ],
  [
    { hook_event_name: "stop", loop_count: 1 },
    { hook_event_name: "Stop", stop_hook_active: true },
  ],
])("%j is decoded", ([fields, payload]) => {
  expect(parseHookEvent({ ...COMMON, ...fields }, "claude")).toMatchObject({
    agent: "claude",
    client: { name: "cursor" },
    payload,
  });
});

test.for([
  ["Bash", "Shell", "block"],
  ["Shell", "Shell", "block"],
  ["Bash", "Read", "proceed"],
  ["^Edit$", "Write", "block"],
  ["mcp__my-db__drop", "MCP:drop", "block"],
  ["mcp__(db|cache)__.*", "MCP:drop", "block"],
  ["mcp__db__drop", "MCP:select", "proceed"],
])("a guard on %s, for Cursor's %s, gives %s", async ([matcher, tool_name, outcome]) => {
  const fixture = await createApprovedHookFixture(BLOCK, { group: { matcher } });
  const fields = { ...COMMON, workspace_roots: [fixture.project], hook_event_name: "preToolUse", tool_name };
  expect((await fixture.fire(fields, { host: "claude" })).outcome).toBe(outcome);
});
