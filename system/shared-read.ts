import { closeSync, fstatSync, openSync, readFileSync, type Stats } from "node:fs";
import { isLocalFileSystem } from "./inotify.ts";
import { encodePath } from "./path-encoding.ts";
import { isRecentlyChanged } from "./stat.ts";

const MAX_FILE_COUNT = 64;
const MAX_FILE_BYTES = 256 * 1024;

const contents = new Map<string, Buffer>();

/**
 * Returns the bytes of the file at `path`, which has `stats`. Discovery and masking read the same settings files, so the
 * bytes are kept while `stats` stays the same. They must not be modified.
 */
export function readSharedFile(path: string, stats: Stats): Buffer {
  const cached = contents.get(getStamp(stats));
  if (cached) return cached;
  const fd = openSync(encodePath(path), "r");
  try {
    // `path` may lead to another file than when `stats` was read.
    const openedStats = fstatSync(fd);
    const bytes = readFileSync(fd);
    // A network file system can report an outdated stamp until the file is opened.
    const isLocal = path.isWellFormed() && openedStats.dev === stats.dev && isLocalFileSystem(path, stats.dev);
    // A Map keeps the order of insertion, so the oldest entry comes first.
    if (contents.size >= MAX_FILE_COUNT) contents.delete(contents.keys().next().value ?? "");
    if (isLocal && bytes.length <= MAX_FILE_BYTES && !isRecentlyChanged(openedStats))
      contents.set(getStamp(openedStats), bytes);
    return bytes;
  } finally {
    closeSync(fd);
  }
}

function getStamp({ dev, ino, size, ctimeMs }: Stats): string {
  return `${dev} ${ino} ${size} ${ctimeMs}`;
}
