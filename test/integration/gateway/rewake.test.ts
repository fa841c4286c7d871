import { existsSync, readdirSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import { buildGatewayGroup } from "../../../engine/gateway/entries.ts";
import { createGatewayFixture } from "../../engine/gateway/installed-gateway.ts";
import { createHooksConfig } from "../../support/environment.ts";

function createRewakeFixture(event, exitCode) {
  const command = `until [ -e release ]; do sleep 0.05; done; echo Tests failed >&2; exit ${exitCode}`;
  return createGatewayFixture({
    "~/.config/hookcell/hooks.json": createHooksConfig(event, { command, asyncRewake: true }, { dialect: "claude" }),
  });
}

test.each([
  [2, "Tests failed"],
  [0, ""],
])("the rewake entry waits for a Stop hook and exits with its code, %i", async (exitCode, stderr) => {
  const fixture = await createRewakeFixture("Stop", exitCode);
  const entry = { agent: "claude", launcher: fixture.path("~/hookcell-gateway"), rewake: true };
  const input = JSON.stringify(samplePayload("Stop", fixture.project, "claude", { session_id: "one" }));
  const options = { input, cwd: fixture.project, env: fixture.env, extendEnv: false, reject: false };
  const waiter = execa("sh", ["-c", buildGatewayGroup(entry, "Stop").hooks[1].command], options);
  await expect.poll(fixture.listDaemonPids, { timeout: 30_000 }).toHaveLength(1);
  expect(await fixture.sendEvent("Stop")).toEqual({});
  fixture.write({ release: "" });
  expect(await waiter).toMatchObject({ exitCode, stderr });
});

test.each([
  ["Stop", { decision: "block", reason: "Tests failed" }],
  ["PreToolUse", { hookSpecificOutput: { additionalContext: expect.stringContaining("Tests failed") } }],
])("without a rewake entry, the next %s delivers the wake message", async (event, expected) => {
  const fixture = await createRewakeFixture("PostToolUse", 2);
  await fixture.sendEvent("PostToolUse");
  fixture.write({ release: "" });
  const directory = fixture.path("~/.local/state/hookcell/conversations");
  const isStored = () =>
    existsSync(directory) && readdirSync(directory, { recursive: true }).some((name) => name.includes("/wake."));
  await expect.poll(isStored, { timeout: 30_000 }).toBe(true);
  expect(await fixture.sendEvent(event)).toMatchObject(expected);
  expect(await fixture.sendEvent(event)).toEqual({});
});
