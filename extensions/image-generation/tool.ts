import { randomBytes } from "node:crypto";
import { join, resolve } from "node:path";
import type { ImageGenerationSettings } from "../../schemas/generated/image-generation.js";
import { getErrorMessage } from "../../system/errors.ts";
import { IMAGE_FORMAT_NAMES, readImageInfo } from "../../system/image.ts";
import { type Capabilities, defineTool, type Tool } from "../api/index.ts";
import { WorkspaceFiles } from "./files.ts";
import { generateImage } from "./generate.ts";

const INPUT_SCHEMA = {
  type: "object",
  required: ["prompt"],
  properties: {
    prompt: { type: "string", pattern: "\\S", maxLength: 32_000 },
    size: { type: "string", pattern: "^[1-9]\\d{1,3}x[1-9]\\d{1,3}$", description: "Such as 1024x1024 or 1536x1024." },
    transparent_background: { type: "boolean" },
    reference_paths: {
      type: "array",
      items: { type: "string", minLength: 1 },
      maxItems: 5,
      description: "Image files to edit or combine. They are not modified.",
    },
  },
  additionalProperties: false,
} as const;

export function createGenerateTool(
  { providers, threads, events }: Capabilities,
  settings: ImageGenerationSettings,
): Tool {
  const { output_directory = "generated-images" } = settings;
  return defineTool({
    name: "GenerateImage",
    description: `Generates an image from a prompt, saves it as a new file in ${output_directory}, and shows it to you.`,
    inputSchema: INPUT_SCHEMA,
    async run({ input, thread, callId, signal }) {
      const files = new WorkspaceFiles(threads, thread, signal);
      const references = await Promise.all((input.reference_paths ?? []).map((path) => files.readImage(path)));
      const outputDirectory = resolve(thread.project, output_directory);
      // Checked first, because the request is billed.
      await files.prepareDirectory(outputDirectory);
      const { bytes, usage } = await generateImage(providers, settings, { ...input, references, signal });
      const info = await readImageInfo(bytes);
      if (!info) return { text: `The response has no ${IMAGE_FORMAT_NAMES} image.`, errorCode: "image-invalid", usage };
      const fileName = `image-${randomBytes(4).toString("hex")}.${info.mediaType.replace("image/", "")}`;
      const path = join(outputDirectory, fileName);
      try {
        await files.createFile(path, bytes);
      } catch (error) {
        return { text: getErrorMessage(error), errorCode: "image-not-saved", images: [bytes], usage };
      }
      events.emit("generated", { callId, path, ...info }, thread.id);
      return { text: `Saved ${path}`, images: [bytes], usage };
    },
  });
}
