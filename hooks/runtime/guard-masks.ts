import { LiveMasks, type SerializedMasks } from "../planning/masks/live-masks.ts";
import type { GuardHandover } from "../sandbox/backends/bubblewrap/guard-successor.ts";
import { MountGuard } from "../sandbox/backends/bubblewrap/mount-guard.ts";
import { PidNamespace } from "../sandbox/backends/bubblewrap/pid-namespace.ts";
import { adoptWrittenFiles } from "../sandbox/broker/written-files.ts";

/** Keeps the masks of a `background` sandbox whose hookcell process has exited. Resolves when the sandbox has ended. */
export async function guardMasks(handover: GuardHandover): Promise<void> {
  const { initPid, groupId, startTime, mounts, source, writtenFilesFd } = handover;
  const { context, options } = source as SerializedMasks;
  if (writtenFilesFd !== undefined) adoptWrittenFiles(writtenFilesFd);
  const signalGroup = (signal: NodeJS.Signals): void => {
    try {
      process.kill(-groupId, signal);
    } catch {
      // ESRCH: the process group is empty.
    }
  };
  const guard = new MountGuard(mounts, new LiveMasks(context, options));
  guard.takeOver({ initPid, signalGroup }, startTime);
  // No timer of the guard keeps the event loop alive.
  using _keepAlive = setInterval(() => {}, 2 ** 30);
  await new PidNamespace(initPid, groupId).waitUntilEmpty();
  guard.close();
}
