import type { EventName } from "../../schemas/events.ts";

/** A hook to measure. Each entry of a published-plugins manifest has this form. */
export interface HookCase {
  /** The plugin to copy. In a manifest, the path is relative to the manifest. */
  directory?: string;
  /** Files to add to the plugin. */
  pluginFiles?: Record<string, string>;
  projectFiles?: Record<string, string>;
  event: EventName;
  /** The only handler that the plugin keeps. */
  handler: { command: string; args?: string[] };
  /** Payload fields of the timed event. */
  payload: Record<string, unknown>;
  /** Payload fields that make the hook print `expectedText`, which proves that it ran. */
  trigger: Record<string, unknown>;
  expectedText: string;
  /** Variables of the agent. */
  env?: Record<string, string>;
  grants?: string[];
}

export const MEASUREMENTS = ["single", "paused", "sequence", "burst", "first"] as const;

/** Spaced events, an event after a long pause, consecutive events, concurrent events, or the first event of a session. */
export type Measurement = (typeof MEASUREMENTS)[number];

export const SEQUENCE_LENGTH = 20;
export const BURST_SIZE = 5;
/** The duration of a slow model response. */
export const PAUSE_SECONDS = 12;

/** The input of `worker.ts`. One sample sends each distinct event of `hooks` once. */
export interface Job {
  hooks: Record<string, HookCase>;
  /** The number of samples of each measurement. */
  rounds: Partial<Record<Measurement, number>>;
  searchPath: string;
}

/** Medians for one side. `cpuMs` is absent if the kernel refuses `perf_event_open`. */
export interface Cost {
  wallMs: number;
  cpuMs?: number;
}

export interface Comparison {
  direct: Cost;
  gateway: Cost;
}

export interface JobResult {
  comparisons: Partial<Record<Measurement, Comparison>>;
  /** The PSS of the daemon and its sandboxes after the `single` measurement. */
  memoryMb: number;
}
