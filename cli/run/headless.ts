import { constants } from "node:os";
import type { HostEvent } from "../../engine/host/index.ts";
import { escapeControlCharacters } from "../../system/escape.ts";
import { isInteractive, printError, printJson, printLine, promptForConfirmation } from "../terminal.ts";
import type { Job } from "./job.ts";
import { PromptQueue } from "./prompt-queue.ts";
import { ThreadLabels } from "./thread-labels.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/**
 * Runs `job` until its thread settles. Writes assistant text (with `json`, all events) to stdout, and progress to
 * stderr.
 */
export async function runHeadless(job: Job, json: boolean): Promise<number> {
  const labels = new ThreadLabels();
  let rootId: string | undefined;
  let isOpened = false;
  let turnsCompleted = true;
  let signalExitCode: number | undefined;

  function onEvent(event: HostEvent): void {
    // Resuming first ends any turn left open by a crash. `isOpened` excludes that turn from `turnsCompleted`.
    rootId ??= event.threadId ?? undefined;
    const isRootThread = event.threadId === rootId;
    if (isRootThread && event.type === "thread.opened") {
      isOpened = true;
      if (!json && !event.thread.ephemeral) printError(`Thread ${rootId}`);
    }
    if (isRootThread && isOpened && event.type === "turn.ended" && event.status !== "completed") turnsCompleted = false;
    if (json) printJson(event, 0);
    else if (isRootThread && event.type === "item.completed" && event.item.type === "assistant")
      printLine(escapeControlCharacters(event.item.text));
    else for (const { text } of labels.describeEvent(event)) printError(text);
  }

  const canPrompt = isInteractive() && !json;
  const prompts = new PromptQueue(onEvent);
  const session = job.createSession({
    onEvent: (event) => prompts.handleEvent(event),
    approve: canPrompt
      ? (request, signal) =>
          prompts.ask(request.threadId, signal, () =>
            promptForConfirmation(`${labels.describeRequest(request)}\nAllow it?`),
          )
      : undefined,
  });
  function handleSignal(signal: keyof typeof constants.signals): void {
    signalExitCode ??= 128 + constants.signals[signal];
    if (signal === "SIGINT") void session.thread(rootId ?? "")?.interrupt();
    void session.close({ graceMs: 0 });
  }
  // Each signal is handled once, so that repeating it terminates a slow shutdown.
  for (const signal of SIGNALS) process.once(signal, () => handleSignal(signal));
  // Close the thread cleanly if the reader closes the pipe, as `head` does.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => handleSignal("SIGPIPE"));
  try {
    const thread = await job.openThread(session);
    await job.submitInput(session, thread);
    await thread.settled();
    const hasSucceeded = !signalExitCode && (await job.hasSucceeded(session, thread, turnsCompleted));
    // Gives background tasks their grace period, which a signal ends.
    await session.close();
    return signalExitCode ?? (hasSucceeded ? 0 : 1);
  } catch (error) {
    if (signalExitCode) return signalExitCode;
    throw error;
  } finally {
    // A confirmation prompt still pending after a signal would keep the process alive.
    if (canPrompt) process.stdin.unref();
    await session.close({ graceMs: 0 });
  }
}
