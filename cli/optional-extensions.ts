import type { Extension } from "../extensions/api/index.ts";
import type { OptionalExtensionName } from "../policies/extensions.ts";
import { isAppsSettings } from "../schemas/generated/apps.js";
import { isAttributionSettings } from "../schemas/generated/attribution.js";
import { isBoardSettings } from "../schemas/generated/board.js";
import { isHistorySettings } from "../schemas/generated/history.js";
import { isImageGenerationSettings } from "../schemas/generated/image-generation.js";
import { isMemoriesSettings } from "../schemas/generated/memories.js";
import { isWebSearchSettings } from "../schemas/generated/web-search.js";
import type { Validator } from "../schemas/validate.ts";

interface OptionalExtension {
  isValid: Validator<unknown>;
  /** Called only if the extension is enabled. No other module of `run` or `serve` may import the extension's values. */
  load(): Promise<Extension>;
}

/** The built-in extensions that `enabled = true` turns on, in registration order. */
export const OPTIONAL_EXTENSIONS: Record<OptionalExtensionName, OptionalExtension> = {
  apps: {
    isValid: isAppsSettings,
    load: async () => (await import("../extensions/apps/index.ts")).apps,
  },
  attribution: {
    isValid: isAttributionSettings,
    load: async () => (await import("../extensions/attribution/index.ts")).attribution,
  },
  board: {
    isValid: isBoardSettings,
    load: async () => (await import("../extensions/board/index.ts")).board,
  },
  history: {
    isValid: isHistorySettings,
    load: async () => (await import("../extensions/history/index.ts")).history,
  },
  memories: {
    isValid: isMemoriesSettings,
    load: async () => (await import("../extensions/memories/index.ts")).memories,
  },
  "web-search": {
    isValid: isWebSearchSettings,
    load: async () => (await import("../extensions/web-search/index.ts")).webSearch,
  },
  "image-generation": {
    isValid: isImageGenerationSettings,
    load: async () => (await import("../extensions/image-generation/index.ts")).imageGeneration,
  },
};
