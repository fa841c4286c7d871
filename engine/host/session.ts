import { findProject } from "../../hooks/runtime/index.ts";
import { notifySessionStop } from "./contributors/session-dispatch.ts";
import { identifyModel, validateModel } from "./model/resolve.ts";
import type { Session, SessionOptions, Thread } from "./state/api.ts";
import { Host } from "./state/host.ts";
import type { ThreadState } from "./state/thread-state.ts";
import { drainBackgroundTasks } from "./thread/background.ts";
import { createCapabilities } from "./thread/capabilities.ts";
import { closeThread } from "./thread/close.ts";
import { deleteThread } from "./thread/delete.ts";
import { createThreadHandle } from "./thread/handle.ts";
import { readThreadHeader } from "./thread/header.ts";
import { forkThread, openThreadHooks, readThread, resumeThread, startThread } from "./thread/open.ts";

/** Runs each extension's `setup`. File access and model loading are deferred until a thread needs them. */
export function createSession(options: SessionOptions = {}): Session {
  validateModel(options);
  const contextWindow = options.limits?.contextWindow ?? identifyModel(options.model).capabilities.contextWindow;
  const host = new Host({ ...options, limits: { ...options.limits, contextWindow } }, createCapabilities);
  /** The opens and deletions that `close` must wait for. */
  const pendingOperations = new Set<Promise<unknown>>();
  const listMainThreads = (): ThreadState[] => [...host.threads.values()].filter(({ info }) => info.kind === "main");
  let closed: Promise<void> | undefined;

  function trackOperation<T>(operation: Promise<T>): Promise<T> {
    pendingOperations.add(operation);
    return operation.finally(() => pendingOperations.delete(operation));
  }

  async function trackOpen(thread: Promise<ThreadState>): Promise<Thread> {
    return createThreadHandle(await trackOperation(thread));
  }

  async function closeThreads(graceMs: number | undefined): Promise<void> {
    host.draining = true;
    await Promise.allSettled(pendingOperations);
    await Promise.all(listMainThreads().map((thread) => closeThread(thread, graceMs)));
  }

  async function releaseResources(): Promise<void> {
    await notifySessionStop(host);
    for (const database of host.databases.values()) database.close();
    host.store.close();
    host.layer.clear();
  }

  return {
    startThread: (threadOptions = {}) => trackOpen(startThread(host, threadOptions)),
    resumeThread: (id, threadOptions = {}) => trackOpen(resumeThread(host, id, threadOptions)),
    forkThread: (id, threadOptions = {}) => trackOpen(forkThread(host, id, threadOptions)),
    thread: (id) => listMainThreads().flatMap((thread) => (thread.info.id === id ? createThreadHandle(thread) : []))[0],
    listThreads: ({ all = false } = {}) =>
      host.store.list(all ? null : findProject(host.cwd, host.directories.home).root),
    readThreadHeader: (id) => readThreadHeader(host, id),
    readThread: (id) => ({ ...readThreadHeader(host, id), events: readThread(host, id).events }),
    deleteThread: (id) => trackOperation(deleteThread(host, id)),
    async listHooks(cwd = ".") {
      const { hooks } = openThreadHooks(host, cwd);
      try {
        return hooks.list();
      } finally {
        await hooks.close();
      }
    },
    subscribe: (listener) => host.events.subscribe(listener),
    api: (extension) => host.registry.api(extension),
    configure(extension, settings) {
      host.settingsOverrides.set(extension, structuredClone(settings));
      for (const thread of listMainThreads()) thread.schedule.wake();
    },
    commands: host.registry.commands.map(({ name, usage, description }) => ({
      name,
      description,
      ...(usage && { usage }),
    })),
    async close({ graceMs } = {}) {
      // Runs on every call, so that a second `close` can shorten the `graceMs` of the first.
      await drainBackgroundTasks(host, closeThreads(graceMs), graceMs);
      closed ??= releaseResources();
      await closed;
    },
  };
}
