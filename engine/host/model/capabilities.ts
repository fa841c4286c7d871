import type { ModelCapabilities } from "../state/model.ts";

/** Rows are matched against the model's name in order, so a gateway's prefix or a snapshot's date does not matter. */
export type CapabilityTable = readonly (readonly [name: RegExp, capabilities: ModelCapabilities])[];

/** Without `maxOutputTokens`, the server applies its own limit. */
export const UNKNOWN_MODEL: ModelCapabilities = {
  contextWindow: 128_000,
  maxOutputTokens: undefined,
  images: true,
  structuredOutput: false,
};

export const ANTHROPIC_MODELS: CapabilityTable = [
  createRow(/claude-[a-z]+-([5-9]|4[-.][6-9])\b/, 1_000_000, 128_000),
  createRow(/claude-[a-z]+-4[-.]5\b/, 200_000, 64_000),
  createRow(/claude-opus-4[-.]1\b/, 200_000, 32_000),
  createRow(/claude-opus-4\b/, 200_000, 32_000, { structuredOutput: false }),
  createRow(/claude-(sonnet-4|3[-.]7)\b/, 200_000, 64_000, { structuredOutput: false }),
  createRow(/claude-3[-.]5\b/, 200_000, 8192, { structuredOutput: false }),
  createRow(/claude-3\b/, 200_000, 4096, { structuredOutput: false }),
];

/** From GPT-5 on, OpenAI reserves 128,000 tokens of the advertised window for output. These rows give the remainder. */
export const OPENAI_MODELS: CapabilityTable = [
  createRow(/gpt-5[.\d]*-chat/, 128_000, 16_384),
  createRow(/gpt-5\.4-(mini|nano)/, 272_000, 128_000),
  createRow(/gpt-([6-9]|5\.[4-9])\b/, 922_000, 128_000),
  createRow(/gpt-5\b/, 272_000, 128_000),
  createRow(/gpt-4\.1\b/, 1_047_576, 32_768),
  createRow(/gpt-4o-2024-05-13/, 128_000, 4096, { structuredOutput: false }),
  createRow(/gpt-4o\b/, 128_000, 16_384),
  createRow(/gpt-4-turbo/, 128_000, 4096, { structuredOutput: false }),
  createRow(/gpt-3\.5-turbo/, 16_385, 4096, { images: false, structuredOutput: false }),
  createRow(/(^|\/)o3-mini/, 200_000, 100_000, { images: false }),
  createRow(/(^|\/)o[134]\b/, 200_000, 100_000),
];

/** Hosted models only: the window of a self-hosted model depends on how its server was started. */
export const COMPATIBLE_MODELS: CapabilityTable = [
  ...OPENAI_MODELS,
  // Anthropic's Chat Completions endpoint ignores `response_format`.
  ...ANTHROPIC_MODELS.map(([name, capabilities]) => [name, { ...capabilities, structuredOutput: false }] as const),
  createRow(/gemini-(2\.5|[3-9][.\d]*)-(pro|flash)/, 1_048_576, 65_536),
];

function createRow(
  name: RegExp,
  contextWindow: number,
  maxOutputTokens: number,
  { images = true, structuredOutput = true } = {},
): CapabilityTable[number] {
  return [name, { contextWindow, maxOutputTokens, images, structuredOutput }];
}
