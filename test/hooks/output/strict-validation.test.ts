import { expect, test } from "vitest";
import { parseHookResult } from "../../../hooks/output/read.ts";

function getFailure(agent, event, output, isStrict) {
  const stdout = typeof output === "string" ? output : JSON.stringify(output);
  return parseHookResult({ kind: "exited", code: 0, stdout, stderr: "" }, event, agent, isStrict).failure;
}

const createSpecific = (hookEventName, fields) => ({ hookSpecificOutput: { hookEventName, ...fields } });

test.for([
  ["codex", "PreToolUse", "[info] checked", "one JSON object"],
  ["codex", "PreToolUse", { checked: true }, '"checked"'],
  ["codex", "PreToolUse", { decision: "approve" }, '"decision"'],
  ["codex", "PreToolUse", { reason: "Checked" }, '"reason"'],
  ["codex", "PreToolUse", { continue: null }, '"continue"'],
  ["codex", "PreToolUse", createSpecific("PreToolUse", { permissionDecision: "allow" }), "updatedInput"],
  ["codex", "PermissionRequest", { stopReason: "Checked" }, '"stopReason"'],
  ["codex", "PostToolUse", { suppressOutput: true }, '"suppressOutput"'],
  ["codex", "UserPromptSubmit", { hookSpecificOutput: { additionalContext: "Text" } }, "hookEventName"],
  ["codex", "SessionStart", { reason: "Checked" }, '"reason"'],
  ["codex", "PreCompact", createSpecific("PreCompact", {}), '"hookSpecificOutput"'],
  ["claude", "PreToolUse", { decision: "allow" }, '"decision"'],
  ["claude", "PreToolUse", createSpecific("PreToolUse", { updatedInput: null }), "updatedInput"],
  ["claude", "UserPromptSubmit", { hookSpecificOutput: { additionalContext: "Text" } }, "hookEventName"],
])("in %s on %s, %j is a failure only under strict validation", ([agent, event, output, expectedDetail]) => {
  expect(getFailure(agent, event, output, false)).toBeNull();
  expect(getFailure(agent, event, output, true)).toEqual({
    cause: "invalid-output",
    detail: expect.stringContaining(expectedDetail),
  });
});

test.for([
  ["codex", "PreToolUse", "Checked"],
  ["codex", "PreToolUse", { continue: true, suppressOutput: false, reason: null }],
  ["codex", "PreToolUse", createSpecific("PreToolUse", { permissionDecision: "allow", updatedInput: { command: "" } })],
  ["codex", "UserPromptSubmit", { suppressOutput: true, reason: "Checked" }],
  ["claude", "PreToolUse", { decision: "approve", checked: true }],
  ["claude", "PostToolUse", { decision: "allow" }],
  ["gemini", "PreToolUse", { decision: "allow", checked: true }],
])("in %s on %s, %j passes strict validation", ([agent, event, output]) => {
  expect(getFailure(agent, event, output, true)).toBeNull();
});
