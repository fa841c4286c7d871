import type { LanguageModelV4ToolResultPart } from "@ai-sdk/provider";
import type { Image } from "../../../extensions/api/index.ts";

export interface PromptImage {
  readonly image: Image;
  /** The part of the text-only prompt that `image` belongs to. */
  readonly result: LanguageModelV4ToolResultPart;
  /** The reason that the model gets a note instead of `image`. */
  readonly omissionReason?: string | undefined;
}

/** Anthropic lowers its limit on dimensions above 20 images, and rejects a request above 32 MB. */
export const MAX_REQUEST_IMAGES = 20;
export const MAX_REQUEST_IMAGE_LENGTH = 20 * 2 ** 20;

/** Anthropic's published rate. Providers scale a larger image down to about `MAX_IMAGE_TOKENS`. */
const PIXELS_PER_TOKEN = 750;
const MAX_IMAGE_TOKENS = 4800;

/** The images of a prompt. They are kept apart from its text, because each request selects those that it can send. */
export class PromptImages {
  readonly #entries: PromptImage[] = [];
  readonly #rejectedImages = new Set<Image>();

  get count(): number {
    return this.#entries.length;
  }

  add(result: LanguageModelV4ToolResultPart, images: readonly Image[]): void {
    for (const image of images) this.#entries.push({ image, result });
  }

  markRejected(entries: readonly PromptImage[]): void {
    for (const { image } of entries) this.#rejectedImages.add(image);
  }

  /** Returns every entry in order, with an `omissionReason` for all but the latest that fit in one request. */
  select(acceptsImages: boolean): PromptImage[] {
    let imageCount = 0;
    let totalLength = 0;
    const getOmissionReason = (image: Image): string | undefined => {
      if (!acceptsImages) return "this model does not accept images";
      if (this.#rejectedImages.has(image)) return "the provider rejected it";
      totalLength += image.base64.length;
      const isWithinLimits = ++imageCount <= MAX_REQUEST_IMAGES && totalLength <= MAX_REQUEST_IMAGE_LENGTH;
      return isWithinLimits ? undefined : "only the latest images are sent";
    };
    return this.#entries
      .toReversed()
      .map((entry) => ({ ...entry, omissionReason: getOmissionReason(entry.image) }))
      .reverse();
  }
}

/** Counts only the `entries` that are sent. */
export function estimateImageTokens(entries: readonly PromptImage[]): number {
  return entries.reduce(
    (total, { image: { width, height }, omissionReason }) =>
      total + (omissionReason ? 0 : Math.min(Math.ceil((width * height) / PIXELS_PER_TOKEN), MAX_IMAGE_TOKENS)),
    0,
  );
}
