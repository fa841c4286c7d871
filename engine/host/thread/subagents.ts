import { randomUUID } from "node:crypto";
import type { ModelQuestion, SubagentResult, ThreadInfo } from "../../../extensions/api/index.ts";
import { HookcellError } from "../../../system/errors.ts";
import type { TurnEnd } from "../state/events.ts";
import type { ThreadRecord } from "../state/store.ts";
import { type SubagentTask, type ThreadDependencies, ThreadState } from "../state/thread-state.ts";
import { announceThread } from "./announce.ts";
import { closeThread } from "./close.ts";

interface ChildTask {
  prompt: string;
  signal: AbortSignal | undefined;
  record: Partial<ThreadRecord> & Pick<ThreadRecord, "info">;
  dependencies?: Partial<ThreadDependencies>;
}

/** Runs a subagent of the main thread `parent` once a slot is free, and logs its start and end in `parent`. */
export async function runSubagent(parent: ThreadState, task: SubagentTask): Promise<SubagentResult> {
  const { prompt, kind = "subagent", itemId = null, signal: cancel = parent.turn?.signal } = task;
  validateTask(parent, task);
  const name = parent.tree.resolveName(task.name);
  const info = { ...createChildInfo(parent, kind), name };
  const signal = AbortSignal.any([parent.lifetime.signal, cancel ?? []].flat());
  const releaseHold = parent.schedule.holdUnsettled();

  async function runLogged(): Promise<SubagentResult> {
    let end: TurnEnd | undefined;
    parent.log({ type: "subagent.started", thread: info, itemId });
    try {
      end = await runChild(parent, { prompt, signal, record: { info } });
      return { threadId: info.id, name, status: end.status, reason: end.reason, reply: end.reply };
    } finally {
      const status = end?.status ?? (signal.aborted ? "interrupted" : "failed");
      parent.report({ type: "subagent.ended", thread: info, status });
    }
  }

  return parent.tree.runInSlot(info, signal, runLogged).finally(releaseHold);
}

export async function askModel(parent: ThreadState, question: ModelQuestion): Promise<string> {
  const { instructions, prompt, model, schema: answerSchema, signal = parent.turn?.signal } = question;
  const info = { ...createChildInfo(parent, "internal"), ephemeral: true };
  const { status, reason, reply } = await runChild(parent, {
    prompt,
    signal,
    record: { info, isolated: true, toolPolicy: { allow: [] }, dynamicTools: [] },
    dependencies: { instructions, answerSchema, seeds: [], ...(model && { model }) },
  });
  if (status === "completed") return reply;
  throw new HookcellError("no-answer", `The model gave no answer (${status}: ${reason}).`, "");
}

function validateTask({ info }: ThreadState, { prompt, kind = "subagent" }: SubagentTask): void {
  if (info.kind !== "main") {
    throw new HookcellError("bad-subagent", `Thread ${info.id} is a subagent, and cannot start another.`, "");
  }
  if (kind !== "subagent" && kind !== "review") {
    throw new HookcellError("bad-subagent", `Expected kind to be "subagent" or "review", got "${kind}".`, "");
  }
  if (typeof prompt !== "string" || !prompt.trim()) {
    throw new HookcellError("bad-subagent", "The subagent's prompt is blank.", "Describe the whole task.");
  }
}

function createChildInfo(parent: ThreadState, kind: ThreadInfo["kind"]): ThreadInfo {
  const { name: _, ...inherited } = parent.info;
  return { ...inherited, id: randomUUID(), parentId: parent.info.id, kind };
}

/** Runs one turn in a child thread that inherits the hooks, seeds, tool policy and mode of `parent`. */
async function runChild(parent: ThreadState, { prompt, signal, record, dependencies }: ChildTask): Promise<TurnEnd> {
  const mode = parent.turn?.info.mode ?? parent.record.mode;
  const child = new ThreadState(
    parent.host,
    { ...parent.record, mode, ...record },
    { ...parent.dependencies, parent, ...dependencies },
  );
  parent.children.add(child);
  const interruptChild = (): void =>
    child.turn?.abort(parent.turn?.abortedBy ?? (parent.lifetime.signal.aborted ? "shutdown" : "interrupt"));
  signal?.addEventListener("abort", interruptChild);
  try {
    child.save();
    await announceThread(child, "start");
    signal?.throwIfAborted();
    return await child.schedule.run({ message: { id: randomUUID(), text: prompt } });
  } finally {
    signal?.removeEventListener("abort", interruptChild);
    await closeThread(child, 0);
  }
}
