import { parseExtensionSettings } from "../../schemas/extension-settings.ts";
import { isImageGenerationSettings } from "../../schemas/generated/image-generation.js";
import { defineExtension } from "../api/index.ts";
import { createGenerateTool } from "./tool.ts";

/** Offers the tool `GenerateImage`. */
export const imageGeneration = defineExtension({
  name: "image-generation",
  optional: true,
  setup: (capabilities) => ({
    tools: ({ settings }) => [
      createGenerateTool(capabilities, parseExtensionSettings("image-generation", isImageGenerationSettings, settings)),
    ],
  }),
});
