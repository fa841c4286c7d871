import type { ProviderV4 } from "@ai-sdk/provider";
import type { ProviderData } from "../../../extensions/api/index.ts";
import type { ModelCapabilities } from "../state/model.ts";
import {
  ANTHROPIC_MODELS,
  type CapabilityTable,
  COMPATIBLE_MODELS,
  OPENAI_MODELS,
  UNKNOWN_MODEL,
} from "./capabilities.ts";

export interface Provider {
  keyVariable: string;
  /** Holds a gateway's bearer token, which is preferred to the API key and is never sent to `defaultUrl`. */
  tokenVariable?: string;
  /** The variables that name the base URL, in order of precedence. */
  urlVariables: readonly string[];
  /** The version segment that, by the provider's convention, the values of `urlVariables` omit. */
  urlSuffix?: string;
  /** Absent for self-hosted servers, which require a base URL and may need no API key. */
  defaultUrl?: string;
  models: CapabilityTable;
  /** The capabilities of a model that is not in `models`. */
  unknownModel: ModelCapabilities;
  /** Whether each request must state an output limit. */
  requiresOutputLimit?: boolean;
  /** Whether call ids must be unique in a prompt, and are limited in length and characters. */
  restrictsCallIds?: boolean;
  /** The names that a tool's arguments may have. */
  argumentNamePattern?: RegExp;
  /** `strict` of each function tool. */
  strictTools?: boolean;
  getDefaultOptions(request: { modelName: string; threadId: string }): ProviderData;
  createSdk(connection: Connection): Promise<ProviderV4>;
}

/** The settings that the AI SDK's provider factories take. */
export interface Connection {
  baseURL: string;
  apiKey?: string;
  authToken?: string;
  fetch: typeof fetch;
}

/** These models reject a thinking block if the system prompt, the tools or an earlier message has changed since. */
const PREFIX_CHECKING_MODELS = /claude-(fable|mythos|[a-z]+-(5[-.][5-9]|[6-9])\b)/;

/** Each provider package is imported on its first request. */
export const PROVIDERS: ReadonlyMap<string, Provider> = new Map(
  Object.entries<Provider>({
    openai: {
      keyVariable: "OPENAI_API_KEY",
      urlVariables: ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
      defaultUrl: "https://api.openai.com/v1",
      models: OPENAI_MODELS,
      unknownModel: UNKNOWN_MODEL,
      restrictsCallIds: true,
      // Otherwise the Responses API makes every optional argument required.
      strictTools: false,
      getDefaultOptions: ({ threadId }) => ({ openai: { store: false, promptCacheKey: threadId } }),
      createSdk: async (connection) => (await import("@ai-sdk/openai")).createOpenAI(connection),
    },
    anthropic: {
      keyVariable: "ANTHROPIC_API_KEY",
      tokenVariable: "ANTHROPIC_AUTH_TOKEN",
      urlVariables: ["ANTHROPIC_BASE_URL"],
      urlSuffix: "/v1",
      defaultUrl: "https://api.anthropic.com/v1",
      models: ANTHROPIC_MODELS,
      unknownModel: { ...UNKNOWN_MODEL, maxOutputTokens: 32_000 },
      requiresOutputLimit: true,
      restrictsCallIds: true,
      argumentNamePattern: /^[\w.-]{1,64}$/,
      getDefaultOptions: ({ modelName }) => ({
        anthropic: {
          cacheControl: { type: "ephemeral" },
          ...(PREFIX_CHECKING_MODELS.test(modelName) && {
            thinking: { type: "adaptive", blockBinding: { prefixMismatchBehavior: "drop_block" } },
          }),
        },
      }),
      createSdk: async (connection) => (await import("@ai-sdk/anthropic")).createAnthropic(connection),
    },
    compatible: {
      keyVariable: "HOOKCELL_API_KEY",
      urlVariables: [],
      models: COMPATIBLE_MODELS,
      // A text-only model rejects an image, which would fail every later request of the thread.
      unknownModel: { ...UNKNOWN_MODEL, images: false },
      getDefaultOptions: () => ({}),
      async createSdk(connection) {
        const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
        const features = { includeUsage: true, supportsStructuredOutputs: true };
        return createOpenAICompatible({ name: "compatible", ...connection, ...features });
      },
    },
  }),
);

export const KEY_VARIABLES: readonly string[] = [...PROVIDERS.values()].flatMap(({ keyVariable, tokenVariable }) =>
  tokenVariable ? [keyVariable, tokenVariable] : keyVariable,
);
