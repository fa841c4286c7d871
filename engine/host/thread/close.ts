import { getErrorMessage } from "../../../system/errors.ts";
import { notifyContributors } from "../contributors/dispatch.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { fireHookEvent } from "../turn/hook-events.ts";

const ASYNC_HOOKS_TIMEOUT_MS = 3000;

/** Drains `thread` and releases its resources. A later call awaits the same close, and may shorten `graceMs`. */
export async function closeThread(thread: ThreadState, graceMs = 10_000): Promise<void> {
  const interruptTurn = (): void => thread.turn?.abort("shutdown");
  const timer = setTimeout(interruptTurn, graceMs);
  if (graceMs === 0) interruptTurn();
  thread.closed ??= releaseThread(thread);
  await thread.closed.finally(() => clearTimeout(timer));
}

async function releaseThread(thread: ThreadState): Promise<void> {
  const { host, info, dependencies } = thread;
  const emitWarning = (error: unknown): void => thread.warn(getErrorMessage(error));
  await thread.schedule.drain();
  thread.lifetime.abort(new Error("The thread has closed."));
  // Operations that the abort cancels may still log events.
  await new Promise(setImmediate);
  await Promise.all([...thread.children].map((child) => closeThread(child, 0)));
  await notifyContributors(thread, "threadStop", thread.call);
  if (!dependencies.parent) {
    if (thread.needsSessionEnd) await fireHookEvent(thread, "SessionEnd", { reason: "other" }).catch(emitWarning);
    // Async hooks' context is now unused, but their side effects may matter, so they get `ASYNC_HOOKS_TIMEOUT_MS`.
    const closing = dependencies.hooks.close();
    const timer = setTimeout(
      () => dependencies.hooks.close({ cancel: true }).catch(emitWarning),
      ASYNC_HOOKS_TIMEOUT_MS,
    );
    const logError = await closing.catch(getErrorMessage);
    clearTimeout(timer);
    if (logError) emitWarning(logError);
  }
  host.threads.delete(info.id);
  dependencies.parent?.children.delete(thread);
  thread.layer.clear();
  thread.unlock();
  thread.publish({ type: "thread.closed" });
}
