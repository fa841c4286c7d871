import { crc32, deflateSync } from "node:zlib";

/** Returns a valid PNG file of black pixels, with one bit for each. */
export function createPng(width = 30, height = 20) {
  const header = Buffer.concat([encodeUint32(width), encodeUint32(height), Buffer.of(1, 0, 0, 0, 0)]);
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    createChunk("IHDR", header),
    createChunk("IDAT", deflateSync(Buffer.alloc(height * (1 + Math.ceil(width / 8))))),
    createChunk("IEND", Buffer.of()),
  ]);
}

/** Returns the base64 data of each image in a scripted model's `request`. */
export function listSentImages(request) {
  return request.options.prompt.flatMap(({ role, content }) =>
    role === "user" ? content.flatMap((part) => (part.type === "file" ? part.data.data : [])) : [],
  );
}

function createChunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([encodeUint32(data.length), body, encodeUint32(crc32(body))]);
}

function encodeUint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUint32BE(value);
  return bytes;
}
