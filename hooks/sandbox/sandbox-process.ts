import { closeSync } from "node:fs";
import type { SpawnOptions, SuspendedProcess, TerminateOptions } from "./backend.ts";
import { OutputCapture } from "./capture.ts";
import { writeAndClose } from "./pipes.ts";
import { spawnSuspended } from "./spawn.ts";
import type { RunOptions, SandboxSpec } from "./spec.ts";

/** A suspended process in a sandbox, which serves exactly one run. */
export class SandboxProcess {
  readonly process: SuspendedProcess;
  readonly output: OutputCapture;
  /** Whether `process.ready` has resolved to `true`. */
  isReady = false;
  /** Called once, when `close` has terminated the process. */
  onClose: (() => void) | undefined;
  #closeStdin: () => void;

  static async prepare(spec: SandboxSpec, options?: SpawnOptions): Promise<SandboxProcess> {
    return new SandboxProcess(await spawnSuspended(spec, options));
  }

  constructor(suspended: SuspendedProcess) {
    this.process = suspended;
    this.output = new OutputCapture(suspended.stdout, suspended.stderr);
    this.#closeStdin = () => closeSync(suspended.stdin);
    suspended.ready
      .then((ready) => {
        this.isReady = ready;
      })
      .catch(() => {}); // `runInSandbox` also awaits `ready`, and reports the error.
  }

  /** Resumes the command. Resolves to its exit code, or to `undefined` as soon as its output exceeds `outputBytes`. */
  run({ stdin = "", outputBytes, onStdout, onDesktopChannel }: RunOptions): Promise<number | undefined> {
    return new Promise((resolve) => {
      this.output.limitBytes = outputBytes;
      this.output.onStdout = onStdout;
      this.output.onOverflow = () => resolve(undefined);
      if (this.process.desktopChannel) onDesktopChannel?.(this.process.desktopChannel);
      this.#closeStdin = writeAndClose(this.process.stdin, typeof stdin === "string" ? Buffer.from(stdin) : stdin);
      this.process.resume();
      this.process.status.then(resolve);
    });
  }

  /** Terminates `process`, and returns the captured output. */
  async close(options?: TerminateOptions): Promise<{ stdout: string; stderr: string }> {
    await this.process.terminate(options);
    this.onClose?.();
    this.onClose = undefined;
    this.#closeStdin();
    this.#closeStdin = () => {};
    return this.output.finish();
  }
}
