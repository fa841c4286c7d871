import pTimeout from "p-timeout";
import { getErrorMessage } from "../../../../system/errors.ts";
import { EXIT_TIMEOUT_MS, type SuspendedProcess, type TerminateOptions } from "../../backend.ts";
import type { DesktopChannel } from "../../desktop-channel.ts";
import { waitUntilIdle } from "../../idle-wait.ts";
import type { Observer } from "../../observer/observer.ts";
import { listRemainingCommands } from "../../remaining-commands.ts";
import { Watchdog } from "../../resources/watchdog.ts";
import type { SandboxSpec } from "../../spec.ts";
import type { SuspendedChild } from "../suspended-child.ts";
import { listDescendantDirectories } from "./descendants.ts";
import { toSandboxPaths } from "./host-paths.ts";
import type { LiveMaskWriter } from "./live-masks.ts";
import { LandlockMeter } from "./meter.ts";
import type { SupervisorChannels } from "./supervisor-channels.ts";
import type { View } from "./view.ts";

export interface LandlockSandbox {
  spec: SandboxSpec;
  view: View;
  /** The supervisor. */
  child: SuspendedChild;
  channels: SupervisorChannels;
  observer: Observer | undefined;
  liveMasks: LiveMaskWriter;
  desktopChannel: DesktopChannel | undefined;
  /** Resolves to the error after which the observer or `liveMasks` stopped. */
  failure: Promise<unknown>;
  refusedHosts: ReadonlySet<string> | undefined;
  resources: AsyncDisposableStack;
}

/** Monitors and terminates the only run of `sandbox`. */
export function createRun(sandbox: LandlockSandbox): SuspendedProcess {
  const { spec, view, child, channels, observer, desktopChannel, resources } = sandbox;
  const listDirectories = (): string[] => (child.hasExited() ? [] : listDescendantDirectories(child.pid));
  let keepsDescendants = false;
  function killDescendants(): void {
    // A supervisor that keeps the descendants reads no more input.
    if (keepsDescendants && !child.hasExited()) child.signalGroup("SIGUSR1");
    else channels.requestExit(false);
  }
  const meter = new LandlockMeter(spec, view, child.pid, killDescendants);
  child.handle.exited.then(() => meter.close());
  let hasFinished = false;
  let errorMessage: string | undefined;
  let watchdog: Watchdog | undefined;
  let termination: Promise<void> | undefined;
  let exceededLimit: string | undefined;

  sandbox.failure.then((error) => {
    errorMessage = getErrorMessage(error);
    killDescendants();
  });

  async function terminateRun({ keepDescendants = false }: TerminateOptions): Promise<void> {
    watchdog?.checkTasks();
    if (desktopChannel && hasFinished) await waitUntilIdle(listDirectories);
    const killedCommands = observer && hasFinished ? await listRemainingCommands(listDirectories) : [];
    child.closeSockets();
    channels.requestExit(keepDescendants);
    keepsDescendants = keepDescendants;
    if (!keepDescendants) {
      watchdog?.stop();
      const fallback = (): void => child.signalGroup("SIGKILL");
      await pTimeout(channels.closed, { milliseconds: EXIT_TIMEOUT_MS, fallback });
    }
    const recorded = observer?.stopRecording();
    const observation = recorded && toSandboxPaths({ ...recorded, killedCommands }, view);
    const { refusedPaths, failure = errorMessage } = channels.readReport();
    run.supervisionReport = { observation, refusedPaths, failure };
    exceededLimit = await watchdog?.findExcess(observation);
    if (!keepDescendants) return resources.disposeAsync();
    run.setReferenced(false);
    child.handle.exited.then(() => {
      watchdog?.stop();
      return resources.disposeAsync();
    });
  }

  const status = Promise.race([channels.status, child.handle.status]).finally(() => {
    hasFinished = true;
  });
  const run: SuspendedProcess = {
    ...child.handle,
    ready: Promise.race([child.barrierReached.then(() => true), status.then(() => false)]),
    status,
    isBrokered: true,
    desktopChannel,
    refusedHosts: sandbox.refusedHosts,
    resume() {
      observer?.startRecording();
      sandbox.liveMasks.start(child.pid);
      if (spec.limits) watchdog = new Watchdog(meter, spec.limits, spec.storage ?? []);
      child.handle.resume();
    },
    getExceededLimit: () => exceededLimit,
    terminate: (options = {}) => (termination ??= terminateRun(options)),
    diagnoseStartFailure: () => ({ isRetryable: false }),
  };
  return run;
}
