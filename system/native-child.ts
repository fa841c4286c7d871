import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { isMainThread } from "node:worker_threads";
import { createErrnoError, defineNativeFunctions, getAddress, O_CLOEXEC } from "./ffi.ts";

export interface NativeChildOptions {
  cwd: string;
  env: Readonly<Record<string, string>>;
  /** The child's descriptors, from 0 on. `"pipe"` creates a socket pair. The caller must close the others. */
  stdio: readonly (number | "pipe")[];
}

/** POSIX_SPAWN_SETSIGDEF, POSIX_SPAWN_SETSIGMASK and POSIX_SPAWN_SETSID. */
const SPAWN_FLAGS = 0x4 | 0x8 | 0x80;
const [AF_UNIX, SOCK_STREAM, F_SETFL, F_DUPFD_CLOEXEC, WNOHANG] = [1, 1, 4, 1030, 1];
/** Exceeds the size of `posix_spawnattr_t`, `posix_spawn_file_actions_t` and `sigset_t` in glibc and musl. */
const STRUCT_BYTES = 512;

const getNative = defineNativeFunctions({
  posix_spawn: { arguments: ["buffer", "string", "buffer", "buffer", "buffer", "buffer"], return: "i32" },
  posix_spawn_file_actions_adddup2: { arguments: ["buffer", "i32", "i32"], return: "i32" },
  posix_spawn_file_actions_addchdir_np: { arguments: ["buffer", "string"], return: "i32" },
  posix_spawn_file_actions_destroy: { arguments: ["buffer"], return: "i32" },
  posix_spawnattr_setflags: { arguments: ["buffer", "i32"], return: "i32" },
  posix_spawnattr_setsigdefault: { arguments: ["buffer", "buffer"], return: "i32" },
  socketpair: { arguments: ["i32", "i32", "i32", "buffer"], return: "i32" },
  fcntl: { arguments: ["i32", "i32", "i32"], return: "i32" },
  waitpid: { arguments: ["i32", "buffer", "i32"], return: "i32" },
});

const runningChildren = new Set<NativeChild>();
let isSupported: boolean | undefined;

/**
 * A child in a new session, started with `posix_spawn`. Node's `spawn` calls `fork`, which blocks the event loop for
 * milliseconds and write-protects this process's memory, so that the next event takes a page fault for each page.
 */
export class NativeChild {
  readonly pid: number;
  /** This process's end of each `"pipe"` in `options.stdio`. */
  readonly sockets: Socket[] = [];
  readonly #exit = Promise.withResolvers<number>();
  /** A signal is reported as 128 plus its number. */
  readonly exited = this.#exit.promise;
  /** A signal listener does not keep the event loop alive. */
  readonly #keepAliveTimer: NodeJS.Timeout;

  /** `false` without `node:ffi`, before glibc 2.29, and in a worker thread, which receives no signals. */
  static isSupported(): boolean {
    try {
      isSupported ??= isMainThread && Boolean(getNative());
    } catch {
      isSupported = false;
    }
    return isSupported;
  }

  constructor(file: string, args: readonly string[], { cwd, env, stdio }: NativeChildOptions) {
    using childFds = new DisposableStack();
    // If the listener came after the spawn, it could miss the signal.
    if (!process.listeners("SIGCHLD").includes(reapChildren)) process.on("SIGCHLD", reapChildren);
    try {
      const fds = stdio.map((source, index) => {
        const fd = source === "pipe" ? childFds.adopt(this.#openSocket(), closeSync) : source;
        // Programs expect blocking standard streams.
        if (index <= 2) getNative().fcntl(fd, F_SETFL, 0);
        // The child's `dup2` calls would overwrite a source descriptor below `stdio.length`.
        return fd >= stdio.length ? fd : childFds.adopt(duplicateFd(fd, stdio.length), closeSync);
      });
      const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
      this.pid = spawnProcess(file, [file, ...args], variables, cwd, fds);
    } catch (error) {
      for (const socket of this.sockets) socket.destroy();
      throw error;
    }
    this.#keepAliveTimer = setInterval(reapChildren, 2 ** 30);
    runningChildren.add(this);
  }

  ref(): void {
    this.#keepAliveTimer.ref();
  }

  unref(): void {
    this.#keepAliveTimer.unref();
  }

  /** Resolves `exited` if the child has exited. */
  tryReap(): void {
    const statusBuffer = new Int32Array(1);
    const result = getNative().waitpid(this.pid, statusBuffer, WNOHANG);
    if (result === 0) return;
    const [status = 0] = statusBuffer;
    const signalNumber = status & 0x7f;
    // After ECHILD, other code has reaped the child, and its status is unknown.
    const exitCode = result < 0 ? 1 : signalNumber ? 128 + signalNumber : status >> 8;
    runningChildren.delete(this);
    clearInterval(this.#keepAliveTimer);
    this.#exit.resolve(exitCode);
  }

  /** Returns the child's end. */
  #openSocket(): number {
    const fds = new Int32Array(2);
    if (getNative().socketpair(AF_UNIX, SOCK_STREAM | O_CLOEXEC, 0, fds) < 0) throw createErrnoError("socketpair");
    const [fd = -1, childFd = -1] = fds;
    this.sockets.push(new Socket({ fd }));
    return childFd;
  }
}

function reapChildren(): void {
  for (const child of runningChildren) child.tryReap();
}

function duplicateFd(fd: number, minimumFd: number): number {
  const duplicate = getNative().fcntl(fd, F_DUPFD_CLOEXEC, minimumFd);
  if (duplicate < 0) throw createErrnoError("fcntl");
  return duplicate;
}

/** The child has default signal dispositions, an empty signal mask, and `fds` as its descriptors from 0 on. */
function spawnProcess(file: string, argv: string[], variables: string[], cwd: string, fds: number[]): number {
  if ([cwd, ...argv, ...variables].some((text) => text.includes("\0")))
    throw new Error(`An argument, a variable or the working directory of ${file} contains a NUL character.`);
  const native = getNative();
  const assertSuccess = (errno: number): void => {
    if (errno !== 0) throw createErrnoError(`Starting ${file}`, errno);
  };
  // The `init` functions of both structures only fill them with zeros.
  const [attributes, actions, pid] = [Buffer.alloc(STRUCT_BYTES), Buffer.alloc(STRUCT_BYTES), new Int32Array(1)];
  try {
    assertSuccess(native.posix_spawnattr_setflags(attributes, SPAWN_FLAGS));
    assertSuccess(native.posix_spawnattr_setsigdefault(attributes, Buffer.alloc(STRUCT_BYTES, 0xff)));
    assertSuccess(native.posix_spawn_file_actions_addchdir_np(actions, cwd));
    for (const [childFd, fd] of fds.entries())
      assertSuccess(native.posix_spawn_file_actions_adddup2(actions, fd, childFd));
    assertSuccess(native.posix_spawn(pid, file, actions, attributes, encodeStrings(argv), encodeStrings(variables)));
  } finally {
    native.posix_spawn_file_actions_destroy(actions);
  }
  return pid[0] ?? 0;
}

/** Returns a NULL-terminated `char *[]`. The strings follow it in the same buffer, which keeps them alive. */
function encodeStrings(strings: readonly string[]): Buffer {
  let offset = 8 * (strings.length + 1);
  const buffer = Buffer.from(new ArrayBuffer(strings.reduce((sum, text) => sum + Buffer.byteLength(text) + 1, offset)));
  const address = getAddress(buffer);
  for (const [index, text] of strings.entries()) {
    buffer.writeBigUInt64LE(address + BigInt(offset), 8 * index);
    offset += buffer.write(text, offset) + 1;
  }
  return buffer;
}
