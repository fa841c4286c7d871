import type { LanguageModelV4 } from "@ai-sdk/provider";

/** An AI SDK language model. The host calls `doStream` directly instead of using the SDK's loop. */
export type Model = LanguageModelV4;

export interface ModelCapabilities {
  /** The maximum tokens in a prompt. */
  readonly contextWindow: number;
  /** The maximum tokens in a reply, if known. */
  readonly maxOutputTokens: number | undefined;
  /** Whether a prompt may contain images. */
  readonly images: boolean;
  /** Whether the server can constrain a reply to a JSON Schema. */
  readonly structuredOutput: boolean;
}
