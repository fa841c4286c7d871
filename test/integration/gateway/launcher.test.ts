import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { expect, test } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import { createGatewayFixture, matchDenial } from "../../engine/gateway/installed-gateway.ts";
import { createHooksConfig } from "../../support/environment.ts";

const HOOKS_FILE = "~/.config/hookcell/hooks.json";
const SLOW_GUARD = "touch started; until [ -e release ]; do sleep 0.05; done; echo Refused >&2; exit 2";
const waitUntil = (predicate) => expect.poll(predicate, { timeout: 30_000 }).toBe(true);

/** Shortens the timeout for the launchers that `start` starts. The daemon must be running already. */
async function withShortTimeout(fixture, start) {
  const original = fixture.read("~/hookcell-gateway");
  fixture.write({ "~/hookcell-gateway": original.replace(/timeout = \d+/, "timeout = 3") });
  await start();
  fixture.write({ "~/hookcell-gateway": original });
}

test.each([
  ["the launcher", false],
  ["the launcher and the daemon", true],
])("a block is delivered after %s was suspended for longer than the timeout", async (_subject, suspendsDaemon) => {
  const fixture = await createGatewayFixture({ [HOOKS_FILE]: createHooksConfig("PreToolUse", SLOW_GUARD) });
  await fixture.sendEvent("Stop");
  const [daemonPid] = fixture.listDaemonPids();
  let child;
  await withShortTimeout(fixture, () => {
    child = fixture.startLauncher("PreToolUse");
    return waitUntil(() => existsSync(fixture.path("started")));
  });

  const pids = [-child.pid, ...(suspendsDaemon ? [daemonPid] : [])];
  for (const pid of pids) process.kill(pid, "SIGSTOP");
  fixture.write({ release: "" });
  await sleep(3500);
  for (const pid of pids) process.kill(pid, "SIGCONT");

  expect(JSON.parse((await child).stdout)).toMatchObject(matchDenial("Refused"));
  await fixture.sendEvent("Stop");
  expect(fixture.listDaemonPids()).toEqual([daemonPid]);
});

test("a Stop hook's refusal is delivered although the daemon is killed during the event", async () => {
  const fixture = await createGatewayFixture({ [HOOKS_FILE]: createHooksConfig("Stop", SLOW_GUARD) });
  const response = fixture.sendEvent("Stop");
  await waitUntil(() => existsSync(fixture.path("started")));
  process.kill(fixture.listDaemonPids()[0], "SIGKILL");
  fixture.write({ release: "" });
  expect(await response).toEqual({ decision: "block", reason: "Refused" });
});

test("an unresponsive daemon is replaced but not killed, and the event gets its verdict", async () => {
  const fixture = await createGatewayFixture({ [HOOKS_FILE]: createHooksConfig("Stop", "echo Refused >&2; exit 2") });
  await fixture.sendBashCall("fine");
  const [pid] = fixture.listDaemonPids();
  // Only the first attempt gets the short timeout, since Node can take longer than that to start.
  const original = fixture.read("~/hookcell-gateway");
  const edited = original.replace(/timeout = \d+/, "timeout = 1").replace("  close $daemon_end;", "$& $timeout = 60;");
  fixture.write({ "~/hookcell-gateway": edited });
  process.kill(pid, "SIGSTOP");
  try {
    expect(await fixture.sendEvent("Stop")).toEqual({ decision: "block", reason: "Refused" });
    expect(fixture.listDaemonPids()).toContain(pid);
  } finally {
    process.kill(pid, "SIGCONT");
  }
  await waitUntil(() => !fixture.listDaemonPids().includes(pid));
});

test("hooks inherit the umask, limits and niceness of their own session", async () => {
  const report = "echo $(umask) $(ulimit -t) $(nice)";
  const fixture = await createGatewayFixture({ [HOOKS_FILE]: createHooksConfig("UserPromptSubmit", report) });
  const input = JSON.stringify(samplePayload("UserPromptSubmit", fixture.project, "claude"));
  const options = { input, cwd: fixture.project, env: fixture.env, extendEnv: false };
  for (const prefix of ["umask 022;", "umask 077;", "umask 022; ulimit -t 9999;", "umask 022; nice -n 3"]) {
    const { stdout } = await execa("sh", ["-c", `${prefix} ~/hookcell-gateway hook --host claude`], options);
    const expected = await execa("sh", ["-c", `${prefix} sh -c '${report}'`], options);
    expect(JSON.parse(stdout).hookSpecificOutput.additionalContext).toBe(expected.stdout);
  }
});

test("a rewrite keeps large numbers, a __proto__ key and, except for Codex, a lone surrogate", async () => {
  const fields = String.raw`"id":1234567890123456789,"__proto__":{"x":1},"text":"\ud83d \\ud83d"`;
  const script = `grep -q 1234567890123456781 || exit 2
printf %s '{"hookSpecificOutput":{"hookEventName":"PreToolUse","updatedInput":{${fields}}}}'`;
  const files = {
    "~/hooks/rewrite.sh": script,
    [HOOKS_FILE]: createHooksConfig("PreToolUse", "sh ~/hooks/rewrite.sh"),
  };
  const fixture = await createGatewayFixture(files, { trust: ["--grant", "rewrite"] });
  const input = `{"hook_event_name":"PreToolUse","tool_name":"mcp__db__get","tool_input":{"id":1234567890123456781}}`;
  const options = { input, cwd: fixture.project, env: fixture.env, extendEnv: false };
  const sendEvent = async (agent) =>
    (await execa(fixture.path("~/hookcell-gateway"), ["hook", "--host", agent], options)).stdout;
  expect(await sendEvent("claude")).toContain(fields);
  expect(await sendEvent("codex")).toContain(fields.replace("\\ud83d", "\ufffd"));
});

test("a SessionEnd hook finishes although the agent kills an entry with a shorter timeout", async () => {
  const command = "touch started; until [ -e release ]; do sleep 0.05; done; touch finished";
  const fixture = await createGatewayFixture({
    [HOOKS_FILE]: createHooksConfig("SessionEnd", { command, timeout: 50 }),
  });
  const child = fixture.startLauncher("SessionEnd");
  await waitUntil(() => existsSync(fixture.path("started")));
  process.kill(-child.pid, "SIGKILL");
  await child;
  await fixture.sendEvent("Stop");
  fixture.write({ release: "" });
  await waitUntil(() => existsSync(fixture.path("finished")));
});
