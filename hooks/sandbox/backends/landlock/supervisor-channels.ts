import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { watchFd } from "../../../../system/fd-watcher.ts";
import { createSocketPair, receiveFds } from "../../../../system/unix-sockets.ts";
import type { Notification } from "../../seccomp/notification.ts";
import { KEEP_DESCENDANTS } from "./config.ts";

/** The connections to `templates/landlock/main.pl`, which describes their messages. */
export class SupervisorChannels implements Disposable {
  /** The supervisor's descriptors 4 to 6. The caller must close them. */
  readonly childFds: number[] = [];
  /** The command's exit code, reported while its descendants still exist. Stays pending if the supervisor is killed. */
  readonly status: Promise<number>;
  /** Resolves once `readReport` has all that the supervisor wrote. */
  readonly closed: Promise<unknown>;
  readonly #resources: DisposableStack;
  readonly #input: Socket;
  readonly #output: Socket;
  #reportText = "";

  /** `onListener` takes ownership of the seccomp listener, which the supervisor sends only for an observed run. */
  constructor(config: Buffer, onListener: (listenerFd: number) => void) {
    using resources = new DisposableStack();
    using childResources = new DisposableStack();
    const openChannel = (): number => {
      const [fd, childFd] = createSocketPair();
      this.childFds.push(childResources.adopt(childFd, closeSync));
      return fd;
    };
    const openSocket = (): Socket =>
      resources.adopt(new Socket({ fd: openChannel() }).on("error", () => {}).unref(), (socket) => socket.destroy());
    this.#input = openSocket();
    this.#output = openSocket().setEncoding("utf8");
    const handoffFd = resources.adopt(openChannel(), closeSync);
    const stopWatching = watchFd(handoffFd, () => {
      stopWatching();
      for (const fd of receiveFds(handoffFd) ?? []) onListener(fd);
    });
    resources.defer(stopWatching);
    childResources.move();
    this.#resources = resources.move();

    this.status = new Promise((resolve) => this.#input.once("data", (data: Buffer) => resolve(data[0] ?? 1)));
    this.closed = new Promise((resolve) => this.#output.once("close", resolve));
    this.#output.on("data", (text: string) => {
      this.#reportText += text;
    });
    this.#input.write(config);
  }

  /** Passes on `call`, which an observer has received. The supervisor responds to it. */
  forward(call: Notification): void {
    this.#input.write(Buffer.from(call.words.buffer.slice(0)));
  }

  /** Makes the supervisor exit: with `keepDescendants` after the last descendant, and otherwise after killing them. */
  requestExit(keepDescendants: boolean): void {
    this.#input.end(keepDescendants ? KEEP_DESCENDANTS : "");
    if (!keepDescendants) this.#output.ref();
  }

  /** Returns the refused paths, each of which ends in a NUL, and the error message that may follow them. */
  readReport(): { refusedPaths: string[]; failure: string | undefined } {
    const refusedPaths = this.#reportText.split("\0");
    return { refusedPaths, failure: refusedPaths.pop()?.trim() || undefined };
  }

  [Symbol.dispose](): void {
    this.#resources.dispose();
  }
}
