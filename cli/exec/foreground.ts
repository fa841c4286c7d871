import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Environment } from "../../system/paths.ts";
import { readProcessStat } from "../../system/process-stat.ts";

const FORWARDED_SIGNALS = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"] as const;

/** A terminal sends these to its whole foreground process group, which includes the child. */
const KEYBOARD_SIGNALS: readonly NodeJS.Signals[] = ["SIGINT", "SIGQUIT"];

/** Runs `program` with this process's stdio, and resolves to its exit code, or to 128 plus its signal's number. */
export async function runInForeground(program: string, args: readonly string[], env: Environment): Promise<number> {
  const child = spawn(program, args, { stdio: "inherit", env });
  for (const signal of FORWARDED_SIGNALS) {
    process.on(signal, () => {
      if (!KEYBOARD_SIGNALS.includes(signal) || !isInForegroundGroup()) child.kill(signal);
    });
  }
  await once(child, "exit");
  return child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1);
}

function isInForegroundGroup(): boolean {
  const stat = readProcessStat("/proc/self");
  return stat !== undefined && stat.groupId === stat.foregroundGroupId;
}
