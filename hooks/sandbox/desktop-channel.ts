import { randomUUID } from "node:crypto";
import { closeSync, constants, fchmodSync, mkdirSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import { defineNativeFunctions } from "../../system/ffi.ts";
import type { AccessRule } from "./access.ts";

export interface DesktopChannelSpec {
  /** A host directory that no sandbox can modify. It holds the channel's files until they are mounted. */
  directory: string;
  /** Whether to mount the file that `sendReply` appends to. */
  hasReplies: boolean;
  /** The script that sends a request, and the names of the installed programs that it replaces. */
  script: string;
  programNames: readonly string[];
}

const getLibc = defineNativeFunctions({ mkfifo: { arguments: ["string", "u32"], return: "i32" } });

const MAX_BYTES = 64 * 1024;
const readBuffer = Buffer.allocUnsafe(MAX_BYTES);

/** A FIFO that one sandbox has in place of /dev/tty. Does not keep Node's event loop alive. */
export class DesktopChannel implements Disposable {
  /** The rules that the sandbox needs in addition to its spec's. */
  readonly access: (AccessRule & { source: string })[] = [];
  onData: ((chunk: Buffer) => void) | undefined;
  readonly #resources = new DisposableStack();
  readonly #fifoFd: number;
  readonly #repliesFd: number | undefined;
  #byteCount = 0;

  /** Returns `undefined` if the files cannot be created, as on a full disk. The hook must still run. */
  static tryOpen(spec: DesktopChannelSpec): DesktopChannel | undefined {
    try {
      return new DesktopChannel(spec);
    } catch {
      return undefined;
    }
  }

  private constructor({ directory, hasReplies }: DesktopChannelSpec) {
    using resources = new DisposableStack();
    resources.defer(() => this.#unlinkFiles());
    const source = `${directory}/${randomUUID()}`;
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    if (getLibc().mkfifo(source, 0o600) !== 0) throw new Error(`mkfifo failed for ${source}.`);
    this.access.push({ kind: "support", path: "/dev/tty", source });
    if (hasReplies) {
      this.#repliesFd = resources.adopt(openSync(`${source}.replies`, "ax", 0o600), closeSync);
      this.access.push({ kind: "support", path: "/run/hookcell/desktop-replies", source: `${source}.replies` });
    }
    // This descriptor is a writer too, so there is no EOF between two writers in the sandbox.
    this.#fifoFd = openSync(source, constants.O_RDWR | constants.O_NONBLOCK);
    const options: SocketConstructorOpts & { onread: OnReadOpts } = {
      fd: this.#fifoFd,
      writable: false,
      onread: { buffer: readBuffer, callback: (size) => this.#receiveChunk(size) },
    };
    resources.adopt(new Socket(options).on("error", () => {}).unref(), (socket) => socket.destroy());
    this.#resources.use(resources.move());
  }

  /** Whether data was discarded because the sandbox wrote more than the limit. */
  get isTruncated(): boolean {
    return this.#byteCount > MAX_BYTES;
  }

  /**
   * Call once the sandbox has started. A prompt on /dev/tty then fails, as without a terminal, and does not block.
   * `keepFiles` is for a back end that opens the files instead of mounting them.
   */
  seal({ keepFiles = false } = {}): void {
    if (this.#resources.disposed) return;
    fchmodSync(this.#fifoFd, 0o200);
    if (!keepFiles) this.#unlinkFiles();
  }

  /** Passes all buffered data to `onData`. */
  drain(): void {
    try {
      while (!this.#resources.disposed && !this.isTruncated) this.#receiveChunk(readSync(this.#fifoFd, readBuffer));
    } catch {
      // EAGAIN: the FIFO is empty.
    }
  }

  /** Whether the sandbox has ever written to the channel. */
  hasReceivedData(): boolean {
    this.drain();
    return this.#byteCount > 0;
  }

  sendReply(line: string): void {
    if (this.#repliesFd !== undefined && !this.#resources.disposed) writeSync(this.#repliesFd, line);
  }

  [Symbol.dispose](): void {
    this.drain();
    this.#resources.dispose();
  }

  #receiveChunk(size: number): true {
    const acceptedSize = Math.min(size, MAX_BYTES - this.#byteCount);
    this.#byteCount += size;
    if (acceptedSize > 0) this.onData?.(Buffer.from(readBuffer.subarray(0, acceptedSize)));
    return true;
  }

  #unlinkFiles(): void {
    for (const { source } of this.access) rmSync(source, { force: true });
  }
}
