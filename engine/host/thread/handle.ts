import { randomUUID } from "node:crypto";
import type { Message } from "../../../extensions/api/index.ts";
import { HookcellError } from "../../../system/errors.ts";
import { callWithTimeout } from "../contributors/deadline.ts";
import { isActive } from "../contributors/dispatch.ts";
import type { Thread } from "../state/api.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { closeThread } from "./close.ts";

/** Creates the public `Thread` interface to `thread`. */
export function createThreadHandle(thread: ThreadState): Thread {
  const { info, record, schedule } = thread;
  return {
    id: info.id,
    info,
    get mode() {
      return record.mode;
    },
    get turn() {
      return thread.turn?.info ?? null;
    },
    async send(text) {
      const message = createMessage(text);
      return { messageId: message.id, turnId: await schedule.send(message) };
    },
    run: async (text) => schedule.sendAndWait(createMessage(text)),
    compact: () => schedule.run({ compact: true }),
    command: (line) => runCommand(thread, line),
    async interrupt() {
      const { turn } = thread;
      turn?.abort("interrupt");
      await turn?.finished;
    },
    setMode(mode) {
      requireOpen(thread);
      record.mode = mode;
      thread.save();
      schedule.wake();
    },
    settled: () => schedule.waitUntilSettled(),
    history: () => thread.history.getSnapshot(),
    hooks: () => thread.dependencies.hooks.list(),
    close: ({ graceMs } = {}) => closeThread(thread, graceMs),
  };
}

/** Throws if the thread is closed, since another session may then hold its lock. */
function requireOpen({ closed, info }: ThreadState): void {
  if (closed) throw new HookcellError("thread-not-open", `Thread ${info.id} is closed.`, "Resume it first.");
}

function createMessage(text: string): Message {
  if (typeof text === "string" && text.trim()) return Object.freeze({ id: randomUUID(), text });
  throw new HookcellError("empty-message", "The message is empty.", "Pass a prompt that is not blank.");
}

async function runCommand(thread: ThreadState, line: string): Promise<string | undefined> {
  requireOpen(thread);
  const [, name, args = ""] = /^\/?(\S*)\s*(.*)$/s.exec(line.trim()) ?? [];
  const { registry, limits } = thread.host;
  const command = registry.commands.find((candidate) => candidate.name === name);
  if (!command || thread.record.isolated || !isActive(thread, command)) {
    throw new HookcellError("command-unknown", `There is no command /${name}.`, "");
  }
  const call = { ...thread.call, settings: thread.getExtensionSettings(command.extension), args };
  const deadlineMs = command.deadlineMs ?? limits.deadlineMs;
  return (await callWithTimeout(command.callback, call, { deadlineMs, cancel: thread.lifetime.signal })) ?? undefined;
}
