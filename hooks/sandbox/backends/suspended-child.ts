import type { ChildProcess } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { Socket } from "node:net";
import { type DetachedChild, type DetachedChildOptions, spawnDetached } from "../../../system/detached-child.ts";
import type { SuspendedProcess } from "../backend.ts";
import { acquirePipes } from "../pipes.ts";

export interface ChildCommand {
  file: string;
  args: readonly string[];
  options: Omit<DetachedChildOptions, "stdio">;
  /** Each element is written to a socket, from descriptor 4 on, followed by EOF. */
  channels?: readonly (string | Buffer)[];
  /** The child gets the write end of `SuspendedChild.info` on the descriptor after `channels`. */
  writesInfo?: true;
  /** Descriptors that the child gets after all others. The caller must close them. */
  extraFds?: readonly number[];
}

/** A child that leads a new process group, with stdio pipes and the start barrier on descriptor 3. */
export interface SuspendedChild {
  /** The members that every back end passes on unchanged. */
  handle: Pick<SuspendedProcess, "stdin" | "stdout" | "stderr" | "status" | "exited" | "resume" | "setReferenced">;
  pid: number;
  ipcProcess: ChildProcess | undefined;
  hasExited(): boolean;
  info: Socket;
  /** Resolves when the child reaches the start barrier. Stays pending if the child exits first. */
  barrierReached: Promise<unknown>;
  signalGroup(signal: NodeJS.Signals): void;
  closeSockets(): void;
}

/**
 * Calls `createCommand` in the same tick as the spawn, so that its file system reads are not stale. `reportsStatus`
 * means that the child may write its exit code to the start barrier, as one byte, instead of exiting.
 */
export async function spawnSuspendedChild(
  createCommand: () => ChildCommand,
  { reportsStatus = false } = {},
): Promise<SuspendedChild> {
  const [stdin, stdout, stderr, infoPipe] = await acquirePipes();
  const childFds = [stdin.readFd, stdout.writeFd, stderr.writeFd];
  let infoFd = infoPipe.writeFd;
  let command: ChildCommand;
  let child: DetachedChild;
  try {
    command = createCommand();
    // The child's descriptor is a reader too, so its write succeeds even if this process has been killed. After EPIPE,
    // bubblewrap would exit and leave the sandbox's PID 1 waiting for it for ever.
    infoFd = openSync(`/proc/self/fd/${infoPipe.writeFd}`, "r+");
    closeSync(infoPipe.writeFd);
    child = spawnCommand(command, childFds, infoFd);
    if (child.pid === undefined) await child.exited;
  } catch (error) {
    for (const fd of [stdin.writeFd, stdout.readFd, stderr.readFd, infoPipe.readFd]) closeSync(fd);
    throw error;
  } finally {
    for (const fd of [...childFds, infoFd]) closeSync(fd);
  }

  const info = new Socket({ fd: infoPipe.readFd, writable: false });
  const sockets = [...child.sockets, info];
  for (const socket of sockets) socket.on("error", () => {});
  const [startBarrier, ...channels] = sockets;
  const { pid } = child;
  if (!startBarrier || pid === undefined)
    throw new Error(`Expected ${command.file} to have a pid and a start barrier on descriptor 3.`);
  for (const [index, data] of command.channels?.entries() ?? []) channels[index]?.end(data);

  let hasExited = false;
  const exited = child.exited.finally(() => {
    hasExited = true;
  });
  const readBarrierByte = (): Promise<number> =>
    new Promise((resolve) => startBarrier.once("data", (data: Buffer) => resolve(data[0] ?? 1)));
  const barrierReached = readBarrierByte();

  return {
    handle: {
      stdin: stdin.writeFd,
      stdout: stdout.readFd,
      stderr: stderr.readFd,
      status: reportsStatus ? Promise.race([exited, barrierReached.then(readBarrierByte)]) : exited,
      exited,
      resume: () => startBarrier.write("\n"),
      setReferenced(isReferenced) {
        const openSockets = sockets.filter(({ destroyed }) => !destroyed);
        for (const handle of [child, ...openSockets]) isReferenced ? handle.ref() : handle.unref();
      },
    },
    pid,
    ipcProcess: child.ipcProcess,
    hasExited: () => hasExited,
    info,
    barrierReached,
    signalGroup(signal) {
      try {
        process.kill(-pid, signal);
      } catch {
        // ESRCH: the process group is empty.
      }
    },
    closeSockets() {
      for (const socket of sockets) socket.destroy();
    },
  };
}

function spawnCommand(
  { file, args, options, channels = [], writesInfo, extraFds = [] }: ChildCommand,
  standardFds: number[],
  infoFd: number,
): DetachedChild {
  const sockets = Array<"pipe">(1 + channels.length).fill("pipe");
  const stdio = [...standardFds, ...sockets, ...(writesInfo ? [infoFd] : []), ...extraFds];
  return spawnDetached(file, args, { ...options, stdio });
}
