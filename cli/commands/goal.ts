import { createSession, type Session } from "../../engine/host/index.ts";
import { ACTIONS, runGoalAction } from "../../extensions/goal/command.ts";
import { goal } from "../../extensions/goal/index.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeControlCharacters } from "../../system/escape.ts";
import { defineCommand } from "../command.ts";
import { loadExtensionSettings } from "../extensions.ts";
import { GOAL_LIMIT_OPTIONS, parseGoalChanges } from "../goal/flags.ts";
import { describeRequest } from "../run/describe.ts";
import { isInteractive, printError, printJson, printLine, promptForConfirmation } from "../terminal.ts";

export default defineCommand({
  usage: "goal show|pause|resume|edit [OBJECTIVE]|clear",
  description:
    "Shows or changes a thread's goal. A run that has the thread open applies the change immediately; otherwise continue with: hookcell run --resume ID",
  maxArgs: 2,
  options: {
    thread: { value: "ID", help: "Default: this project's latest thread" },
    ...GOAL_LIMIT_OPTIONS,
    json: { help: "Print the goal as JSON" },
  },
  async run({ flags, args: [actionName = "show", objective] }) {
    const action = ACTIONS.find((candidate) => candidate === actionName);
    if (!action) {
      const hint = `Use ${ACTIONS.join(", ")}; or start a goal with: hookcell run --goal TEXT`;
      throw new HookcellError("usage", `Unknown goal action "${actionName}".`, hint);
    }
    const session = createSession({
      extensions: [goal],
      settings: loadExtensionSettings,
      approve:
        isInteractive() && !flags.json
          ? (request) => promptForConfirmation(`${describeRequest(request)}\nAllow it?`)
          : undefined,
      onEvent(event) {
        if (event.type === "warning" && event.source === "hook") printError(event.message);
      },
    });
    try {
      const api = session.api(goal);
      const threadId = resolveThreadId(session, flags.thread);
      const output = await runGoalAction(api, threadId, action, parseGoalChanges({ ...flags, goal: objective }));
      if (flags.json) printJson(api.get(threadId));
      else printLine(escapeControlCharacters(`Thread ${threadId}\n${output}`));
      return 0;
    } finally {
      await session.close();
    }
  },
});

function resolveThreadId(session: Session, id: string | undefined): string {
  const matchingThread = session
    .listThreads({ all: id !== undefined })
    .find((thread) => (id ?? thread.id) === thread.id);
  if (matchingThread) return matchingThread.id;
  if (id !== undefined) throw new HookcellError("thread-unknown", `There is no thread ${id}.`, "Check its id.");
  throw new HookcellError("thread-unknown", "This project has no thread.", "Start one: hookcell run --goal TEXT");
}
