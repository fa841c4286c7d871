import type { RunAudit } from "./audit.ts";

/** Ordered from least to most restrictive. */
export const OUTCOMES = ["proceed", "allow", "ask", "block", "stop"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** Most trusted first. */
export const SOURCES = ["managed", "user", "project", "plugin"] as const;
export type Source = (typeof SOURCES)[number];

export type Trust = "managed" | "trusted" | "modified" | "untrusted" | "disabled";

export type OnFailure = "continue" | "ask" | "block";

export const FAILURE_CAUSES = [
  "timeout",
  "overflow",
  "not-started",
  "no-sandbox",
  "invalid-output",
  "exit",
  "cancelled",
  "planted-config",
  "context-limit",
  "resource-limit",
] as const;
export type FailureCause = (typeof FAILURE_CAUSES)[number];

export type SkipCause = "untrusted" | "disabled" | "managed-only" | "unsupported";

/** An attempt by a run that would have gone differently outside the sandbox. */
export interface Denial {
  operation: "read" | "write" | "execute" | "connect" | "background";
  /** A path, a host or a command line. */
  target: string;
  /** The grant that allows the attempt, or `null` if none is offered, as for credentials. */
  grant: string | null;
}

/** The result of one hook that matched an event. */
export interface Run {
  id: string;
  source: Source;
  trust: Trust;
  file: string;
  command: string;
  /** `running` is an async hook that the verdict did not wait for. */
  status: "completed" | "blocked" | "stopped" | "failed" | "skipped" | "running";
  cause: FailureCause | SkipCause | null;
  exitCode: number | null;
  durationMs: number;
  /** The end of the hook's stderr, with granted secrets masked. */
  stderr: string;
  /** The hook's reason for refusing, or the cause of its failure. */
  detail?: string;
  /** What the sandbox denied, including the denials that the user has declined. */
  denials?: Denial[];
  /** The grants, `approve` or `rewrite`, without which a part of the hook's output was dropped. */
  lackedGrants?: string[];
  /** Set under `mode = "audit"`: what enforcing would have changed. */
  audit?: RunAudit;
  /** Absent unless the hook ran under Landlock. */
  backend?: "landlock";
  /** Whether the sandbox was started before the event. */
  warm?: boolean;
  /** Set on the second run, on an input that another hook rewrote. */
  recheck?: boolean;
  /** Set on a `running` hook that declares `asyncRewake`, whose later verdict may have a `wakeMessage`. */
  rewake?: boolean;
}

/** The merged result of all hooks for one event. */
export interface Verdict {
  outcome: Outcome;
  reason: string | null;
  /** The whole new input of the tool, in the terms of the agent that fired the event. */
  updatedInput: Record<string, unknown> | null;
  /** Text to add to the model's context. */
  context: string[];
  /** Text to show to the user. */
  messages: string[];
  runs: Run[];
  /** A Stop hook still blocked, but the turn had reached `limits.stop_blocks`. */
  capped?: boolean;
  /** In the verdict of an `asyncRewake` hook that exited with code 2: the text with which to wake the model. */
  wakeMessage?: string;
  /** Agent-specific fields that hookcell forwards, such as `updatedToolOutput`. They need the `rewrite` grant. */
  passthrough?: Record<string, unknown>;
}

export function isRefusal(outcome: Outcome): boolean {
  return outcome !== "proceed" && outcome !== "allow";
}
