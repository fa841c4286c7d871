import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, utimesSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import { ConversationStore } from "../../../engine/gateway/conversation-store.ts";
import { createGatewayFixture, matchDenial } from "../../engine/gateway/installed-gateway.ts";
import { createHooksConfig, createTestEnvironment } from "../../support/environment.ts";

const HOOKS_FILE = "~/.config/hookcell/hooks.json";
const STOP_AT_START = {
  [HOOKS_FILE]: createHooksConfig("SessionStart", `echo '{"continue":false,"stopReason":"Halt"}'`),
};
const PROJECT_GUARD = { ".hookcell/hooks.json": createHooksConfig("PreToolUse", "echo Refused >&2; exit 2") };
const STOPPED = { decision: "block", continue: false, stopReason: "Halt" };

async function killDaemon(fixture) {
  for (const pid of fixture.listDaemonPids()) process.kill(pid, "SIGKILL");
  await expect.poll(fixture.listDaemonPids, { timeout: 30_000 }).toEqual([]);
}

test("a stop at session start applies to the first prompt after the daemon has exited, and only once", async () => {
  const fixture = await createGatewayFixture(STOP_AT_START);
  await fixture.sendEvent("SessionStart");
  await killDaemon(fixture);
  expect(await fixture.sendEvent("UserPromptSubmit", { session_id: "other" })).toEqual({});
  expect(await fixture.sendEvent("UserPromptSubmit")).toMatchObject(STOPPED);
  expect(await fixture.sendEvent("UserPromptSubmit")).toEqual({});
});

test("`hookcell hook` keeps a pending stop and deferred context between its processes", async () => {
  const context = `echo '{"hookSpecificOutput":{"additionalContext":"Deferred"}}'`;
  const fixture = await createGatewayFixture({
    ...STOP_AT_START,
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", context),
  });
  const sendEvent = async (event) => {
    const input = samplePayload(event, fixture.project, "gemini", { session_id: "one" });
    return JSON.parse((await fixture.cli(["hook", "--host", "gemini"], { input })).stdout);
  };
  await sendEvent("SessionStart");
  expect(await sendEvent("UserPromptSubmit")).toMatchObject(STOPPED);
  await sendEvent("PreToolUse");
  expect((await sendEvent("PostToolUse")).hookSpecificOutput.additionalContext).toBe("Deferred");
});

test("state that cannot be written stays in memory, and is written once that is possible", async () => {
  const fixture = await createGatewayFixture(STOP_AT_START);
  const directory = fixture.path("~/.local/state/hookcell/conversations");
  fixture.write({ [directory]: "A file makes every write fail." });
  for (const session_id of ["one", "two"]) await fixture.sendEvent("SessionStart", { session_id });
  expect(await fixture.sendEvent("UserPromptSubmit")).toMatchObject(STOPPED);

  rmSync(directory);
  const isStopSaved = () =>
    existsSync(directory) && readdirSync(directory, { recursive: true }).some((name) => name.includes("/stop."));
  await expect.poll(isStopSaved, { timeout: 30_000 }).toBe(true);
  await killDaemon(fixture);
  expect(await fixture.sendEvent("UserPromptSubmit", { session_id: "two" })).toMatchObject(STOPPED);
});

test("the project root survives a nested repository and the daemon's exit", async () => {
  const fixture = await createGatewayFixture({ ...PROJECT_GUARD, "sub/file": "" });
  const env = { CLAUDE_PROJECT_DIR: fixture.path("sub") };
  expect(await fixture.sendBashCall("ls", env)).toMatchObject(matchDenial("Refused"));
  fixture.write({ "sub/.git/HEAD": "", "sub/.claude/settings.json": {} });
  await killDaemon(fixture);
  expect(await fixture.sendBashCall("ls", env)).toMatchObject(matchDenial("Refused"));
  expect(await fixture.sendBashCall("ls", env, { session_id: "new" })).toEqual({});
});

test.each([
  ["renamed", 'mv "$PWD" "$PWD-renamed"'],
  ["deleted", 'rm -r "$PWD"'],
])("the project's guard still refuses after its directory is %s", async (_change, command) => {
  const fixture = await createGatewayFixture(PROJECT_GUARD);
  fixture.write({ "~/payload": samplePayload("PreToolUse", fixture.project, "codex", { session_id: "one" }) });
  const call = "~/hookcell-gateway hook --host codex <~/payload; echo";
  const options = { cwd: fixture.project, env: fixture.env, extendEnv: false, lines: true };
  const { stdout } = await execa("sh", ["-c", `${call}; ${command}; ${call}`], options);
  expect(stdout.map((line) => JSON.parse(line))).toMatchObject([matchDenial("Refused"), matchDenial("")]);
});

test("a conversation that is resumed in the renamed directory moves to it", async () => {
  const fixture = await createGatewayFixture({
    [HOOKS_FILE]: createHooksConfig("SessionStart", "echo $CLAUDE_PROJECT_DIR"),
  });
  await fixture.sendEvent("SessionStart");
  const renamed = fixture.path("~/renamed");
  renameSync(fixture.project, renamed);
  mkdirSync(fixture.project);
  const response = await fixture.sendEvent("SessionStart", { source: "resume" }, { CLAUDE_PROJECT_DIR: renamed });
  expect(response.hookSpecificOutput.additionalContext).toBe(renamed);
});

test("the records of a conversation that has been unused for over 30 days are deleted", () => {
  const fixture = createTestEnvironment();
  const openStore = (name) => new ConversationStore(fixture.path(`conversations/${name}`));
  for (const [name, ageDays] of Object.entries({ old: 31, recent: 29, resumed: 31 })) {
    openStore(name).addRecord("context", name);
    const time = new Date(Date.now() - ageDays * 24 * 3600 * 1000);
    utimesSync(fixture.path(`conversations/${name}`), time, time);
  }
  openStore("resumed").renewRetention();
  expect(["old", "recent", "resumed"].flatMap((name) => openStore(name).readRecords("context"))).toEqual([
    "recent",
    "resumed",
  ]);
});
