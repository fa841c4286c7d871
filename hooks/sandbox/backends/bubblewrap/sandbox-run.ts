import type { SuspendedProcess, TerminateOptions } from "../../backend.ts";
import { waitUntilIdle } from "../../idle-wait.ts";
import { listRemainingCommands } from "../../remaining-commands.ts";
import { Watchdog } from "../../resources/watchdog.ts";
import type { CommandStatus } from "../../seccomp/installer.ts";
import { diagnoseStartFailure } from "./limitations.ts";
import { BubblewrapMeter } from "./meter.ts";
import { PidNamespace } from "./pid-namespace.ts";
import type { Sandbox } from "./sandbox.ts";

/** The connections to one process that a sandbox starts for its command. */
export interface RunChannels extends Pick<SuspendedProcess, "stdin" | "stdout" | "stderr" | "resume"> {
  /** Resolves to the host pid of the sandbox's PID 1, once the process has reached the start barrier. */
  barrierReached: Promise<number>;
  /** The supervisor's report, if there is a supervisor. */
  commandStatus: Promise<CommandStatus> | undefined;
  /** The exit code that an interpreter writes to the start barrier, once it has no work left except to shut down. */
  earlyExitCode?: Promise<number>;
  closeBarrier(): void;
}

/** Monitors and terminates one run of `sandbox`. */
export function createRun(sandbox: Sandbox, channels: RunChannels): SuspendedProcess {
  const { spec, child, supervision, mountGuard, desktopChannel } = sandbox;
  const isFirstRun = sandbox.server === undefined;
  let hasFinished = false;
  /** `undefined` unless the supervisor has reported the end of the command. */
  let hasDescendants: boolean | undefined;
  /** Whether the command's first processes were the only ones at its end, and have been killed. */
  let isKilled = false;
  let namespace: PidNamespace | undefined;
  let meter: BubblewrapMeter | undefined;
  let watchdog: Watchdog | undefined;
  let termination: Promise<void> | undefined;
  let exceededLimit: string | undefined;

  async function waitUntilReady(): Promise<boolean> {
    const initPid = await channels.barrierReached;
    if (termination) return false;
    namespace = new PidNamespace(initPid, child.pid);
    if (sandbox.fileSystems)
      meter = new BubblewrapMeter(initPid, spec, sandbox.fileSystems, () => child.signalGroup("SIGKILL"));
    return isFirstRun || sandbox.pidRange.hasRoomAfter(namespace.lastInitialPid);
  }

  /** Lists the processes that the command left, and suspends each at its next observed call. */
  async function inspectDescendants(): Promise<void> {
    watchdog?.checkTasks();
    if (desktopChannel && hasFinished) await waitUntilIdle(() => namespace?.listNewProcessDirectories() ?? []);
    supervision?.pause();
    const observation = supervision?.observer?.observation;
    if (observation && hasFinished && namespace)
      observation.killedCommands = await listRemainingCommands(() => namespace?.listNewProcessDirectories() ?? []);
  }

  async function terminateRun({ keepDescendants = false, keepSandbox = false }: TerminateOptions): Promise<void> {
    // The kernel takes milliseconds to free a killed interpreter's memory, which the verdict does not wait for.
    const isStopped = hasDescendants === false || (isKilled && namespace?.listNewProcessDirectories().length === 0);
    if (!isStopped) await inspectDescendants();
    const server = keepSandbox && (isKilled || hasDescendants !== undefined) ? sandbox.server : undefined;
    const cleanup = hasDescendants === false ? undefined : server?.cleanUp(channels.commandStatus);
    const idleSandbox = isStopped || (await cleanup) ? server : undefined;
    channels.closeBarrier();
    if (!idleSandbox) sandbox.disconnect(keepDescendants);
    if (!keepDescendants) {
      watchdog?.stop();
      if (idleSandbox) namespace?.close();
      else await namespace?.waitUntilStopped(hasFinished);
      mountGuard.stop();
    }
    const report = supervision?.finishRun();
    if (idleSandbox) idleSandbox.lastReport = report;
    exceededLimit = await watchdog?.findExcess(report?.observation);
    Object.assign(run, { supervisionReport: report, idleSandbox });
    const releaseResources = (): void => {
      watchdog?.stop();
      meter?.close();
      if (!idleSandbox) sandbox.releaseResources();
    };
    if (keepDescendants) namespace?.waitUntilEmpty().then(releaseResources);
    else releaseResources();
  }

  function killInitialProcesses(): boolean {
    if (sandbox.server && !termination) isKilled ||= namespace?.killInitialProcesses() === true;
    return isKilled;
  }

  const status = new Promise<number>((resolve, reject) => {
    child.handle.status.then(resolve, reject);
    channels.earlyExitCode?.then((exitCode) => killInitialProcesses() && resolve(exitCode));
    channels.commandStatus?.then((commandStatus) => {
      hasDescendants = commandStatus.hasDescendants;
      if (hasDescendants) killInitialProcesses();
      resolve(commandStatus.exitCode);
    });
  }).finally(() => {
    hasFinished = true;
  });
  const run: SuspendedProcess = {
    ...child.handle,
    stdin: channels.stdin,
    stdout: channels.stdout,
    stderr: channels.stderr,
    ready: Promise.race([waitUntilReady(), status.then(() => false)]),
    status,
    isBrokered: supervision?.isBrokered,
    resume() {
      mountGuard.start();
      supervision?.observer?.startRecording();
      meter?.start();
      if (meter && spec.limits) watchdog = new Watchdog(meter, spec.limits, spec.storage ?? []);
      channels.resume();
    },
    findExposedPath: () => mountGuard.findExposedPath(),
    getExceededLimit: () => exceededLimit,
    refusedHosts: sandbox.proxy?.refusedHosts,
    desktopChannel,
    terminate: (options = {}) => (termination ??= terminateRun(options)),
    diagnoseStartFailure: (stderr) =>
      supervision?.diagnoseStartFailure(stderr)
        ? { isRetryable: true }
        : diagnoseStartFailure(stderr, sandbox.limitations),
  };
  return run;
}
