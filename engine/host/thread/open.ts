import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { ISOLATED, type ThreadInfo, TOOL_POLICY } from "../../../extensions/api/index.ts";
import { type Hooks, openHooks } from "../../../hooks/runtime/index.ts";
import { HookcellError } from "../../../system/errors.ts";
import { resolveRealPath } from "../../../system/paths.ts";
import type { ForkOptions, ThreadOptions } from "../state/api.ts";
import type { HostEvent } from "../state/events.ts";
import type { Host } from "../state/host.ts";
import type { ThreadRecord } from "../state/store.ts";
import { createStores } from "../state/stores.ts";
import { ThreadState } from "../state/thread-state.ts";
import { markUnavailable, reportUnavailableTools, validateDynamicTools } from "../tools/dynamic.ts";
import { announceThread } from "./announce.ts";
import { recoverFromCrash } from "./recover.ts";
import { Schedule } from "./schedule.ts";
import { runSubagent } from "./subagents.ts";

const DEFAULT_RECORD = { mode: "default", toolPolicy: {}, isolated: false, dynamicTools: [] } as const;

export async function startThread(host: Host, options: ThreadOptions): Promise<ThreadState> {
  const thread = await openThread(host, options, { ...DEFAULT_RECORD, cwd: options.cwd ?? host.cwd }, (opened) =>
    opened.save(),
  );
  return announceThread(thread, "start");
}

export async function resumeThread(host: Host, id: string, options: ThreadOptions): Promise<ThreadState> {
  const { info, ...stored } = getRecord(host, id);
  if (info.kind !== "main" || info.ephemeral) {
    const threadKind = info.ephemeral ? "ephemeral" : "a subagent's";
    throw new HookcellError(
      "thread-not-resumable",
      `Thread ${id} is ${threadKind}, so it cannot be resumed.`,
      "Fork it.",
    );
  }
  // The log is read after locking, since the previous lock holder could otherwise still append to it or delete it.
  const thread = await openThread(
    host,
    { ...options, ephemeral: false },
    { ...stored, id, cwd: info.cwd },
    (opened) => {
      getRecord(host, id);
      const events = host.store.readEvents(id);
      replayEvents(opened, events);
      recoverFromCrash(opened, events);
      opened.save();
    },
  );
  return announceThread(thread, "resume");
}

export async function forkThread(host: Host, id: string, options: ForkOptions): Promise<ThreadState> {
  const { record, events } = readThread(host, id);
  const { throughTurn } = options;
  const lastTurnEndIndex = events.findLastIndex(
    (event) => event.type === "turn.ended" && (throughTurn === undefined || event.turnId === throughTurn),
  );
  if (lastTurnEndIndex < 0 && throughTurn !== undefined) {
    throw new HookcellError("turn-unknown", `Thread ${id} has no finished turn ${throughTurn}.`, "Check its id.");
  }
  const { info, ...stored } = record;
  const ephemeral = options.ephemeral ?? info.ephemeral;
  const thread = await openThread(
    host,
    { ...options, ephemeral },
    { ...stored, cwd: options.cwd ?? info.cwd },
    (opened) => {
      const copied = events
        .slice(0, lastTurnEndIndex + 1)
        // These events describe the source thread, not the fork.
        .filter(({ type }) => type !== "extension" && type !== "subagent.started" && type !== "subagent.ended")
        .map((event) => ({ ...event, threadId: opened.info.id }));
      if (ephemeral) for (const event of copied) opened.inMemoryLog.push(event);
      else host.store.save(opened.record, host.clock.now(), copied);
      replayEvents(opened, copied);
    },
  );
  return announceThread(thread, "fork", id);
}

/** Opens an ephemeral thread that no extension or front end knows of, even while the session closes. Close its hooks. */
export function openUnlistedThread(host: Host): Promise<ThreadState> {
  return loadThread(host, { ephemeral: true }, { ...DEFAULT_RECORD, cwd: host.cwd }, () => {});
}

export function readThread(host: Host, id: string): { record: ThreadRecord; events: HostEvent[] } {
  const record = getRecord(host, id);
  const events = record.info.ephemeral ? (host.threads.get(id)?.inMemoryLog ?? []) : host.store.readEvents(id);
  return { record, events: markUnavailable(events, record.dynamicTools) };
}

/** Resolves `directory` against `host.cwd`, and opens the hooks for a thread there. */
export function openThreadHooks(host: Host, directory: string): { cwd: string; hooks: Hooks } {
  const cwd = resolveRealPath(resolve(host.cwd, directory));
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new HookcellError(
      "no-folder",
      `The thread's working directory ${cwd} does not exist.`,
      "Create it, or pass another cwd.",
    );
  }
  return { cwd, hooks: openHooks({ ...host.options.hooks, cwd, env: host.env }) };
}

type Origin = Omit<ThreadRecord, "info"> & { id?: string; cwd: string };

function openThread(...args: Parameters<typeof loadThread>): Promise<ThreadState> {
  args[0].requireOpen();
  return loadThread(...args);
}

async function loadThread(
  host: Host,
  options: ThreadOptions,
  origin: Origin,
  load: (thread: ThreadState) => void,
): Promise<ThreadState> {
  validateDynamicTools(options.dynamicTools ?? []);
  const { cwd, hooks } = openThreadHooks(host, origin.cwd);
  let thread: ThreadState | undefined;
  try {
    const { seeds = [], onDynamicCall, exactNumbers } = options;
    thread = new ThreadState(host, createRecord(options, { ...origin, cwd }, hooks), {
      hooks,
      seeds,
      onDynamicCall,
      exactNumbers,
      createScheduler: (opened) => new Schedule(opened),
      runSubagent,
    });
    load(thread);
    return thread;
  } catch (error) {
    thread?.unlock();
    await hooks.close();
    throw error;
  }
}

function createRecord(options: ThreadOptions, origin: Origin, hooks: Hooks): ThreadRecord {
  const { id = randomUUID(), cwd } = origin;
  const { ephemeral = false, seeds = [] } = options;
  const info: ThreadInfo = {
    id,
    rootId: id,
    parentId: null,
    kind: "main",
    ephemeral,
    cwd,
    project: hooks.project.root,
  };
  const layer = new Map().set(TOOL_POLICY, origin.toolPolicy).set(ISOLATED, origin.isolated);
  for (const { key, value } of seeds) layer.set(key, value);
  const seeded = createStores({ thread: layer });
  return {
    info,
    mode: options.mode ?? origin.mode,
    toolPolicy: structuredClone(seeded.get(TOOL_POLICY)),
    isolated: seeded.get(ISOLATED),
    dynamicTools: structuredClone(options.dynamicTools ?? origin.dynamicTools),
  };
}

export function getRecord(host: Host, id: string): ThreadRecord {
  const record = host.threads.get(id)?.record ?? host.store.readRecord(id);
  if (record) return record;
  throw new HookcellError("thread-unknown", `There is no thread ${id}.`, "Check its id.");
}

function replayEvents(thread: ThreadState, events: readonly HostEvent[]): void {
  const tools = thread.dependencies.onDynamicCall ? thread.record.dynamicTools : [];
  for (const event of markUnavailable(events, tools)) thread.apply(event);
  reportUnavailableTools(thread);
}
