import type { XSchema, XStatic } from "typebox/schema";
import type { Usage } from "./history.ts";
import type { ImageData } from "./images.ts";
import type { Awaitable, StepCall } from "./scopes.ts";

/** The part of a tool that is sent to the model. */
export interface ToolDefinition {
  /** At most 64 letters, digits, `_` and `-`. Hook matchers are tested against `name`. */
  readonly name: string;
  readonly description: string;
  /** A JSON Schema for an object. The host validates each input, and validates again after a hook's rewrite. */
  readonly inputSchema: object;
}

export interface Tool<Input = Record<string, unknown>> extends ToolDefinition {
  /** If `true`, the tool writes no files, and may run in plan mode and in review subagents. */
  readonly readOnly?: boolean | undefined;
  /** Default: ten minutes. */
  readonly timeoutMs?: number | undefined;
  /**
   * If `true`, `input` holds a `JSON.rawJSON` object for each number that a double cannot represent exactly. For tools
   * that forward JSON.
   */
  readonly exactNumbers?: boolean | undefined;
  /** Returns the reason that `input` needs approval, or `undefined` if none is needed. Hooks run in both cases. */
  approval?(input: Input): string | undefined;
  /** An exception from `run` is returned to the model as a failure, with the error's `code` if set. */
  run(call: StepCall & { readonly callId: string; readonly input: Input }): Awaitable<string | ToolResult>;
}

export interface ToolResult {
  /** The output for the model. The host truncates `text` to the session's token limit. */
  readonly text: string;
  /** Images for the model and for clients. One that a provider would reject is replaced by a note in `text`. */
  readonly images?: readonly ImageData[] | undefined;
  /** The tokens of the tool's own requests to a provider. They are added to the turn's usage. */
  readonly usage?: Usage | undefined;
  /** If set, the call is recorded as failed with this code. */
  readonly errorCode?: string | undefined;
  /** The `tool_response` that PostToolUse hooks receive. Default: `text`. */
  readonly response?: unknown;
}

/** Infers the type of `run`'s `input` from a literal `inputSchema`. */
export function defineTool<const Schema extends XSchema & object>(
  tool: Tool<XStatic<Schema>> & { readonly inputSchema: Schema },
): Tool {
  // The host calls `run` only with input that passed this schema.
  return tool as Tool;
}
