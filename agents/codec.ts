import type { EventName } from "../schemas/events.ts";

export type JsonObject = Record<string, unknown>;

/**
 * Converts between an agent's own formats and the common ones, which have the structure of Claude Code's. An agent
 * defines only the functions for the formats that differ. A hook's output has `OutputRules.decodeText`.
 */
export interface AgentCodec {
  /** Converts a payload that the agent sent. */
  decodePayload?(input: JsonObject): JsonObject;
  /** Returns the stdin of a hook in the agent's dialect. See `Definition.isAlternateFormat`. */
  encodePayload?(payload: JsonObject, isAlternateFormat: boolean): JsonObject;
  /** Converts the gateway's `response`. `replacedOutput` is set if a hook replaced the result of a tool. */
  encodeResponse?(response: JsonObject, event: EventName, replacedOutput: unknown): JsonObject;
  /** Converts the fields of a declared handler. */
  decodeHandler?(fields: JsonObject): JsonObject;
  /** The keys of the gateway's entries, where they differ from the dialect's event names. */
  entryKeys?: Partial<Record<EventName, string>>;
  /** Converts the gateway's `handler` to an entry that has no enclosing group. */
  encodeEntry?(handler: JsonObject): JsonObject;
}
