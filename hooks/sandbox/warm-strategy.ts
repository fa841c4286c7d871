import type { SandboxProcess } from "./sandbox-process.ts";
import type { SandboxSpec } from "./spec.ts";

/**
 * Starts sandboxes in advance, to hide their startup latency. Every strategy guarantees that no part of the command
 * runs before `SandboxProcess.run`, that no descendant survives a run, that no process that ran the command
 * serves a second run, and that a run leaves nothing for the next but its persistent files.
 */
export interface WarmStrategy {
  /** Whether `spec` may be passed to `acquire` and `replenish`. */
  supports(spec: SandboxSpec): boolean;
  /**
   * Returns an idle process for exactly `spec`, which the caller must close. Synchronous, so that a ready process
   * resumes in the same tick.
   */
  acquire(spec: SandboxSpec): SandboxProcess | undefined;
  /** Prepares a process for a later `acquire`, in the background. Ignores errors, which the cold start reports. */
  replenish(request: WarmRequest): void;
  /** Kills the idle processes that `owner` requested, and ignores later requests from `owner`. */
  release(owner: object): Promise<void>;
}

export interface WarmRequest {
  spec: SandboxSpec;
  /** The spec of the run that has just ended. If it differs from `spec`, its sandboxes are no longer needed. */
  previousSpec?: SandboxSpec | undefined;
  /** Identifies the requester, since several sessions can share one strategy. */
  owner: object;
  /** Returns the variant of `spec` whose interpreter implements the start barrier, or `undefined` if there is none. */
  getPreloadedSpec(): SandboxSpec | undefined;
}
