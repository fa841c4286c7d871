import type { Image, ToolResult } from "../../../extensions/api/index.ts";
import { decodeImageData, IMAGE_FORMAT_NAMES, readImageInfo } from "../../../system/image.ts";
import { MAX_REQUEST_IMAGE_LENGTH, MAX_REQUEST_IMAGES } from "../state/prompt-images.ts";

/** The lowest limits among the providers. `MAX_IMAGE_BYTES` is 5 MiB in base64. */
const MAX_IMAGE_BYTES = 3.75 * 2 ** 20;
const MAX_IMAGE_SIDE = 8000;

/** Returns the valid `images` of a tool's result, and its `text` with a line for each invalid one. */
export async function parseResultImages({ text, images = [] }: ToolResult): Promise<{ text: string; images: Image[] }> {
  const lines = text ? [text] : [];
  const validImages: Image[] = [];
  let totalLength = 0;
  for (const data of [images].flat()) {
    const image = await parseImage(data);
    if (typeof image === "string") {
      lines.push(`[image omitted: ${image}]`);
      continue;
    }
    totalLength += image.base64.length;
    if (validImages.length === MAX_REQUEST_IMAGES || totalLength > MAX_REQUEST_IMAGE_LENGTH) {
      const limit = `${MAX_REQUEST_IMAGES} images and ${MAX_REQUEST_IMAGE_LENGTH / 2 ** 20} MiB in base64`;
      lines.push(`[further images omitted: a result is limited to ${limit}]`);
      break;
    }
    validImages.push(image);
  }
  return { text: lines.join("\n"), images: validImages };
}

/** Returns the image in `data`, or the reason that a provider would reject it. */
async function parseImage(data: unknown): Promise<Image | string> {
  if (typeof data !== "string" && !(data instanceof Uint8Array))
    return `expected a Uint8Array or a base64 string, got a value of type ${typeof data}`;
  const bytes = decodeImageData(data);
  if (bytes.length > MAX_IMAGE_BYTES) return `it has ${bytes.length} bytes, and the limit is ${MAX_IMAGE_BYTES}`;
  const info = await readImageInfo(bytes);
  if (!info) return `it is not a ${IMAGE_FORMAT_NAMES} file`;
  if (Math.max(info.width, info.height) > MAX_IMAGE_SIDE)
    return `it is ${info.width}×${info.height} pixels, and the limit for each side is ${MAX_IMAGE_SIDE}`;
  return { ...info, base64: bytes.toString("base64") };
}
