import type { Payload } from "../../schemas/generated/payload.js";
import type { ManagedConfig } from "../discovery/managed-config.ts";
import type { ProjectContext } from "../discovery/project.ts";

export interface WorkspaceContext extends ProjectContext {
  /** The real paths of every hook's code and config, which no sandbox may modify. */
  getHookFiles(): readonly string[];
}

/** The session state that planning reads. */
export interface PlanningContext extends WorkspaceContext {
  readonly managedConfig: Pick<ManagedConfig, "policy" | "blockingProblems">;
}

/** The inputs that vary between runs of one hook. */
export interface RunContext {
  payload: Pick<Payload, "session_id" | "transcript_path" | "agent_transcript_path">;
  cwd: string | undefined;
  variables?: Readonly<Record<string, string>> | undefined;
  /** Autoload paths, relative to HOME, that this run writes for the hook's later runs. */
  installPaths?: readonly string[];
  /** Identifies the event. Its hooks share one refresh of the project's index. */
  event?: object | undefined;
}
