import { rmSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { buildGatewayGroup } from "../../../engine/gateway/entries.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createGatewayFixture, matchDenial } from "./installed-gateway.ts";

const GUARD = `case $(cat) in
  *forbidden*) echo Refused >&2; exit 2 ;;
  *doubtful*) echo '{"hookSpecificOutput":{"permissionDecision":"ask","permissionDecisionReason":"Unsure"}}' ;;
  *crash*) exit 1 ;;
esac`;

async function createCursorFixture() {
  const hooks = {
    ...createHooksConfig("PreToolUse", GUARD, { matcher: "Bash" }).hooks,
    ...createHooksConfig("UserPromptSubmit", GUARD).hooks,
    ...createHooksConfig("Stop", "echo Unfinished >&2; exit 2").hooks,
  };
  const fixture = await createGatewayFixture({ ".hookcell/hooks.json": { hooks }, "~/.claude/settings.json": {} });
  async function sendEvent(event, fields) {
    const [{ command }] = buildGatewayGroup(
      { agent: "claude", launcher: fixture.path("~/hookcell-gateway") },
      event,
    ).hooks;
    const payload = {
      cursor_version: "2.4.0",
      conversation_id: "one",
      workspace_roots: [fixture.project],
      cwd: "",
      ...fields,
    };
    const options = {
      input: JSON.stringify(payload),
      cwd: fixture.path("~/.claude"),
      env: fixture.env,
      extendEnv: false,
    };
    return JSON.parse((await execa("sh", ["-c", command], options)).stdout);
  }
  return { ...fixture, sendEvent };
}

test("Cursor gets a refusal for a block, an ask and a failure, in the project that its payload names", async () => {
  const fixture = await createCursorFixture();
  const sendTool = (fields) => fixture.sendEvent("PreToolUse", { hook_event_name: "preToolUse", ...fields });
  const sendShell = (command) => sendTool({ tool_name: "Shell", tool_input: { command } });
  expect(await sendShell("fine")).toEqual({});
  expect(await sendShell("forbidden")).toMatchObject({
    ...matchDenial("Refused"),
    permission: "deny",
    agent_message: "Refused",
  });
  for (const command of ["doubtful", "crash"])
    expect(await sendShell(command)).toMatchObject({ ...matchDenial(""), permission: "deny" });
  expect(await sendTool({})).toMatchObject({ ...matchDenial("tool_name"), permission: "deny" });
  expect(await fixture.sendEvent("Stop", { hook_event_name: "stop" })).toMatchObject({
    followup_message: "Unfinished",
  });

  const sendPrompt = (prompt) =>
    fixture.sendEvent("UserPromptSubmit", { hook_event_name: "beforeSubmitPrompt", prompt });
  expect(await sendPrompt("forbidden")).toMatchObject({ continue: false, user_message: "Refused" });
  rmSync(fixture.path("~/hookcell-gateway"));
  expect(await sendPrompt("fine")).toMatchObject({ continue: false });
});

test("an unknown event is refused if it resembles a blocking event, and reported otherwise", async () => {
  const fixture = await createCursorFixture();
  const sendEvent = (hook_event_name, fields) => fixture.sendEvent("PreToolUse", { hook_event_name, ...fields });
  expect(await sendEvent("beforeShellExecution", { command: "ls" })).toMatchObject({ permission: "deny" });
  expect(await sendEvent("ToolCall", { tool_name: "Bash", cursor_version: undefined })).toMatchObject(
    matchDenial("ToolCall"),
  );
  expect(await sendEvent("afterFileEdit")).toEqual({ systemMessage: expect.stringContaining("afterFileEdit") });
});
