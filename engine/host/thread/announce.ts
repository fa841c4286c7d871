import { notifyContributors } from "../contributors/dispatch.ts";
import type { ThreadState } from "../state/thread-state.ts";

/** Registers `thread` with the host, and notifies front ends and extensions that it has opened. */
export async function announceThread(
  thread: ThreadState,
  how: "start" | "resume" | "fork",
  forkedFrom: string | null = null,
): Promise<ThreadState> {
  thread.pendingStartSource = how === "start" ? "startup" : how;
  thread.host.threads.set(thread.info.id, thread);
  thread.publish({ type: "thread.opened", thread: thread.info, mode: thread.record.mode, how });
  if (how === "resume") await notifyContributors(thread, "threadResume", thread.call);
  else await notifyContributors(thread, "threadStart", { ...thread.call, forkedFrom });
  thread.schedule.open(how === "resume");
  return thread;
}
