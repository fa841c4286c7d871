import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa, execaSync } from "execa";
import { expect, vi } from "vitest";
import { samplePayload } from "../../agents/sample.ts";
import { listHandlerEntries } from "../../engine/gateway/handler-entries.ts";
import { trackDaemons } from "../engine/gateway/installed-gateway.ts";
import { createProjectFixture } from "../support/hooks.ts";

export const STATE_DIRECTORY = "~/.local/state/hookcell";
export const SETTINGS = "~/.claude/settings.json";
export const HOOKS_FILE = "~/.config/hookcell/hooks.json";

/** Returns a shell script that refuses any payload containing `word`. */
export const createGuardScript = (word) => `grep -q ${word} && { echo No ${word} >&2; exit 2; }\nexit 0\n`;

/** Sends SIGKILL to `pids`, and returns the number of processes that still existed. */
export function killProcesses(pids) {
  return pids.filter((pid) => {
    try {
      return process.kill(pid, "SIGKILL");
    } catch {
      return false;
    }
  }).length;
}

/** Creates a project fixture with HOME snapshots and methods that run and inspect Claude Code's hooks. */
export function createStressFixture(files) {
  const fixture = createProjectFixture(files);
  const listDaemonPids = trackDaemons(fixture);
  const snapshotDirectory = join(fixture.root, "saved");
  const readJson = (name) => (existsSync(fixture.path(name)) ? JSON.parse(fixture.read(name)) : {});

  /** Runs every PreToolUse hook in Claude Code's settings, the gateway's entry included, and counts the refusals. */
  async function countRefusals(command) {
    const input = JSON.stringify(samplePayload("PreToolUse", fixture.project, "claude", { tool_input: { command } }));
    const options = { input, cwd: fixture.project, env: fixture.env, extendEnv: false, reject: false };
    const entries = listHandlerEntries(readJson(SETTINGS)).filter(({ event }) => event === "PreToolUse");
    const results = await Promise.all(entries.map(({ handler }) => execa("sh", ["-c", handler.command], options)));
    await vi.waitUntil(() => killProcesses(listDaemonPids()) === 0, { timeout: 20_000, interval: 5 });
    return results.filter(({ exitCode, stdout }) => exitCode === 2 || stdout.includes('"deny"')).length;
  }

  return {
    ...fixture,
    readJson,
    countRefusals,
    saveSnapshot: () => execaSync("cp", ["-a", fixture.home, snapshotDirectory]),
    restoreSnapshot() {
      rmSync(fixture.home, { recursive: true });
      execaSync("cp", ["-a", snapshotDirectory, fixture.home]);
    },
    async expectSuccess(args, options = {}) {
      const { exitCode, stdout, stderr } = await fixture.cli(args, options);
      expect(exitCode, stderr).toBe(0);
      return stdout;
    },
    /** Returns the hook commands in the file `name`, excluding gateway entries. */
    listCommands: (name) =>
      listHandlerEntries(readJson(name)).flatMap(({ isGateway, handler }) => (isGateway ? [] : handler.command)),
    /** Returns the leftover `.tmp` files under ~/.claude and ~/.config. */
    listTemporaryFiles: () =>
      readdirSync(fixture.home, { recursive: true }).filter((name) => /^\.(claude|config).*\.tmp$/.test(name)),
  };
}
