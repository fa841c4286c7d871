import { resolve } from "node:path";
import { resolveUserDirectories, type UserDirectories } from "../../../agents/user-directories.ts";
import { type Capabilities, type Clock, type Registry, registryBuilder } from "../../../extensions/api/index.ts";
import { HookcellError } from "../../../system/errors.ts";
import type { Environment } from "../../../system/paths.ts";
import type { Limits, SessionOptions, Settings } from "./api.ts";
import { BackgroundTasks } from "./background-tasks.ts";
import { type EventBody, EventStream } from "./events.ts";
import { ThreadStore } from "./store.ts";
import type { Layer } from "./stores.ts";
import type { ThreadState } from "./thread-state.ts";

/** State shared by the threads of one session. Never exposed to extensions or front ends. */
export class Host {
  readonly options: SessionOptions;
  readonly cwd: string;
  readonly env: Environment;
  readonly directories: UserDirectories;
  readonly clock: Clock;
  readonly limits: Limits;
  readonly store: ThreadStore;
  readonly registry: Registry;
  readonly events = new EventStream();
  readonly layer: Layer = new Map();
  readonly threads = new Map<string, ThreadState>();
  /** Extensions' open databases, keyed by extension name and file path. */
  readonly databases = new Map<string, { close(): void }>();
  readonly backgroundTasks = new BackgroundTasks();
  readonly settingsOverrides = new Map<string, unknown>();
  draining = false;

  constructor(options: SessionOptions, createCapabilities: (host: Host, extension: string) => Capabilities) {
    this.options = options;
    this.cwd = resolve(options.cwd ?? ".");
    this.env = options.env ?? process.env;
    this.directories = resolveUserDirectories(this.env);
    this.clock = options.clock ?? SYSTEM_CLOCK;
    this.limits = resolveLimits(options.limits);
    this.store = new ThreadStore(this.directories.state);
    if (options.onEvent) this.events.subscribe(options.onEvent);
    const builder = registryBuilder((name) => createCapabilities(this, name));
    for (const extension of options.extensions ?? []) builder.add(extension);
    this.registry = builder.build();
  }

  requireOpen(): void {
    if (this.draining) throw new HookcellError("session-closed", "The session is closing.", "Create another.");
  }

  readSettings(): Settings {
    const { settings } = this.options;
    return structuredClone({
      ...(typeof settings === "function" ? settings() : settings),
      ...Object.fromEntries(this.settingsOverrides),
    });
  }

  /** Publishes `event` without writing it to a thread's log. */
  publish(event: EventBody, threadId: string | null = null): void {
    this.events.publish({ ...event, threadId, at: this.clock.now() });
  }
}

/** A longer delay would overflow `setTimeout`, which then fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

const SYSTEM_CLOCK: Clock = {
  now: Date.now,
  after(ms, callback) {
    const startTimer = (remainingMs: number): NodeJS.Timeout =>
      setTimeout(
        () => {
          if (remainingMs <= MAX_TIMER_MS) callback();
          else timer = startTimer(remainingMs - MAX_TIMER_MS);
        },
        Math.min(remainingMs, MAX_TIMER_MS),
      );
    let timer = startTimer(ms);
    return () => clearTimeout(timer);
  },
};

function resolveLimits(overrides: SessionOptions["limits"] = {}): Limits {
  for (const [name, value] of Object.entries(overrides)) {
    if (value === undefined || (Number.isInteger(value) && value > 0 && value <= MAX_TIMER_MS)) continue;
    throw new HookcellError(
      "bad-limit",
      `Expected limits.${name} to be an integer from 1 to ${MAX_TIMER_MS}, got ${value}.`,
      "",
    );
  }
  const contextWindow = overrides.contextWindow ?? 128_000;
  return {
    contextWindow,
    toolResultTokens: overrides.toolResultTokens ?? Math.min(10_000, Math.ceil(contextWindow / 4)),
    stepsPerTurn: overrides.stepsPerTurn ?? 500,
    concurrentSubagents: overrides.concurrentSubagents ?? 4,
    attempts: overrides.attempts ?? 5,
    stallMs: overrides.stallMs ?? 300_000,
    deadlineMs: overrides.deadlineMs ?? 10_000,
  };
}
