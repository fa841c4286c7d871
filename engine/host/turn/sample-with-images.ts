import { ModelFailure } from "../model/failure.ts";
import type { Request } from "../model/request.ts";
import { getModelCapabilities } from "../model/resolve.ts";
import type { Turn } from "../state/turn.ts";
import { sampleModel } from "./sample.ts";

/**
 * Sends `request` with the images of the thread's history. An image that the provider rejects would fail every later
 * request, so a rejected request is sent once more without images. If that succeeds, those images stay omitted.
 */
export async function sampleWithImages(turn: Turn, request: Request): ReturnType<typeof sampleModel> {
  const { thread } = turn;
  const promptImages = thread.history.images;
  const images = promptImages.select(getModelCapabilities(thread).images);
  const sentImages = images.filter(({ omissionReason }) => !omissionReason);
  try {
    return await sampleModel(turn, { ...request, images });
  } catch (error) {
    if (sentImages.length === 0 || !(error instanceof ModelFailure) || error.kind !== "invalid-request") throw error;
    const reply = await sampleModel(turn, { ...request, images: promptImages.select(false) });
    promptImages.markRejected(sentImages);
    thread.warn(`The provider rejected a request with images, so they are omitted. ${error.message}`);
    return reply;
  }
}
