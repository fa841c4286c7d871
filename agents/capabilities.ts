import type { EventName } from "../schemas/events.ts";

/** The observed handling of the gateway's responses by one agent. `dialects.ts` describes its hooks' format. */
export interface AgentCapabilities {
  /** Events on which `ask` prompts the user. On others, the agent runs the tool, denies it, or exits silently. */
  askEvents: readonly EventName[];
  /** Events on which the agent denies any tool call whose input a hook rewrote. */
  noRewriteEvents: readonly EventName[];
  /** A tool call is denied by `permissionDecision`, not by the top-level `decision`. */
  usesPermissionDecision: boolean;
  /** The agent supports `updatedToolOutput`. If false, the `reason` of a block replaces the tool's result. */
  replacesOutput: boolean;
  /** Events on which `continue: false` is ignored, or invalidates the whole response. */
  noStopEvents: readonly EventName[];
  /** Events on which the agent discards `additionalContext`. */
  noContextEvents: readonly EventName[];
  /** Events on which the agent does not display `systemMessage`. */
  noMessageEvents: readonly EventName[];
  /** Events on which the agent sends stdout to the model as instructions, and applies no decision but a block. */
  plainTextEvents: readonly EventName[];
  /** The maximum length of `additionalContext` in characters. Above it, the model receives only a preview. */
  maxContextChars?: number;
  /** The agent supports `onFailure: "block"`, which applies even if the hook's shell cannot start. */
  supportsOnFailure: boolean;
  /** The agent writes long context to a world-readable file, unless `additionalContextLimit` is 0. */
  spillsContext: boolean;
  /** Handlers have a `name`, by which any settings file can disable them. */
  hasHandlerNames: boolean;
  /** Events for which the gateway is always registered in this agent, in addition to the default events. */
  extraEvents: readonly EventName[];
  /** The agent's JSON parser rejects a response that contains an unpaired surrogate. */
  rejectsLoneSurrogates: boolean;
  /** Events after which the model may be idle, so that only an `asyncRewake` entry can deliver a wake message. */
  rewakeEvents: readonly EventName[];
  /** A failure response refuses a prompt with `continue: false` as well as with a block. */
  refusesPromptByStop?: true;
}
