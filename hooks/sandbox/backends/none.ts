import { existsSync } from "node:fs";
import treeKill from "tree-kill";
import type { SandboxBackend, SuspendedProcess } from "../backend.ts";
import type { SandboxSpec } from "../spec.ts";
import { EXEC_COMMAND, WAIT_AT_BARRIER } from "../start-barrier.ts";
import { spawnSuspendedChild } from "./suspended-child.ts";

/** Runs a process unconfined, in its own process group. Only `argv`, `cwd` and `env` apply. */
export const noneBackend: SandboxBackend = {
  name: "none",
  features: {
    restrictPaths: false,
    denyBelowAllowed: false,
    remapPaths: false,
    restrictNetwork: false,
    killAllDescendants: false,
  },
  remapsExecutables: false,
  probe: () => ({ executable: undefined, limitations: [] }),
  spawn: (spec) => spawnUnconfined(spec),
  createValidator: () => () => true,
  runScriptSync: () => false,
};

/** Shell code that starts a watchdog, which kills the process group on EOF before the start barrier's second line. */
const START_WATCHDOG = "( (read _ <&3 || kill -9 0) 4>&- </dev/null >/dev/null 2>&1 & );";

/** The process gets `extraFds` from descriptor 4 on. */
export async function spawnUnconfined(
  { argv, cwd, env }: SandboxSpec,
  extraFds: readonly number[] = [],
): Promise<SuspendedProcess & { pid: number }> {
  const args = ["-c", `${WAIT_AT_BARRIER} ${START_WATCHDOG} ${EXEC_COMMAND}`, "sh", ...argv];
  const child = await spawnSuspendedChild(() => ({ file: "/bin/sh", args, options: { cwd, env }, extraFds }));
  const { handle } = child;

  async function terminateProcess(keepDescendants: boolean): Promise<void> {
    if (keepDescendants) handle.resume();
    else {
      if (!child.hasExited()) {
        // tree-kill signals children first, so a shell that is not stopped would continue with its next command.
        child.signalGroup("SIGSTOP");
        await killTree(child.pid);
      }
      child.signalGroup("SIGKILL");
    }
    child.closeSockets();
  }

  let termination: Promise<void> | undefined;
  return {
    ...handle,
    pid: child.pid,
    ready: Promise.race([child.barrierReached.then(() => true), handle.exited.then(() => false)]),
    terminate: ({ keepDescendants = false } = {}) => (termination ??= terminateProcess(keepDescendants)),
    diagnoseStartFailure: () => ({ isRetryable: false }),
  };
}

/**
 * Kills the descendants of `pid`, including those outside its process group. Skipped without `ps`, where tree-kill
 * crashes.
 */
async function killTree(pid: number): Promise<void> {
  const hasPs = process.env.PATH?.split(":").some((directory) => existsSync(`${directory}/ps`));
  if (hasPs) await new Promise((resolve) => treeKill(pid, "SIGKILL", resolve));
}
