import { readSync } from "node:fs";
import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";

const readBuffer = Buffer.allocUnsafe(64 * 1024);

/** Buffers a process's stdout and stderr, up to `limitBytes` in total. Does not keep Node's event loop alive. */
export class OutputCapture {
  /** The default applies until the process resumes. Only a startup error message is expected before then. */
  limitBytes = 64 * 1024;
  onOverflow: () => void = () => {};
  onStdout: ((chunk: Buffer) => void) | undefined;
  #byteCount = 0;
  #result: { stdout: string; stderr: string } | undefined;
  readonly #streams: { fd: number; socket: Socket; chunks: Buffer[] }[];

  constructor(stdout: number, stderr: number) {
    this.#streams = [stdout, stderr].map((fd) => {
      const chunks: Buffer[] = [];
      const options: SocketConstructorOpts & { onread: OnReadOpts } = {
        fd,
        writable: false,
        onread: { buffer: readBuffer, callback: (size) => this.#appendChunk(chunks, size) },
      };
      return { fd, chunks, socket: new Socket(options).on("error", () => {}).unref() };
    });
  }

  get hasOverflowed(): boolean {
    return this.#byteCount > this.limitBytes;
  }

  /** Drains and closes the pipes without waiting for EOF, because a descendant may still hold a write end. */
  finish(): { stdout: string; stderr: string } {
    if (this.#result) return this.#result;
    const [stdout = "", stderr = ""] = this.#streams.map(({ fd, socket, chunks }) => {
      try {
        for (let hasMore = !socket.destroyed; hasMore;) {
          const size = readSync(fd, readBuffer);
          hasMore = this.#appendChunk(chunks, size) && size === readBuffer.length;
        }
      } catch {
        // EAGAIN: the pipe is empty.
      }
      socket.destroy();
      return Buffer.concat(chunks.splice(0)).toString();
    });
    this.#result = { stdout, stderr };
    return this.#result;
  }

  #appendChunk(chunks: Buffer[], size: number): boolean {
    const remainingBytes = Math.max(0, this.limitBytes - this.#byteCount);
    const chunk = Buffer.from(readBuffer.subarray(0, Math.min(size, remainingBytes)));
    chunks.push(chunk);
    if (chunks === this.#streams[0]?.chunks) this.onStdout?.(chunk);
    this.#byteCount += size;
    if (this.hasOverflowed) this.onOverflow();
    return !this.hasOverflowed;
  }
}
