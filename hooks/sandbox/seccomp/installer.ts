import { closeSync, readFileSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { watchFd } from "../../../system/fd-watcher.ts";
import { resolvePackagePath } from "../../../system/package.ts";
import { createSocketPair, receiveFds, sendFds } from "../../../system/unix-sockets.ts";
import {
  ALLOW,
  assembleProgram,
  branchIfAnyBit,
  branchIfSyscall,
  type Instruction,
  LOAD_SYSCALL,
  loadArgument,
  returnErrno,
} from "./bpf.ts";
import { getSyscallNumber } from "./syscalls.ts";

export const PERL = "/usr/bin/perl";
/** The unused fourth argument of the `sendmsg` that carries the listener. No supervisor exists yet to continue it. */
export const HANDOFF_MARKER = 0x686f6f6b;
/** Matches the installer's stderr if it failed. */
export const INSTALLER_ERROR = /cannot supervise: (.*)/;

const FILTER_FLAG_NEW_LISTENER = 8;

/** The end of a command, as its parent reports it. */
export interface CommandStatus {
  exitCode: number;
  /** Whether other processes remain. */
  hasDescendants: boolean;
}

let script: Buffer | undefined;
const getScript = (): Buffer => (script ??= readFileSync(resolvePackagePath("templates/supervise.pl")));

/**
 * The connection to `templates/supervise.pl`. Only a process that a filter applies to can create the filter's listener,
 * and bubblewrap does not, so that script runs in the sandbox before the command. It sends the listener, and then for
 * each run two bytes: the exit code, and whether other processes remain. If so, a fork server answers `requestKill` with
 * one byte. It then waits for `requestFork`.
 */
export class FilterInstaller {
  /** The descriptor to pass to the sandbox. The caller must close it. */
  readonly childFd: number;
  /** A fork server's files in /proc/sysvipc, which arrive with the listener. */
  ipcTableFds: readonly number[] = [];
  readonly #fd: number;
  readonly #stopWatching: () => void;
  #socket: Socket | undefined;
  #onMessage: (message: Buffer) => void = () => {};

  /** Calls neither callback if the script ends before it sends the listener. `onError` gets what `onListener` throws. */
  constructor(filter: Buffer, onListener: (listenerFd: number) => void, onError: (error: unknown) => void) {
    const input = Buffer.concat([getScript(), filter]);
    const [fd, childFd] = createSocketPair();
    this.#fd = fd;
    this.childFd = childFd;
    writeSync(fd, input);
    this.#stopWatching = watchFd(fd, () => {
      this.#stopWatching();
      try {
        const fds = receiveFds(fd);
        if (!fds) return;
        const [listenerFd, ...ipcTableFds] = fds;
        if (listenerFd === undefined) throw new Error("no file descriptor is free for the seccomp listener");
        this.ipcTableFds = ipcTableFds;
        onListener(listenerFd);
        this.#socket = new Socket({ fd }).on("error", () => {}).unref();
        this.#socket.on("data", (message: Buffer) => this.#onMessage(message));
      } catch (error) {
        onError(error);
      }
    });
  }

  /** Resolves when the current run's command has exited. Stays pending if the script is killed. */
  async readStatus(): Promise<CommandStatus> {
    const [exitCode = 1, hasDescendants] = await this.#readMessage();
    return { exitCode, hasDescendants: hasDescendants !== 0 };
  }

  /** Resolves once the fork server is the sandbox's only process. Stays pending if the server is killed. */
  requestKill(): Promise<unknown> {
    this.#socket?.write("\0");
    return this.#readMessage();
  }

  /** Starts a run with `fds` as its descriptors 0 to 3. Returns `false` if the fork server has exited. */
  requestFork(fds: readonly number[]): boolean {
    return this.#socket?.destroyed === false && sendFds(this.#fd, fds);
  }

  /** Call once. */
  close(): void {
    this.#stopWatching();
    if (this.#socket) this.#socket.destroy();
    else closeSync(this.#fd);
    for (const fd of this.ipcTableFds) closeSync(fd);
  }

  #readMessage(): Promise<Buffer> {
    return new Promise((resolve) => {
      this.#onMessage = resolve;
    });
  }
}

/**
 * Returns the BPF program of `rules`, of which the first for a call applies. It is stacked on the back end's filter,
 * whose errors take precedence, and which rejects other architectures' calls.
 */
export function assembleSupervisedFilter(rules: readonly Instruction[]): Buffer {
  // The kernel refuses a second listener only while the first is open. A later one could continue a denied call.
  const denyListener = [loadArgument(1), ...branchIfAnyBit(FILTER_FLAG_NEW_LISTENER, returnErrno("EBUSY")), ALLOW];
  return assembleProgram([LOAD_SYSCALL, ...rules, ...branchIfSyscall("seccomp", ...denyListener), ALLOW]);
}

/**
 * Returns the argv that runs its further arguments under the filter. `channelFd` is `childFd` in the sandbox. With
 * `commandIsServer`, the command replaces the script, and inherits that descriptor.
 */
export function createInstallerPrefix(channelFd: number, commandIsServer: boolean): string[] {
  // Processes in the sandbox can list this argv, so it does not contain the script.
  const loader = `open $channel, "+<&=${channelFd}"; sysread $channel, $_, ${getScript().length}; eval; die $@`;
  const syscallNumbers = (["prctl", "seccomp", "sendmsg", "recvmsg"] as const).map(getSyscallNumber);
  return [PERL, "-e", loader, ...[...syscallNumbers, HANDOFF_MARKER, Number(commandIsServer)].map(String)];
}

/** Returns the environment to start the installer with, so that the command gets `env`. */
export function toInstallerEnvironment(env: Readonly<Record<string, string>>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [`_${name}`, value]));
}
