import type { RequestOptions, ToolDefinition } from "../../../extensions/api/index.ts";
import type { Prompt } from "../state/prompt.ts";
import type { PromptImage } from "../state/prompt-images.ts";

export interface Request {
  kind: "sampling" | "compaction";
  system: string;
  /** Text only. */
  prompt: Prompt;
  images?: readonly PromptImage[];
  tools: readonly ToolDefinition[];
  options: RequestOptions;
}
