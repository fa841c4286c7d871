import { describe, expect, test } from "vitest";
import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import { encodeFailureResponse, encodeResponse, PROCEED } from "../../../agents/response.ts";
import { DeferredOutput } from "../../../engine/gateway/deferred-output.ts";
import { AGENTS, DIALECTS } from "../../../schemas/dialects.ts";
import { EVENTS } from "../../../schemas/events.ts";
import { listSpecificKeys, OUTPUT_KEYS } from "../../../schemas/output-keys.ts";

const getResponse = (agent, event, decision) => JSON.parse(encodeResponse(agent, event, { ...PROCEED, ...decision }));
const getSpecificOutput = (agent, event, decision) => getResponse(agent, event, decision).hookSpecificOutput;
const updatedInput = { command: "ls" };

describe("before a tool", () => {
  test("a block is encoded in each agent's format", () => {
    const block = { outcome: "block", reason: "No." };
    const hookSpecificOutput = {
      hookEventName: "PreToolUse",
      permissionDecision: "deny",
      permissionDecisionReason: "No.",
    };
    expect(getResponse("codex", "PreToolUse", block)).toEqual({ hookSpecificOutput });
    expect(getResponse("claude", "PreToolUse", block)).toEqual({ hookSpecificOutput });
    expect(getResponse("gemini", "PreToolUse", block)).toEqual({ decision: "deny", reason: "No." });
  });

  test("a stop also denies, and Codex is not sent the field that would cancel the denial", () => {
    const stop = { outcome: "stop", reason: "Halt." };
    const denialOutput = { hookSpecificOutput: { permissionDecision: "deny" } };
    expect(getResponse("claude", "PreToolUse", stop)).toMatchObject({
      ...denialOutput,
      continue: false,
      stopReason: "Halt.",
    });
    expect(getResponse("codex", "PreToolUse", stop)).toMatchObject(denialOutput);
    expect(getResponse("codex", "PreToolUse", stop)).not.toHaveProperty("continue");
    expect(getResponse("gemini", "PreToolUse", stop)).toMatchObject({ decision: "deny", continue: false });
  });

  test("only Claude Code asks, about the rewritten input, and the others block", () => {
    const ask = { outcome: "ask", reason: "Sure?", updatedInput };
    expect(getSpecificOutput("claude", "PreToolUse", ask)).toMatchObject({ permissionDecision: "ask", updatedInput });
    expect(getSpecificOutput("codex", "PreToolUse", ask)).toMatchObject({ permissionDecision: "deny" });
    expect(getResponse("gemini", "PreToolUse", ask)).toEqual({ decision: "deny", reason: "Sure?" });
  });

  test("a rewrite carries allow only for Codex, where that approves nothing", () => {
    expect(getSpecificOutput("claude", "PreToolUse", { updatedInput })).toEqual({
      hookEventName: "PreToolUse",
      updatedInput,
    });
    expect(getSpecificOutput("codex", "PreToolUse", { updatedInput })).toMatchObject({
      permissionDecision: "allow",
      updatedInput,
    });
    expect(getResponse("gemini", "PreToolUse", { updatedInput })).toEqual({
      hookSpecificOutput: { hookEventName: "BeforeTool", tool_input: updatedInput },
    });
  });

  test("a slash command's shell command can be neither asked about nor rewritten, and the refusal reason explains that", () => {
    const getSkillOutput = (decision) => getSpecificOutput("claude", "PreSkillShellCommand", decision);
    expect(getSkillOutput({ outcome: "ask" }).permissionDecision).toBe("deny");
    expect(getSkillOutput({ updatedInput })).toEqual({
      hookEventName: "PreSkillShellCommand",
      permissionDecision: "deny",
      permissionDecisionReason: expect.stringMatching(/"ls".*cannot apply a rewrite/),
    });
  });

  test("an approval without a rewrite reaches only Claude Code", () => {
    expect(getSpecificOutput("claude", "PreToolUse", { outcome: "allow" }).permissionDecision).toBe("allow");
    expect(getResponse("codex", "PreToolUse", { outcome: "allow" })).toEqual({});
    expect(getResponse("gemini", "PreToolUse", { outcome: "allow" })).toEqual({});
  });

  test("a refusal always has a reason, in well-formed text", () => {
    const getReason = (reason) =>
      getSpecificOutput("codex", "PreToolUse", { outcome: "block", reason }).permissionDecisionReason;
    expect(getReason(" ")).toMatch(/without giving a reason/);
    expect(getReason("cut \ud83d")).toBe("cut \ufffd");
  });
});

describe("on a permission request", () => {
  test("a rewrite is never turned into an approval, nor an approval moved to the original input", () => {
    for (const [agent, outcome] of [
      ["claude", "proceed"],
      ["codex", "proceed"],
      ["codex", "allow"],
    ]) {
      expect(getResponse(agent, "PermissionRequest", { outcome, updatedInput })).toEqual({
        systemMessage: expect.stringContaining("asked about the original"),
      });
    }
    const approved = getSpecificOutput("claude", "PermissionRequest", { outcome: "allow", updatedInput });
    expect(approved.decision).toEqual({ behavior: "allow", updatedInput });
  });

  test("a stop interrupts Claude Code and only denies in Codex", () => {
    const getDecision = (agent) =>
      getSpecificOutput(agent, "PermissionRequest", { outcome: "stop", reason: "Halt." }).decision;
    expect(getDecision("claude")).toEqual({ behavior: "deny", message: "Halt.", interrupt: true });
    expect(getDecision("codex")).toEqual({ behavior: "deny", message: "Halt." });
  });
});

test("a stop on Stop carries no block, which would continue the turn", () => {
  expect(getResponse("codex", "Stop", { outcome: "stop", reason: "Halt." })).toEqual({
    continue: false,
    stopReason: "Halt.",
  });
});

test("a replaced tool result reaches the agents that lack the field as a block", () => {
  const passthrough = { updatedToolOutput: "[redacted]" };
  expect(getSpecificOutput("claude", "PostToolUse", { passthrough })).toMatchObject(passthrough);
  for (const agent of ["codex", "gemini"]) {
    expect(getResponse(agent, "PostToolUse", { passthrough })).toEqual({ decision: "block", reason: "[redacted]" });
  }
});

test.each(AGENTS)("%s gets warnings on every event, and no field that the event lacks", (agent) => {
  for (const event of DIALECTS[agent].events.filter(
    (name) => !AGENT_DEFINITIONS[agent].capabilities.plainTextEvents.includes(name),
  )) {
    for (const outcome of ["proceed", ...EVENTS[event].outcomes]) {
      const response = getResponse(agent, event, { outcome, context: ["Note."], messages: ["Careful\u001b[2J"] });
      expect(response.systemMessage).toContain("Careful\\u{1b}[2J");
      // Copilot CLI reads these fields at the top level.
      const ownKeys =
        agent === "copilot"
          ? ["additionalContext", "behavior", "message", "interrupt", "permissionDecision", "permissionDecisionReason"]
          : [];
      expect([...OUTPUT_KEYS, ...ownKeys]).toEqual(expect.arrayContaining(Object.keys(response)));
      expect(listSpecificKeys(EVENTS[event])).toEqual(
        expect.arrayContaining(Object.keys(response.hookSpecificOutput ?? {})),
      );
      if (EVENTS[event].continues) expect(response).not.toHaveProperty("hookSpecificOutput");
    }
  }
});

test.each(AGENTS)("a failure of hookcell refuses %s's blocking events and only warns on the others", (agent) => {
  for (const event of DIALECTS[agent].events) {
    const response = encodeFailureResponse(agent, event, "Broken.");
    if (EVENTS[event].gate) expect(response).toMatch(/"(deny|block)".*Broken/);
    else expect(JSON.parse(response)).toEqual({ systemMessage: "Broken." });
  }
});

describe("deferred output", () => {
  test("context before a Gemini CLI tool arrives after it, once", () => {
    const backlog = new DeferredOutput();
    expect(backlog.mergeIntoDecision("gemini", "PreToolUse", { ...PROCEED, context: ["Note."] }).context).toEqual([]);
    expect(backlog.mergeIntoDecision("gemini", "PostToolUse", PROCEED).context).toEqual(["Note."]);
    expect(backlog.mergeIntoDecision("gemini", "PostToolUse", PROCEED).context).toEqual([]);
  });

  test("a warning is deferred while the agent would discard it, and context while a prompt is refused", () => {
    const backlog = new DeferredOutput();
    const lateOutput = { ...PROCEED, context: ["Note."], messages: ["Not approved."] };
    for (const _ of [1, 2])
      expect(backlog.mergeIntoDecision("claude", "Notification", { ...lateOutput, context: [] })).toEqual(PROCEED);
    backlog.add(lateOutput);
    const refused = backlog.mergeIntoDecision("claude", "UserPromptSubmit", { ...PROCEED, outcome: "block" });
    expect(refused).toMatchObject({ context: [], messages: lateOutput.messages });
    expect(backlog.mergeIntoDecision("claude", "UserPromptSubmit", PROCEED).context).toEqual(lateOutput.context);
  });

  test("context that a Stop hook's block has delivered is neither reported lost nor sent again", () => {
    const stopBlock = { ...PROCEED, outcome: "block", reason: "Go on.", context: ["Go on."] };
    expect(getResponse("claude", "Stop", stopBlock)).toEqual({ decision: "block", reason: "Go on." });
    const backlog = new DeferredOutput();
    backlog.mergeIntoDecision("claude", "Stop", stopBlock);
    expect(backlog.mergeIntoDecision("claude", "PreToolUse", PROCEED).context).toEqual([]);
  });

  test("a stop that blocks a tool's result in Copilot CLI does not apply to the next prompt", () => {
    const backlog = new DeferredOutput();
    backlog.mergeIntoDecision("copilot", "PostToolUse", { ...PROCEED, outcome: "stop", reason: "Halt." });
    expect(backlog.mergeIntoDecision("copilot", "UserPromptSubmit", PROCEED).outcome).toBe("proceed");
  });

  test("a stop at the start of a Claude Code session applies to its first prompt", () => {
    const backlog = new DeferredOutput();
    backlog.mergeIntoDecision("claude", "SessionStart", { ...PROCEED, outcome: "stop", reason: "Halt." });
    expect(backlog.mergeIntoDecision("claude", "UserPromptSubmit", PROCEED)).toMatchObject({
      outcome: "stop",
      reason: "Halt.",
    });
    expect(backlog.mergeIntoDecision("claude", "UserPromptSubmit", PROCEED).outcome).toBe("proceed");
  });
});
