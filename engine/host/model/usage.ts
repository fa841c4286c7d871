import type { Usage } from "../../../extensions/api/index.ts";
import type { Model } from "../state/model.ts";
import { CHARACTERS_PER_TOKEN } from "../state/prompt.ts";
import { estimateImageTokens } from "../state/prompt-images.ts";
import type { Request } from "./request.ts";
import type { Reply } from "./stream.ts";

type ProviderUsage = Awaited<ReturnType<Model["doGenerate"]>>["usage"];

/** Returns `undefined` if the input and output counts are both 0, which means that the server reports no usage. */
export function parseUsage({ inputTokens, outputTokens, raw }: ProviderUsage): Usage | undefined {
  const input = toTokenCount(inputTokens.total);
  // Gemini and xAI leave reasoning out of `completion_tokens`, and bill it in `total_tokens`.
  const output = Math.max(toTokenCount(outputTokens.total), toTokenCount(raw?.total_tokens) - input);
  if (input + output === 0) return undefined;
  return {
    input,
    cachedInput: toTokenCount(inputTokens.cacheRead),
    output,
    reasoning: toTokenCount(outputTokens.reasoning),
  };
}

/** Estimates usage from character counts, so that token budgets also apply when the server reports no usage. */
export function estimateUsage({ system, prompt, images = [], tools }: Request, { parts, calls }: Reply): Usage {
  const estimateTokens = (...values: unknown[]): number =>
    Math.ceil(JSON.stringify(values).length / CHARACTERS_PER_TOKEN);
  const output = estimateTokens(...parts.map(({ text }) => text), ...calls.map(({ input }) => input));
  const input = estimateTokens(system, prompt, tools) + estimateImageTokens(images);
  return { input, cachedInput: 0, output, reasoning: 0 };
}

/** An untyped extension can return any value, and `NaN` would disable every token budget. */
export function normalizeUsage({ input, cachedInput, output, reasoning }: Usage): Usage {
  return {
    input: toTokenCount(input),
    cachedInput: toTokenCount(cachedInput),
    output: toTokenCount(output),
    reasoning: toTokenCount(reasoning),
  };
}

function toTokenCount(count: unknown): number {
  return typeof count === "number" && count > 0 ? Math.ceil(count) : 0;
}
