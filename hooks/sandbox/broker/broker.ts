import { closeSync, readSync } from "node:fs";
import type { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { spawnDetached } from "../../../system/detached-child.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import { resolvePackagePath } from "../../../system/package.ts";
import { createPipe } from "../pipes.ts";
import { PERL } from "../seccomp/installer.ts";
import type { Notification } from "../seccomp/notification.ts";

/** The broker reports no more than this. */
const MAX_REPORT_BYTES = 4096;

/** The connection to `templates/broker/main.pl`, which performs one sandbox's writes or refuses them. */
export class Broker {
  /** The paths that were refused, as the sandbox names them. Complete after `readReport` or `close`. */
  readonly refusedPaths: string[] = [];
  readonly #input: Writable | undefined;
  readonly #reportFd: number;

  /** The caller still owns `listenerFd`. Calls `onFailure` with the cause if the broker ends before the sandbox does. */
  constructor(listenerFd: number, config: Buffer, onFailure: (cause: string) => void) {
    const { readFd, writeFd } = createPipe();
    using cleanupOnError = new DisposableStack();
    this.#reportFd = cleanupOnError.adopt(readFd, closeSync);
    using descriptors = new DisposableStack();
    descriptors.adopt(writeFd, closeSync);
    const child = spawnDetached(PERL, [resolvePackagePath("templates/broker/main.pl")], {
      stdio: ["pipe", writeFd, "pipe", listenerFd],
      cwd: "/",
      env: {},
    });
    cleanupOnError.move();
    child.unref();
    const [input, stderr] = child.sockets.map((socket) => socket.on("error", () => {}).unref());
    Promise.all([child.exited, stderr && text(stderr)]).then(
      ([code, message]) => code !== 0 && onFailure(message || `The broker exited with code ${code}.`),
      (error: unknown) => onFailure(getErrorMessage(error)),
    );
    this.#input = input;
    this.#input?.write(config);
  }

  /** Passes on `call`, which an observer has received. The broker responds to it. */
  forward(call: Notification): void {
    this.#input?.write(Buffer.from(call.words.buffer.slice(0)));
  }

  /** Adds the paths that the broker has refused since the last call to `refusedPaths`. */
  readReport(): void {
    const report = Buffer.alloc(MAX_REPORT_BYTES);
    try {
      this.refusedPaths.push(...report.toString("utf8", 0, readSync(this.#reportFd, report)).split("\0").slice(0, -1));
    } catch {
      // EAGAIN: nothing was refused.
    }
  }

  /** Call once. A broker without an observer runs until the last process of its sandbox has exited. */
  close(): void {
    this.readReport();
    closeSync(this.#reportFd);
    this.#input?.end();
  }
}
