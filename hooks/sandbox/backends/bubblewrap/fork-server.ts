import { closeSync } from "node:fs";
import { Socket } from "node:net";
import pTimeout from "p-timeout";
import { createSocketPair } from "../../../../system/unix-sockets.ts";
import type { IdleSandbox, SuspendedProcess } from "../../backend.ts";
import { EXIT_TIMEOUT_MS } from "../../backend.ts";
import { createPipe, setBlocking } from "../../pipes.ts";
import type { CommandStatus } from "../../seccomp/installer.ts";
import type { Supervision, SupervisionReport } from "../../supervision.ts";
import type { Sandbox } from "./sandbox.ts";
import { createRun, type RunChannels } from "./sandbox-run.ts";
import { SandboxState } from "./sandbox-state.ts";

/**
 * Controls a sandbox's PID 1, which forks a process for each run: `templates/supervise.pl`, or the Python interpreter
 * that has replaced it. The server passes a run's descriptors to the child, and never reads them.
 */
export class ForkServer implements IdleSandbox {
  /** Set when a run ends. */
  lastReport: SupervisionReport | undefined;
  readonly #sandbox: Sandbox;
  readonly #supervision: Supervision;
  readonly #initPid: number;
  readonly #state: SandboxState;
  /** The result of `cleanUp`, until it has succeeded. */
  #pendingCleanup: Promise<boolean> | undefined;

  /** Construct at the first start barrier, before any code of the command has run. */
  constructor(sandbox: Sandbox, supervision: Supervision, initPid: number) {
    this.#sandbox = sandbox;
    this.#supervision = supervision;
    this.#initPid = initPid;
    this.#state = new SandboxState(initPid, sandbox.spec, supervision.installer.ipcTableFds);
  }

  /**
   * Call at the end of the run of `commandStatus`. Resolves to `true` once the server has killed and reaped every other
   * process, or to `false` if it cannot.
   */
  cleanUp(commandStatus: RunChannels["commandStatus"]): Promise<boolean> {
    const killDescendants = async (): Promise<boolean> => {
      if ((await commandStatus)?.hasDescendants) await this.#supervision.installer.requestKill();
      this.#pendingCleanup = undefined;
      return true;
    };
    const reply = Promise.race([killDescendants(), this.#sandbox.child.handle.exited.then(() => false)]);
    this.#pendingCleanup = pTimeout(reply, { milliseconds: EXIT_TIMEOUT_MS, fallback: () => false });
    return this.#pendingCleanup;
  }

  fork(): SuspendedProcess | undefined {
    if (!this.#pendingCleanup && !this.#isReusable()) return undefined;
    try {
      return createRun(this.#sandbox, this.#openChannels());
    } catch {
      return undefined; // No descriptor is free. The next run starts cold, and reports the error if it persists.
    }
  }

  close(): void {
    this.#sandbox.disconnect(false);
    this.#sandbox.releaseResources();
  }

  #isReusable(): boolean {
    const { mountGuard, desktopChannel } = this.#sandbox;
    if (mountGuard.hasAddedMasks || mountGuard.findExposedPath() || desktopChannel?.hasReceivedData()) return false;
    return this.#state.isPristine(this.lastReport);
  }

  /** Sends `fds` to the server, and closes them through `owner`. Kills a sandbox that cannot serve the run. */
  async #startRun(fds: readonly number[], owner: DisposableStack): Promise<CommandStatus> {
    using _ = owner;
    const { installer } = this.#supervision;
    const isReusable = !this.#pendingCleanup || ((await this.#pendingCleanup) && this.#isReusable());
    if (isReusable && installer.requestFork(fds)) this.#supervision.resume();
    else this.#sandbox.child.signalGroup("SIGKILL");
    return installer.readStatus();
  }

  /** Starts a run with new pipes and a new start barrier. */
  #openChannels(): RunChannels {
    using childFds = new DisposableStack();
    using parentFds = new DisposableStack();
    const adoptPair = (parentFd: number, childFd: number): [parentFd: number, childFd: number] => [
      parentFds.adopt(parentFd, closeSync),
      childFds.adopt(childFd, closeSync),
    ];
    const openPipe = (isInput: boolean): [parentFd: number, childFd: number] => {
      const { readFd, writeFd } = createPipe();
      setBlocking(isInput ? readFd : writeFd);
      return isInput ? adoptPair(writeFd, readFd) : adoptPair(readFd, writeFd);
    };
    const pairs = [openPipe(true), openPipe(false), openPipe(false), adoptPair(...createSocketPair())] as const;
    const commandStatus = this.#startRun(
      pairs.map(([, childFd]) => childFd),
      childFds.move(),
    );
    parentFds.move();
    const [[stdin], [stdout], [stderr], [barrierFd]] = pairs;
    const barrier = new Socket({ fd: barrierFd }).on("error", () => {}).unref();
    const readByte = (): Promise<number> =>
      new Promise((resolve) => barrier.once("data", ([byte]) => resolve(Number(byte))));
    const barrierReached = readByte();
    return {
      stdin,
      stdout,
      stderr,
      barrierReached: barrierReached.then(() => this.#initPid),
      commandStatus,
      earlyExitCode: barrierReached.then(readByte),
      resume: () => barrier.write("\n"),
      closeBarrier: () => barrier.destroy(),
    };
  }
}
