import {
  ISOLATED,
  type Item,
  type Seed,
  type SubagentRequest,
  type SubagentResult,
  type ThreadInfo,
  TOOL_POLICY,
} from "../../../extensions/api/index.ts";
import type { Hooks } from "../../../hooks/runtime/index.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import type { SessionOptions, Settings, ThreadOptions } from "./api.ts";
import type { EventBody, HostEvent, LoggedEvent, TransientEvent } from "./events.ts";
import { selectExtensionSettings } from "./extension-settings.ts";
import { type Context, History } from "./history.ts";
import type { Host } from "./host.ts";
import { lockThread } from "./lock.ts";
import type { TurnScheduler } from "./scheduler.ts";
import type { ThreadRecord } from "./store.ts";
import { createStores, deepFreeze, type Layer } from "./stores.ts";
import { Transcript } from "./transcript.ts";
import { ThreadTree } from "./tree.ts";
import type { Turn } from "./turn.ts";

/** Values that are supplied each time a thread is opened, and are not stored. */
export interface ThreadDependencies
  extends Pick<ThreadOptions, "onDynamicCall" | "exactNumbers">,
    Pick<SessionOptions, "model"> {
  hooks: Hooks;
  seeds: readonly Seed[];
  parent?: ThreadState;
  /** The whole system prompt. */
  instructions?: string;
  /** The JSON Schema that the thread's reply must match. */
  answerSchema?: object | undefined;
  createScheduler(thread: ThreadState): TurnScheduler;
  runSubagent(parent: ThreadState, task: SubagentTask): Promise<SubagentResult>;
}

export interface SubagentTask extends SubagentRequest {
  /** The id of the `Agent` call's item. */
  itemId?: string | undefined;
}

/** The state of an open thread. All of the thread's events are stored and published through this class. */
export class ThreadState {
  readonly host: Host;
  readonly record: ThreadRecord;
  readonly info: ThreadInfo;
  readonly dependencies: ThreadDependencies;
  readonly openedAt: number;
  readonly layer: Layer;
  /** The contributor callback arguments that are constant for the thread. */
  readonly call;
  readonly history = new History();
  readonly schedule: TurnScheduler;
  readonly transcript: Transcript | undefined;
  /** The event log of an ephemeral thread. */
  readonly inMemoryLog: HostEvent[] = [];
  /** Context to add before the next step, which may belong to a later turn. */
  readonly pendingContext: Context[] = [];
  /** Output of `asyncRewake` hooks that the model has not read. Unlike `pendingContext`, it is not deduplicated. */
  readonly wakeMessages: string[] = [];
  /** Paths that extensions have made readable to the thread's tools. */
  readonly sharedPaths: Set<string>;
  /** Shared by a main thread and its subagents. */
  readonly tree: ThreadTree;
  readonly children = new Set<ThreadState>();
  readonly unlock: () => void = () => {};
  settings: Settings;
  turn: Turn | undefined;
  /** The cached system prompt. Compaction and settings changes invalidate it. */
  system: string | undefined;
  /** The `source` of the SessionStart event that the next turn must fire. */
  pendingStartSource: string | undefined;
  /** Set while the start hooks run. */
  startInProgress: Promise<void> | undefined;
  /** Whether a start event has fired, in which case closing the thread fires SessionEnd. */
  needsSessionEnd = false;
  closed: Promise<void> | undefined;
  /** Aborts after the thread's last turn, to cancel work that belongs to no turn, such as a command. */
  readonly lifetime = new AbortController();
  readonly #emittedWarnings = new Set<string>();

  constructor(host: Host, record: ThreadRecord, dependencies: ThreadDependencies) {
    this.host = host;
    this.record = record;
    this.info = deepFreeze(record.info);
    this.dependencies = dependencies;
    this.schedule = dependencies.createScheduler(this);
    this.openedAt = host.clock.now();
    this.settings = dependencies.parent?.settings ?? deepFreeze(host.readSettings());
    this.sharedPaths = dependencies.parent?.sharedPaths ?? new Set();
    this.tree = dependencies.parent?.tree ?? new ThreadTree(this.info, host.limits.concurrentSubagents);
    this.layer = new Map(dependencies.seeds.map(({ key, value }) => [key, deepFreeze(value)]));
    this.layer.set(TOOL_POLICY, deepFreeze(record.toolPolicy)).set(ISOLATED, record.isolated);
    this.call = { thread: this.info, stores: createStores({ session: host.layer, thread: this.layer }) };
    if (this.info.ephemeral) return;
    const directory = host.store.ensureDirectory(this.info.id);
    this.transcript = new Transcript(directory);
    this.unlock = lockThread(this.info.id, directory);
  }

  getExtensionSettings(extension: string): unknown {
    return selectExtensionSettings(this.settings, extension);
  }

  /** Stores `body`, then publishes it. If the write fails, throws without publishing. */
  log(body: LoggedEvent): void {
    const event = { ...body, threadId: this.info.id, at: this.host.clock.now() };
    if (this.info.ephemeral) this.inMemoryLog.push(event);
    else if (body.type === "turn.started") this.host.store.save(this.record, event.at, [event]);
    else this.host.store.append(event);
    this.apply(event);
    this.host.events.publish(event);
  }

  /** Updates the state that is derived from the log. */
  apply(event: EventBody): void {
    this.history.apply(event);
    this.tree.apply(event);
  }

  /** Like `log`, but if the write fails, publishes a warning and `body` instead of throwing. */
  report(body: LoggedEvent): void {
    try {
      this.log(body);
    } catch (error) {
      this.apply(body);
      this.host.publish(
        { type: "warning", source: "host", message: `Not saved: ${getErrorMessage(error)}` },
        this.info.id,
      );
      this.host.publish(body, this.info.id);
    }
  }

  publish(body: TransientEvent): void {
    this.host.publish(body, this.info.id);
  }

  commit(item: Item): void {
    this.log({ type: "item.completed", item });
  }

  save(): void {
    if (!this.info.ephemeral) this.host.store.save(this.record, this.host.clock.now());
  }

  warn(message: string, source = "host"): void {
    this.report({ type: "warning", source, message });
  }

  /** Warns once per distinct `message`, for errors that would recur at every step. */
  warnOnce(message: string): void {
    if (!this.#emittedWarnings.has(message)) this.warn(message);
    this.#emittedWarnings.add(message);
  }
}
