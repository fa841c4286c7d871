export interface ImageInfo {
  mediaType: string;
  width: number;
  height: number;
}

/** The formats that every provider accepts. */
const FORMATS = ["png", "jpeg", "gif", "webp"];

export const IMAGE_FORMAT_NAMES = "PNG, JPEG, GIF or WebP";

/** Reads the header in `bytes`. Returns `undefined` unless it is the header of a non-empty image in one of `FORMATS`. */
export async function readImageInfo(bytes: Uint8Array): Promise<ImageInfo | undefined> {
  const { imageDimensionsFromData } = await import("image-dimensions");
  const { type = "", width, height } = imageDimensionsFromData(bytes) ?? {};
  return FORMATS.includes(type) && width && height ? { mediaType: `image/${type}`, width, height } : undefined;
}

/** Returns text such as `image/png, 1024×768`. */
export function describeImage({ mediaType, width, height }: ImageInfo): string {
  return `${mediaType}, ${width}×${height}`;
}

/** Accepts bytes, or bytes in base64. */
export function decodeImageData(data: Uint8Array | string): Buffer {
  return typeof data === "string" ? Buffer.from(data, "base64") : Buffer.from(data);
}
