import type { Observation } from "../observation.ts";
import type { Notification } from "../seccomp/notification.ts";
import type { Response } from "../seccomp/supervisor.ts";
import { getSyscallNumber } from "../seccomp/syscalls.ts";
import type { SandboxSpec } from "../spec.ts";
import { enableRestart } from "./child-signal.ts";
import { readInterpreterStart } from "./interpreter-starts.ts";
import { listOperations, PATH_CALLS, readPath } from "./path-calls.ts";
import { Recorder } from "./recorder.ts";
import { SOCKET_CALLS } from "./socket-calls.ts";

const PATH_CALLS_BY_NUMBER = new Map([...PATH_CALLS].map(([name, value]) => [getSyscallNumber(name), value]));
const SOCKET_CALLS_BY_NUMBER = new Map([...SOCKET_CALLS].map(([name, value]) => [getSyscallNumber(name), value]));
const RT_SIGACTION = getSyscallNumber("rt_sigaction");
const EXECVE = getSyscallNumber("execve");

/** Records the observed calls of one sandbox, for its whole lifetime. */
export class Observer {
  /** Called before a call on `path` runs. If it returns `true`, a call that reads `path` fails with EACCES. */
  checkPath: (path: string) => boolean = () => false;
  /** Whether the installer has started the command under the filter. */
  isAttached = false;
  readonly #network: SandboxSpec["network"];
  #recorder: Recorder | undefined;

  constructor(network: SandboxSpec["network"]) {
    this.#network = network;
  }

  /** The attempts since the last `startRecording`. */
  get observation(): Observation | undefined {
    return this.#recorder?.observation;
  }

  /** Starts a new `observation`. Call at the start of each run; earlier calls, such as a preload's, are not recorded. */
  startRecording(): void {
    this.#recorder = new Recorder();
  }

  /** Returns the final `observation`. */
  stopRecording(): Observation | undefined {
    const { observation } = this;
    this.#recorder = undefined;
    return observation;
  }

  handleCall(call: Notification): Response {
    const pathArguments = PATH_CALLS_BY_NUMBER.get(call.syscallNumber);
    if (!pathArguments) {
      const handleSocketCall = SOCKET_CALLS_BY_NUMBER.get(call.syscallNumber);
      if (handleSocketCall) return handleSocketCall(call, this.#network, this.#recorder);
      if (call.syscallNumber === RT_SIGACTION) enableRestart(call);
      return "continue";
    }
    if (!this.isAttached) {
      // The first call with a path is the installer's `execve`. Refusing it fails the start, which is retried unobserved.
      this.isAttached = call.readString(call.getPointer(0)) !== undefined;
      if (!this.isAttached) return "EACCES";
    }
    const recorder = this.#recorder;
    if (!recorder) return "continue";
    let isRefused = false;
    for (const argument of pathArguments) {
      const path = readPath(call, argument);
      if (!path) continue;
      if (call.syscallNumber === EXECVE) recorder.addInterpreterStart(() => readInterpreterStart(call, path));
      const isHidden = this.checkPath(path);
      for (const operation of listOperations(call, argument)) {
        recorder.addPath(operation, path);
        isRefused ||= isHidden && operation === "read";
      }
    }
    return isRefused ? "EACCES" : "continue";
  }
}
