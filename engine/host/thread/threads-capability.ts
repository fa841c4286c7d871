import { randomUUID } from "node:crypto";
import type { ExecOptions, ExecResult, Threads } from "../../../extensions/api/index.ts";
import { describeDenials } from "../../../policies/denials.ts";
import { HookcellError } from "../../../system/errors.ts";
import { resolveRealPath } from "../../../system/paths.ts";
import { listConfigDirectories } from "../contributors/config-directories.ts";
import { notifyContributors } from "../contributors/dispatch.ts";
import { overlayServers } from "../contributors/mcp-config.ts";
import type { Host } from "../state/host.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { execInSandbox } from "../tools/workspace.ts";
import { askUser } from "../turn/approval.ts";
import { reviewPrompt } from "./review-prompt.ts";
import { askModel, runSubagent } from "./subagents.ts";

/** The `threads` capability of one extension. */
export function createThreadsCapability(host: Host, extension: string): Threads {
  function getOpenThread(id: string): ThreadState {
    const thread = host.threads.get(id);
    if (thread) return thread;
    throw new HookcellError("thread-not-open", `Thread ${id} is not open in this session.`, "Resume it first.");
  }

  return {
    get(id) {
      const thread = host.threads.get(id);
      return thread && { thread: thread.info, mode: thread.record.mode, turn: thread.turn?.info ?? null };
    },
    history: (id, { turnId } = {}) => host.threads.get(id)?.history.getSnapshot(turnId) ?? [],
    listTree: (id) => host.threads.get(id)?.tree.list() ?? [],
    answered: (id, messageId) => host.threads.get(id)?.history.answeredMessageIds.has(messageId) ?? false,
    async startIfIdle(id, request) {
      const thread = host.threads.get(id);
      if (thread) return thread.schedule.startIfIdle(extension, request);
      return { started: false, reason: "not-open", detail: "The thread is not open in this session." };
    },
    inject: (id, text) => host.threads.get(id)?.turn?.inject({ source: extension, text }) ?? false,
    limitSteps: (id, steps, reason) => host.threads.get(id)?.turn?.limitSteps(steps, reason) ?? false,
    wakeAt: (id, time) => host.threads.get(id)?.schedule.wakeAt(extension, time),
    exec: async (id, command, options = {}) => execCommand(getOpenThread(id), command, options),
    share: (id, path) => void getOpenThread(id).sharedPaths.add(resolveRealPath(path)),
    askModel: async (id, question) => askModel(getOpenThread(id), question),
    runSubagent: async (id, request) => runSubagent(getOpenThread(id), request),
    async confirm(id, reason, { signal } = {}) {
      const thread = getOpenThread(id);
      const turnId = thread.turn?.info.id ?? null;
      const request = { id: randomUUID(), threadId: id, turnId, itemId: null, tool: extension, input: null, reason };
      const cancel = AbortSignal.any([thread.lifetime.signal, signal ?? thread.turn?.signal ?? []].flat());
      return (await askUser(thread, request, cancel))?.approved ?? false;
    },
    hasPromptHooks: (id) => host.threads.get(id)?.dependencies.hooks.listensTo("UserPromptSubmit") ?? true,
    reviewPrompt: (id, prompt, { signal } = {}) => reviewPrompt(host, id, prompt, signal),
    configFolders: (id) => listConfigDirectories(getOpenThread(id)),
    mcpServers: async (id) => overlayServers(getOpenThread(id)),
    async announceSkill(id, skill) {
      const thread = getOpenThread(id);
      const { turn } = thread;
      if (!turn) return;
      thread.report({ type: "skill.invoked", turnId: turn.info.id, skill });
      await notifyContributors(thread, "skillInvocation", { ...turn.call, skill }, turn.signal);
    },
  };
}

async function execCommand(thread: ThreadState, command: string, options: ExecOptions): Promise<ExecResult> {
  const exit = await execInSandbox(thread, ["bash", "-c", command], { ...options, observe: true });
  const { stdout, stderr, denials } = exit;
  const output = { stdout, stderr, ...(denials.length > 0 && { denied: describeDenials(denials) }) };
  for (const message of exit.planted) thread.warn(message);
  if ("why" in exit)
    return { kind: exit.kind === "resource-limit" ? exit.kind : "not-started", why: exit.why, ...output };
  if (exit.kind !== "exited") return { kind: exit.kind, ...output };
  // The shell exits with 126 if the program is not executable, and with 127 if it is not found.
  if (exit.code === 126 || exit.code === 127) return { kind: "not-started", why: stderr.trim(), ...output };
  return { kind: "exited", code: exit.code, ...output };
}
