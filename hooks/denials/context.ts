import type { ToolCall } from "../planning/call-paths.ts";
import type { WorkspaceContext } from "../planning/context.ts";
import type { SandboxSpec } from "../sandbox/spec.ts";
import type { AttemptIndex } from "./attempt-index.ts";
import type { SandboxView } from "./sandbox-view.ts";

/** The circumstances of the run whose attempts are classified. The run can be a hook, an MCP server or a command. */
export interface DenialContext {
  workspace: WorkspaceContext;
  spec: SandboxSpec;
  /** The grants that the run had. */
  grants: readonly string[];
  forbiddenGrants: readonly string[];
  /** The policy's `mask` entries, which no grant overrides. */
  masks: readonly string[];
  /** Whether the grant `read-target` would expose the hidden file `path`, which the tool call names. */
  canReadTarget?(path: string): boolean;
  /** Whether the path grant `grant` can work, which depends on the code of the hook. */
  canGrantWork?(grant: string): boolean;
  /** The payload of the event, if there is one. */
  payload?: ToolCall & { session_id?: string | null | undefined };
}

/** A `DenialContext` with the file system and the path attempts of the finished run. */
export interface ObservedRun extends DenialContext {
  view: SandboxView;
  index: AttemptIndex;
  /** Whether the run ended in any way other than exit code 0. */
  hasFailed: boolean;
  /** Whether the run ended with exit code 2, with which a hook refuses. */
  hasRefused: boolean;
}
