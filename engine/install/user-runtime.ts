import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { AGENTS } from "../../schemas/dialects.ts";
import { tryLock } from "../../system/database.ts";
import { getErrorCode } from "../../system/errors.ts";
import type { Environment } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { getGatewayDirectory } from "../gateway/daemon.ts";
import { readInstallStatus } from "../gateway/install-status.ts";
import { LAUNCHER_NAME } from "../gateway/launcher.ts";
import { readTextFile, runTransaction } from "./files.ts";
import { hasRecoveryScript } from "./recovery.ts";
import { pruneRuntime } from "./runtime.ts";
import { readInstallState } from "./state.ts";
import { buildUserLauncher, getRuntimeDirectory } from "./user-launcher.ts";

/** `hookcell exec` holds a lock on this file, in the directory of its launcher, while the agent runs. */
export const EXEC_LOCK_NAME = "session.lock";

export function getExecDirectory(directories: UserDirectories): string {
  return join(getGatewayDirectory(directories), "exec");
}

/** Deletes the copies that neither the user's launcher nor a running `exec` uses. Requires the install lock. */
export function pruneUserRuntime(directories: UserDirectories): void {
  const execDirectory = getExecDirectory(directories);
  const activeDirectories = (tryStat(execDirectory) ? readdirSync(execDirectory) : [])
    .map((name) => join(execDirectory, name))
    .filter((directory) => isLocked(join(directory, EXEC_LOCK_NAME)));
  pruneRuntime(
    getRuntimeDirectory(directories),
    [getGatewayDirectory(directories), ...activeDirectories].map((directory) =>
      readTextFile(join(directory, LAUNCHER_NAME)),
    ),
  );
}

/**
 * Deletes the copies once no agent or profile has the gateway. Open sessions still call the launcher, so it is switched
 * to this installation first. Requires the install lock.
 */
export async function releaseUserRuntime(env: Environment): Promise<void> {
  const state = readInstallState(AGENTS[0], env);
  const isInstalled =
    hasRecoveryScript(state.directories.config) ||
    AGENTS.some((agent) => readInstallStatus(agent, { env, cwd: "/" }).level === "user");
  const { launcher } = buildUserLauncher(state, undefined);
  try {
    if (!isInstalled && launcher.before !== null) await runTransaction(({ apply }) => apply(launcher));
  } catch (error) {
    // The uninstall has succeeded. On a full disk the copies stay until the next one.
    if (getErrorCode(error) !== "install-unwritable") throw error;
  }
  pruneUserRuntime(state.directories);
}

function isLocked(file: string): boolean {
  if (!tryStat(file)) return false;
  const release = tryLock(file);
  release?.();
  return release === undefined;
}
