import { closeSync, readdirSync } from "node:fs";
import { readProcessStat } from "../../../system/process-stat.ts";
import type { SandboxBackend, SuspendedProcess } from "../backend.ts";
import { readCommandLine } from "../remaining-commands.ts";
import { createInstallerPrefix, toInstallerEnvironment } from "../seccomp/installer.ts";
import type { SandboxSpec } from "../spec.ts";
import { noneBackend, spawnUnconfined } from "./none.ts";

/** Runs a process unconfined, and records what it attempts. Audit mode uses it. */
export const observedBackend: SandboxBackend = { ...noneBackend, name: "observed", spawn: spawnObserved };

const INSTALLER_FD = 4;

async function spawnObserved(spec: SandboxSpec): Promise<SuspendedProcess> {
  const { PassiveSupervision } = await import("../observer/passive.ts");
  const supervision = new PassiveSupervision();
  const { installer, observer } = supervision;
  const argv = [...createInstallerPrefix(INSTALLER_FD, false), ...spec.argv];
  const env = toInstallerEnvironment(spec.env);
  let child: Awaited<ReturnType<typeof spawnUnconfined>>;
  try {
    child = await spawnUnconfined({ ...spec, argv, env }, [installer.childFd]);
  } catch (error) {
    installer.close();
    throw error;
  } finally {
    closeSync(installer.childFd);
  }

  async function terminateProcess(keepDescendants: boolean): Promise<void> {
    await child.terminate({ keepDescendants });
    installer.close();
    await child.exited;
    if (observer.observation && keepDescendants && supervision.hasProcesses())
      observer.observation.killedCommands = listObservedCommands(child.pid, supervision.callerPids);
    supervision.release();
    run.supervisionReport = { observation: observer.observation, refusedPaths: [] };
  }

  let termination: Promise<void> | undefined;
  const run: SuspendedProcess = {
    ...child,
    status: Promise.race([child.status, installer.readStatus().then(({ exitCode }) => exitCode)]),
    resume() {
      observer.startRecording();
      child.resume();
    },
    terminate: ({ keepDescendants = false } = {}) => (termination ??= terminateProcess(keepDescendants)),
  };
  return run;
}

/** Returns the command line of each process that is in `callerPids` or in the process group `groupId`. */
function listObservedCommands(groupId: number, callerPids: ReadonlySet<number>): string[] {
  const commands = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .filter((pid) => callerPids.has(Number(pid)) || readProcessStat(`/proc/${pid}`)?.groupId === groupId)
    .map((pid) => readCommandLine(`/proc/${pid}`));
  // The watchdog of `spawnUnconfined` is in the group too, and may not have exited yet.
  const installerCommand = createInstallerPrefix(INSTALLER_FD, false).join(" ");
  return commands.filter((command) => command && !command.includes(installerCommand));
}
