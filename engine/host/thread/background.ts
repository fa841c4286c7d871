import type { Background, ModelQuestion } from "../../../extensions/api/index.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import type { Host } from "../state/host.ts";
import { openUnlistedThread } from "./open.ts";
import { askModel } from "./subagents.ts";

const DEFAULT_GRACE_MS = 30_000;

/** The `background` capability of one extension. */
export function createBackgroundCapability(host: Host, extension: string): Background {
  return {
    start: (task) =>
      host.backgroundTasks.start(extension, async (signal) => {
        try {
          await task({ signal, askModel: (question) => askWithoutThread(host, question, signal) });
        } catch (error) {
          const message = `A background task failed: ${getErrorMessage(error)}`;
          if (!signal.aborted) host.publish({ type: "warning", source: extension, message });
        }
      }),
  };
}

/** Waits for `threadsClosed`, since a closing thread may start tasks, and then for the tasks. Cancels them at `graceMs`. */
export async function drainBackgroundTasks(
  host: Host,
  threadsClosed: Promise<void>,
  graceMs = DEFAULT_GRACE_MS,
): Promise<void> {
  const { backgroundTasks } = host;
  const timer = setTimeout(() => backgroundTasks.cancelAll(), graceMs);
  if (graceMs === 0) backgroundTasks.cancelAll();
  try {
    await threadsClosed;
    for (const source of graceMs > 0 ? backgroundTasks.extensions : [])
      host.publish({
        type: "notice",
        source,
        message: `Waiting up to ${graceMs / 1000} s for a background task of ${source}.`,
      });
    await backgroundTasks.waitUntilFinished();
  } finally {
    clearTimeout(timer);
  }
}

/** The internal thread gets a parent of its own, so that it outlives every main thread and charges no goal. */
async function askWithoutThread(host: Host, question: ModelQuestion, taskSignal: AbortSignal): Promise<string> {
  const signal = AbortSignal.any([taskSignal, question.signal ?? []].flat());
  signal.throwIfAborted();
  const parent = await openUnlistedThread(host);
  try {
    return await askModel(parent, { ...question, signal });
  } finally {
    await parent.dependencies.hooks.close();
  }
}
