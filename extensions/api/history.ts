import type { Image } from "./images.ts";

/** One committed entry of a thread's history. Items are frozen, and the history is append-only. */
export type Item = UserItem | ContextItem | AssistantItem | ReasoningItem | ToolItem | CompactionItem;

interface BaseItem {
  readonly id: string;
  readonly turnId: string;
}

export interface UserItem extends BaseItem {
  readonly type: "user";
  readonly text: string;
}

/** Text that the model sees and front ends hide. */
export interface ContextItem extends BaseItem {
  readonly type: "context";
  /** `hook`, `host`, or the name of an extension. */
  readonly source: string;
  readonly text: string;
  /** The `worldState` key that produced `text`, if any. */
  readonly key?: string;
}

interface ModelOutputItem extends BaseItem {
  readonly step: number;
  /** Provider metadata, such as a signature, that later requests must send with this item. */
  readonly providerData?: ProviderData;
}

interface ModelTextItem extends ModelOutputItem {
  /** How many of the step's calls precede this item in the reply. History lists calls last, as each finishes. */
  readonly precedingCallCount?: number;
}

export interface AssistantItem extends ModelTextItem {
  readonly type: "assistant";
  readonly text: string;
}

export interface ReasoningItem extends ModelTextItem {
  readonly type: "reasoning";
  readonly text: string;
}

/** A tool call that has reached a terminal state. */
export interface ToolItem extends ModelOutputItem {
  readonly type: "tool";
  /** The id that the model assigned to the call. Unlike `id`, `callId` need not be unique. */
  readonly callId: string;
  readonly name: string;
  readonly source: ToolSource;
  /** The arguments that the model sent; the raw text if they were not valid JSON. */
  readonly input: unknown;
  /** The effective input, if a hook rewrote `input`. */
  readonly updatedInput?: unknown;
  readonly outcome: ToolOutcome;
  /** The result text that was sent to the model. */
  readonly output: string;
  /** The images of the result. Absent if there are none. */
  readonly images?: readonly Image[];
  /** A machine-readable code, set when `outcome` is not `completed`. */
  readonly errorCode?: string;
  /** A digest of a dynamic tool's definition at the time of the call. */
  readonly definition?: string;
  /** Set if the dynamic tool was changed or removed after the call. */
  readonly unavailable?: true;
}

/** Requests after this item contain `text` instead of all earlier items. */
export interface CompactionItem extends BaseItem {
  readonly type: "compaction";
  readonly text: string;
}

/** `builtin`, `dynamic`, `unknown` for a nonexistent tool, or the name of the contributing extension. */
export type ToolSource = string;

/**
 * `completed`, `failed`: the tool ran. `blocked`: a hook refused the call. `denied`: a reviewer, the user, plan mode or
 * the tool policy refused the call. `invalid`: unknown tool or invalid arguments. `cancelled`: the call may have partly
 * taken effect.
 */
export type ToolOutcome = "completed" | "failed" | "blocked" | "denied" | "invalid" | "cancelled";

/**
 * Token counts of one model request, estimated if the provider reports none. `input` includes `cachedInput`, and
 * `output` includes `reasoning`.
 */
export interface Usage {
  readonly input: number;
  readonly cachedInput: number;
  readonly output: number;
  readonly reasoning: number;
}

/** The error that failed a turn, after the host's recovery for that `kind` was exhausted. */
export interface TurnError {
  readonly kind:
    | "retryable"
    | "usage-limit"
    | "auth"
    | "context-overflow"
    | "output-limit"
    | "refusal"
    | "bad-tool-call"
    | "invalid-request"
    | "contributor"
    | "host";
  readonly message: string;
  /** The retry time that the provider requested, in epoch milliseconds on the session's clock. */
  readonly retryAt?: number;
}

export type Json = null | string | number | boolean | readonly Json[] | { readonly [key: string]: Json | undefined };

/** Keyed by provider name, like the AI SDK's `providerOptions`. */
export type ProviderData = Record<string, Record<string, Json | undefined>>;
