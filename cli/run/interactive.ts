import type { Session, Thread } from "../../engine/host/index.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { escapeControlCharacters } from "../../system/escape.ts";
import { colorizeText } from "../terminal.ts";
import { createInputHandler } from "./commands.ts";
import type { Job } from "./job.ts";
import { createProgressListener } from "./progress.ts";
import { PromptQueue } from "./prompt-queue.ts";
import { Screen } from "./screen.ts";
import { ThreadLabels } from "./thread-labels.ts";

/** Runs `job` until the user exits. During a turn, messages are queued and slash commands run immediately. */
export async function runInteractive(job: Job): Promise<number> {
  const screen = new Screen();
  const inputClosed = new Promise((resolve) => screen.reader.once("close", resolve));
  const labels = new ThreadLabels();
  const prompts = new PromptQueue(createProgressListener(screen, labels));
  let session: Session | undefined;
  for (const signal of ["SIGTERM", "SIGHUP"]) process.once(signal, () => screen.reader.close());
  // Closing disables raw mode, which fails after a terminal hangup.
  screen.reader.on("error", () => {});
  try {
    session = job.createSession({
      onEvent: (event) => prompts.handleEvent(event),
      approve: (request, signal) =>
        prompts.ask(request.threadId, signal, async () => {
          screen.printLine(colorizeText("yellow", labels.describeRequest(request)));
          return /^y(es)?$/i.test((await screen.askQuestion("Allow it? [y/N] ", signal)).trim());
        }),
    });
    const thread = await job.openThread(session);
    printGreeting(screen, thread);
    attachInputHandlers(screen, session, thread);
    await job.submitInput(session, thread);
    await inputClosed;
    if (!thread.info.ephemeral) screen.printLine(colorizeText("dim", `To continue, add: --resume ${thread.id}`));
    return 0;
  } finally {
    screen.reader.close();
    await session?.close({ graceMs: 0 });
  }
}

function printGreeting(screen: Screen, thread: Thread): void {
  const messages = thread.history().filter((item) => item.type === "user" || item.type === "assistant");
  for (const { type, text } of messages.slice(-6))
    screen.printLine(type === "user" ? colorizeText("bold", `> ${text}`) : escapeControlCharacters(text));
  const mode = thread.mode === "plan" ? ", in plan mode" : "";
  screen.printLine(
    colorizeText("dim", `Working in ${thread.info.project}${mode}.\n/help lists the commands, and Ctrl-D leaves.`),
  );
}

function attachInputHandlers(screen: Screen, session: Session, thread: Thread): void {
  const handleInput = createInputHandler(session, thread, () => screen.reader.close());
  screen.listenForInput((entry) => {
    if (!entry.trim()) return;
    handleInput(entry.trim()).then(
      (answer) => typeof answer === "string" && screen.printLine(escapeControlCharacters(answer)),
      (error) => screen.printLine(colorizeText("red", getErrorMessage(error))),
    );
  });
  screen.reader.on("SIGINT", () => {
    if (thread.turn) void thread.interrupt();
    else if (!screen.dismissQuestion() && !screen.clearInput()) screen.reader.close();
  });
}
