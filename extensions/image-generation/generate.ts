import type { ImageModelV4CallOptions, ImageModelV4File } from "@ai-sdk/provider";
import type { ImageGenerationSettings } from "../../schemas/generated/image-generation.js";
import { decodeImageData } from "../../system/image.ts";
import { HookcellError, type ProviderClient, type Providers, type Usage } from "../api/index.ts";

interface ImageRequest {
  prompt: string;
  /** `WIDTHxHEIGHT`. */
  size?: string;
  transparent_background?: boolean;
  references: ImageModelV4File[];
  signal: AbortSignal;
}

/** Generates one image, or edits `request.references` if there are any. */
export async function generateImage(
  providers: Providers,
  { model = "openai/gpt-image-2", base_url: baseUrl, timeout = 300 }: ImageGenerationSettings,
  request: ImageRequest,
): Promise<{ bytes: Buffer; usage: Usage | undefined }> {
  const timeoutSignal = AbortSignal.timeout(Math.ceil(timeout * 1000));
  const signal = AbortSignal.any([request.signal, timeoutSignal]);
  const { images, usage } = await providers
    .withClient({ model, baseUrl }, (client) => sendRequest(client, { ...request, signal }))
    .catch((error) => {
      if (!timeoutSignal.aborted) throw error;
      throw new HookcellError("image-timeout", `${model} exceeded the timeout setting (${timeout} s).`, "");
    });
  const bytes = decodeImageData(images[0] ?? "");
  const { inputTokens: input = 0, outputTokens: output = 0 } = usage ?? {};
  return { bytes, usage: usage && { input, cachedInput: 0, output, reasoning: 0 } };
}

function sendRequest({ provider, modelName, sdk }: ProviderClient, request: ImageRequest) {
  const { prompt, size, transparent_background, references, signal } = request;
  return sdk.imageModel(modelName).doGenerate({
    prompt: prompt.toWellFormed(),
    n: 1,
    // The tool's schema has validated the format.
    size: size as ImageModelV4CallOptions["size"],
    files: references.length > 0 ? references : undefined,
    providerOptions: transparent_background ? { [provider]: { background: "transparent" } } : {},
    abortSignal: signal,
    aspectRatio: undefined,
    seed: undefined,
    mask: undefined,
  });
}
