import { randomUUID } from "node:crypto";
import type { ProviderData, Usage } from "../../../extensions/api/index.ts";
import type { Model } from "../state/model.ts";
import { ModelFailure } from "./failure.ts";
import { parseUsage } from "./usage.ts";

/** A complete model response. Partial responses are discarded. */
export interface Reply {
  parts: Part[];
  calls: SampledCall[];
  usage: Usage | undefined;
  /** The SDK's unified finish reason, or `window-full` if the prompt and the reply filled the context window. */
  finish: string;
}

export interface Part {
  type: "assistant" | "reasoning";
  id: string;
  text: string;
  precedingCallCount?: number;
  providerData?: ProviderData;
}

export interface SampledCall {
  callId: string;
  name: string;
  /** The raw arguments, which may be invalid JSON. */
  input: string;
  /** The reply hit the output token limit during this call, so `input` may be incomplete even if it is valid JSON. */
  cutOff?: boolean;
  providerData?: ProviderData;
}

/** The finish reasons of incomplete replies that the SDK reports as `other`, or does not distinguish. */
const RAW_FINISH_REASONS: readonly (readonly [RegExp, string])[] = [
  [/^(model_context_window_exceeded|model_length)$/, "window-full"],
  [/^max_tokens$/i, "length"],
  [/^(insufficient_system_resource|abort|error)$/, "error"],
  [/malformed_function_call/i, "bad-tool-call"],
  [/^content_filter|^(safety|recitation|prohibited_content|sensitive)$/i, "content-filter"],
];

type Stream = Awaited<ReturnType<Model["doStream"]>>["stream"];

/** Calls `onChunk` with no arguments for every chunk, and again with `part` and `text` for each text delta. */
export async function readReply(stream: Stream, onChunk: (part?: Part, text?: string) => void): Promise<Reply> {
  const parts = new Map<string, Part>();
  const calls: SampledCall[] = [];
  let reply: Reply | undefined;
  for await (const chunk of stream) {
    onChunk();
    switch (chunk.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = chunk.type.startsWith("text") ? "assistant" : "reasoning";
        const part = parts.getOrInsertComputed(type + chunk.id, () => ({
          type,
          id: randomUUID(),
          text: "",
          ...(calls.length > 0 && { precedingCallCount: calls.length }),
        }));
        if (chunk.providerMetadata) part.providerData = chunk.providerMetadata;
        if (!("delta" in chunk && chunk.delta)) break;
        part.text += chunk.delta;
        onChunk(part, chunk.delta);
        break;
      }
      case "tool-call": {
        const { toolCallId: callId, toolName: name, input, providerMetadata: providerData } = chunk;
        calls.push({ callId, name, input, ...(providerData && { providerData }) });
        break;
      }
      case "error":
        throw chunk.error;
      case "finish": {
        const { finishReason, usage } = chunk;
        // Some providers synthesize a `finish` chunk with no reason when the connection closes early.
        const { unified, raw } = finishReason;
        const finish = RAW_FINISH_REASONS.find(([pattern]) => pattern.test(raw ?? ""))?.[1] ?? unified;
        if (finish === "bad-tool-call") throw new ModelFailure(finish, `The model's reply ended with "${raw}".`);
        if (finish === "error" || finish === "interrupted" || (finish === "other" && !raw)) break;
        reply = { parts: [], calls, usage: parseUsage(usage), finish };
      }
    }
  }
  if (!reply) throw new ModelFailure("retryable", "The model's stream ended before the response was complete.");
  const last = calls.at(-1);
  if (last && reply.finish === "length") last.cutOff = true;
  return { ...reply, parts: [...parts.values()] };
}
