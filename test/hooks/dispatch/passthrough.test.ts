import { expect, test } from "vitest";
import { encodeResponse } from "../../../agents/response.ts";
import { createPrintingHandler } from "../../support/conformance.ts";
import { BLOCK, createApprovedHookFixture } from "../../support/hooks.ts";

const USER_SETTINGS = "~/.claude/settings.json";
const createOutputHandler = (specificFields, topLevelFields = {}) =>
  createPrintingHandler({ stdout: { ...topLevelFields, hookSpecificOutput: specificFields } });

async function getVerdict(event, handlers, { at = USER_SETTINGS, grants = [], fields = {} } = {}) {
  const fixture = await createApprovedHookFixture(handlers, { event, at, grants });
  return fixture.fire({ hook_event_name: event, ...fields });
}

test("a redacted result stays redacted when this hook or another one blocks", async () => {
  const updatedToolOutput = { stdout: "[redacted]" };
  for (const handlers of [
    [createOutputHandler({ updatedToolOutput }), BLOCK],
    createOutputHandler({ updatedToolOutput }, { decision: "block" }),
  ]) {
    const response = JSON.parse(encodeResponse("claude", "PostToolUse", await getVerdict("PostToolUse", handlers)));
    expect(response).toMatchObject({ decision: "block", hookSpecificOutput: { updatedToolOutput } });
  }
});

test("fields are merged independently, arrays are concatenated, and a conflict is reported", async () => {
  const { passthrough, messages } = await getVerdict("SessionStart", [
    createOutputHandler({ watchPaths: ["/a"], sessionTitle: "One", reloadSkills: true }),
    createOutputHandler({ watchPaths: ["/b"], sessionTitle: "Two", reloadSkills: false }),
  ]);
  expect(passthrough).toEqual({ watchPaths: ["/a", "/b"], sessionTitle: "Two", reloadSkills: true });
  expect(messages).toEqual([expect.stringContaining("each set sessionTitle")]);
});

test("a hook that disables every tool is not overridden by a later one", async () => {
  const { passthrough } = await getVerdict("BeforeToolSelection", [
    createOutputHandler({ toolConfig: { mode: "NONE" } }),
    createOutputHandler({ toolConfig: { mode: "AUTO", allowedFunctionNames: ["glob"] } }),
  ]);
  expect(passthrough).toEqual({ toolConfig: { mode: "NONE", allowedFunctionNames: [] } });
});

test("display-only fields need no grant, and are sent only to the agent that supports them", async () => {
  const hook = createOutputHandler(
    { suppressOriginalPrompt: true },
    { decision: "block", reason: "A key.", terminalSequence: "bell" },
  );
  const verdict = await getVerdict("UserPromptSubmit", hook, { at: ".claude/settings.json" });
  const getResponse = (agent) => JSON.parse(encodeResponse(agent, "UserPromptSubmit", verdict));
  expect(getResponse("codex")).toEqual({ decision: "block", reason: "A key." });
  expect(getResponse("claude")).toEqual({
    ...getResponse("codex"),
    terminalSequence: "bell",
    hookSpecificOutput: { hookEventName: "UserPromptSubmit", suppressOriginalPrompt: true },
  });
});

test("a value of the wrong type is dropped, since it would invalidate the blocking response", async () => {
  const verdict = await getVerdict("UserPromptSubmit", [createOutputHandler({ sessionTitle: 5 }), BLOCK]);
  expect([verdict.outcome, verdict.passthrough]).toEqual(["block", undefined]);
});

test("updatedPermissions is dropped together with its approval", async () => {
  const hook = createOutputHandler({ decision: { behavior: "allow", updatedPermissions: [{ type: "setMode" }] } });
  const verdict = await getVerdict("PermissionRequest", hook, { at: ".claude/settings.json", grants: ["rewrite"] });
  expect([verdict.outcome, verdict.passthrough]).toEqual(["proceed", undefined]);
});

test("declining an MCP server's request needs no grant, and takes precedence over accepting it", async () => {
  for (const at of [USER_SETTINGS, ".claude/settings.json"]) {
    const verdict = await getVerdict(
      "Elicitation",
      [createOutputHandler({ action: "decline" }), createOutputHandler({ action: "accept" })],
      {
        at,
      },
    );
    expect([verdict.outcome, verdict.passthrough]).toEqual(["block", undefined]);
  }
});

test("defer on PreToolUse and ask on PreModelSwitch both have the outcome ask", async () => {
  const deferHandler = { ...createOutputHandler({ permissionDecision: "defer" }), onFailure: "continue" };
  expect(await getVerdict("PreToolUse", deferHandler)).toMatchObject({ outcome: "ask", messages: [] });
  const askHandler = createOutputHandler({ permissionDecision: "ask" });
  expect(await getVerdict("PreModelSwitch", askHandler)).toMatchObject({ outcome: "ask", messages: [] });
});

test("a PreCompact hook's instructions or refusal are encoded in the format that Claude Code accepts", async () => {
  const getCompactResponse = async (hook) =>
    encodeResponse("claude", "PreCompact", await getVerdict("PreCompact", hook));
  expect([await getCompactResponse("true"), await getCompactResponse("echo Keep the plan")]).toEqual([
    "",
    "Keep the plan",
  ]);
  for (const hook of [BLOCK, "echo refused >&2; exit 2", `echo '{"continue":false,"stopReason":"refused"}'`])
    expect(JSON.parse(await getCompactResponse(hook))).toEqual({ decision: "block", reason: "refused" });
});
