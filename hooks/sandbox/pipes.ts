import { closeSync, constants, openSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { execa } from "execa";
import { createErrnoError, defineNativeFunctions, hasFfi, O_CLOEXEC } from "../../system/ffi.ts";

/** The file descriptors of a pipe. Each is non-blocking until it becomes a child's standard stream. */
export interface Pipe {
  readFd: number;
  writeFd: number;
}

const F_SETFL = 4;

const getNative = defineNativeFunctions({
  pipe2: { arguments: ["buffer", "i32"], return: "i32" },
  fcntl: { arguments: ["i32", "i32", "i32"], return: "i32" },
});

const availablePipes: Pipe[] = [];
let pendingBatch: Promise<void> | undefined;
let batchSize = 4;

/**
 * Returns OS pipes for stdin, stdout, stderr and start-up information. Node's `"pipe"` streams are sockets, on which
 * `/dev/stdin` and `>/dev/stderr` fail, and only `node:ffi` can call pipe(2). Without it, `createPipeBatch` starts
 * a shell pipeline and reopens its pipes through /proc.
 */
export async function acquirePipes(): Promise<[Pipe, Pipe, Pipe, Pipe]> {
  while (availablePipes.length < 4 && hasFfi()) availablePipes.push(createPipe());
  for (;;) {
    const [stdin, stdout, stderr, info] = availablePipes.splice(0, 4);
    if (stdin && stdout && stderr && info) return [stdin, stdout, stderr, info];
    pendingBatch ??= createPipeBatch().finally(() => {
      pendingBatch = undefined;
    });
    await pendingBatch;
  }
}

/** Writes `data` to the pipe `fd`, then closes `fd`. Returns a function that aborts the pending write. */
export function writeAndClose(fd: number, data: Uint8Array): () => void {
  let bytesWritten = data.length;
  try {
    bytesWritten = writeSync(fd, data);
  } catch {
    // EPIPE: the process closed stdin, which is not an error.
  }
  if (bytesWritten === data.length) {
    closeSync(fd);
    return () => {};
  }
  const socket = new Socket({ fd, readable: false }).on("error", () => {});
  socket.write(data.subarray(bytesWritten), () => socket.destroy());
  return () => socket.destroy();
}

/** Requires `node:ffi`. */
export function createPipe(): Pipe {
  const fds = new Int32Array(2);
  if (getNative().pipe2(fds, O_CLOEXEC | constants.O_NONBLOCK) < 0) throw createErrnoError("pipe2");
  const [readFd = -1, writeFd = -1] = fds;
  return { readFd, writeFd };
}

/** Programs expect blocking standard streams. Requires `node:ffi`. */
export function setBlocking(fd: number): void {
  getNative().fcntl(fd, F_SETFL, 0);
}

const PIPE_HOLDER_SCRIPT =
  "exec 3>&1 4<&0; hold() { exec 5<&0; read -r pid _ </proc/self/stat; echo $pid >&3; read _ <&4; }; :";

async function createPipeBatch(): Promise<void> {
  const size = batchSize;
  batchSize = Math.min(size * 4, 48);
  const shell = execa("/bin/sh", ["-c", PIPE_HOLDER_SCRIPT + " | hold".repeat(size)], {
    // `process.cwd()` may have been deleted.
    cwd: "/",
    env: {},
    extendEnv: false,
    buffer: false,
    cleanup: false,
    reject: false,
    stderr: "ignore",
  });
  try {
    const pids = await new Promise<string[]>((resolve, reject) => {
      let text = "";
      shell.stdout?.on("data", (chunk: Buffer) => {
        text += chunk;
        const lines = text.split("\n").slice(0, -1);
        if (lines.length === size) resolve(lines);
      });
      shell.then(({ shortMessage }) => reject(new Error(shortMessage)), reject);
    });
    const openPipeEnd = (pid: string, mode: number): number =>
      openSync(`/proc/${pid}/fd/5`, mode | constants.O_NONBLOCK);
    availablePipes.push(
      ...pids.map((pid) => ({
        readFd: openPipeEnd(pid, constants.O_RDONLY),
        writeFd: openPipeEnd(pid, constants.O_WRONLY),
      })),
    );
  } finally {
    shell.stdin?.destroy();
  }
}
