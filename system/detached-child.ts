import type { ChildProcess } from "node:child_process";
import { Socket } from "node:net";
import { convertProcessSignalToExitCode } from "node:util";
import { execa } from "execa";
import { NativeChild, type NativeChildOptions } from "./native-child.ts";

export interface DetachedChildOptions extends NativeChildOptions {
  /** Adds Node's IPC channel after the descriptors in `stdio`. */
  ipc?: boolean;
}

export interface DetachedChild {
  /** `undefined` if the spawn failed. `exited` then rejects with the cause. */
  readonly pid: number | undefined;
  /** This process's end of each `"pipe"` in `options.stdio`. The caller must handle their errors. */
  readonly sockets: readonly Socket[];
  /** A signal is reported as 128 plus its number. */
  readonly exited: Promise<number>;
  /** Set if `options.ipc` is. */
  readonly ipcProcess?: ChildProcess;
  ref(): void;
  unref(): void;
}

/** Starts `file` in a new session. Uses execa, which is slower, for `options.ipc` and where `NativeChild` cannot run. */
export function spawnDetached(file: string, args: readonly string[], options: DetachedChildOptions): DetachedChild {
  if (!options.ipc && NativeChild.isSupported()) return new NativeChild(file, args, options);
  const execution = execa(file, args, {
    ...options,
    // execa's types reject a descriptor above 9 here, although its implementation accepts one.
    stdio: options.stdio as ["pipe", "pipe", "pipe"],
    serialization: "json",
    detached: true,
    extendEnv: false,
    buffer: false,
    cleanup: false,
  });
  execution.catch(() => {});
  const subprocess = execution.nodeChildProcess;
  return {
    pid: execution.pid,
    sockets: subprocess.stdio.filter((stream) => stream instanceof Socket),
    exited: new Promise((resolve, reject) => {
      if (execution.pid === undefined) execution.catch(reject);
      else
        subprocess.once("exit", (code, signal) =>
          resolve(code ?? (signal ? convertProcessSignalToExitCode(signal) : 1)),
        );
    }),
    ...(options.ipc && { ipcProcess: subprocess }),
    ref: () => subprocess.ref(),
    unref: () => subprocess.unref(),
  };
}
