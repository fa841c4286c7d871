/** The bytes of a PNG, JPEG, GIF or WebP file, or those bytes in base64. The host detects the format. */
export type ImageData = Uint8Array | string;

/** An image in a thread's history. */
export interface Image {
  readonly mediaType: string;
  /** In pixels. */
  readonly width: number;
  readonly height: number;
  readonly base64: string;
}
