import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { execa } from "execa";
import { expect, onTestFinished, vi } from "vitest";
import { samplePayload } from "../../../agents/sample.ts";
import { buildGatewayGroup } from "../../../engine/gateway/entries.ts";
import { renderLauncher } from "../../../engine/gateway/launcher.ts";
import { createTestEnvironment } from "../../support/environment.ts";

export const GATEWAY_DIRECTORY = "~/.local/state/hookcell/gateway";

/** Creates a test environment with a launcher and approved `files`, and methods that call it as Claude Code does. */
export async function createGatewayFixture(
  files = {},
  { launcher: getLauncherOptions = (_fixture) => ({}), edit: editLauncher = (text) => text, trust = [] } = {},
) {
  const fixture = createTestEnvironment();
  const listDaemonPids = trackDaemons(fixture);
  const environment = { HOME: fixture.home, PATH: fixture.env.PATH };
  const options = { environment, ...getLauncherOptions(fixture) };
  fixture.write({ ...files, "~/hookcell-gateway": editLauncher(renderLauncher(options)) });
  if (Object.keys(files).length > 0) {
    const trustResult = await fixture.cli(["trust", "--all", "--yes", ...trust], { env: options.environment });
    expect(trustResult.exitCode, trustResult.stderr).toBe(0);
  }

  function startLauncher(event, fields = {}, env = {}) {
    const [{ command }] = buildGatewayGroup(
      { agent: "claude", launcher: fixture.path("~/hookcell-gateway") },
      event,
    ).hooks;
    const input = JSON.stringify(samplePayload(event, fixture.project, "claude", { session_id: "one", ...fields }));
    const options = { cwd: fixture.project, input, extendEnv: false, reject: false, detached: true };
    return execa("/bin/sh", ["-c", command], {
      ...options,
      env: { ...fixture.env, CLAUDE_PROJECT_DIR: fixture.project, ...env },
    });
  }

  const sendEvent = async (event, fields = {}, env = {}) =>
    JSON.parse((await startLauncher(event, fields, env)).stdout);
  const sendBashCall = (command, env = {}, fields = {}) =>
    sendEvent("PreToolUse", { tool_input: { command }, ...fields }, env);
  return { ...fixture, startLauncher, sendEvent, sendBashCall, listDaemonPids };
}

/** Returns a function that lists the pids of the daemons under `root`, and kills them when the test ends. */
export function trackDaemons({ root }) {
  const isDaemon = (pid) =>
    readCommandLine(pid).includes("\0resident\0") && readlinkSync(`/proc/${pid}/cwd`).startsWith(root);
  // Between fork and exec, a child process has its parent's command line, so a daemon's children are excluded.
  const listDaemonPids = () =>
    findPids((pid) => isDaemon(pid) && !readCommandLine(readParentPid(pid)).includes("\0resident\0") && isDaemon(pid));
  onTestFinished(async () => {
    for (const pid of listDaemonPids()) await execa("kill", ["-KILL", String(pid)], { shell: true, reject: false });
    await vi.waitUntil(() => listDaemonPids().length === 0, 20_000);
  });
  return listDaemonPids;
}

export const matchDenial = (reason) => ({
  hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: expect.stringContaining(reason) },
});

export const readCommandLine = (pid) => readFileSync(`/proc/${pid}/cmdline`, "utf8");

export const readParentPid = (pid) => Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);

export function findPids(predicate) {
  const isMatch = (pid) => {
    try {
      return predicate(pid);
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").map(Number).filter(isMatch);
}
