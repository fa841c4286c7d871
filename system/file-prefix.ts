import { closeSync, openSync, readSync } from "node:fs";

/** Reads the first `size` bytes of `file`. */
export function readFilePrefix(file: string, size: number, encoding: BufferEncoding = "utf8"): string {
  const fd = openSync(file, "r");
  try {
    const buffer = Buffer.allocUnsafe(size);
    return buffer.toString(encoding, 0, readSync(fd, buffer));
  } finally {
    closeSync(fd);
  }
}
