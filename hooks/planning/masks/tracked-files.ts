import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { FileStamps } from "../../../system/file-stamps.ts";
import { encodePath } from "../../../system/path-encoding.ts";
import { tryStat } from "../../../system/stat.ts";
import type { Repository } from "./repositories.ts";

const HEADER_BYTES = 12;
/** The size of the `stat` fields that precede the object id of an index entry. */
const STAT_BYTES = 40;
const EXTENDED_FLAG = 0x4000;

/**
 * Returns those of `files` whose content is in the index of `repository`. Masking such a file hides nothing that `git
 * show` does not print, and makes `git diff` and `git add` fail.
 */
export function findTrackedFiles<File extends { bytes: Buffer }>(
  files: readonly File[],
  { gitDirectory, hashAlgorithm }: Repository,
  stamps: FileStamps,
): File[] {
  const filesById = new Map<string, File[]>();
  for (const file of files) {
    // With `core.autocrlf` or an `eol` attribute, git stores a text file with LF line endings.
    const variants = file.bytes.includes("\r\n")
      ? [file.bytes, Buffer.from(file.bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1")]
      : [file.bytes];
    for (const bytes of variants) {
      const id = createHash(hashAlgorithm).update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
      filesById.getOrInsert(id, []).push(file);
    }
  }
  const indexPath = join(gitDirectory, "index");
  if (!stamps.has(indexPath) || !tryStat(indexPath)?.isFile()) return [];
  try {
    const idBytes = hashAlgorithm === "sha1" ? 20 : 32;
    return findObjectIds(indexPath, new Set(filesById.keys()), idBytes).flatMap((id) => filesById.get(id) ?? []);
  } catch {
    // The files stay masked if the index is unreadable or corrupt.
    return [];
  }
}

/** Returns the members of `ids` that have an entry in the index at `indexPath`. See gitformat-index(5). */
function findObjectIds(indexPath: string, ids: ReadonlySet<string>, idBytes: number, isShared = false): string[] {
  const index = readFileSync(encodePath(indexPath));
  const [version, entryCount] = [index.readUInt32BE(4), index.readUInt32BE(8)];
  // Comparing a prefix first avoids a string for each entry.
  const prefixes = new Set([...ids].map((id) => Number.parseInt(id.slice(0, 6), 16)));
  const foundIds: string[] = [];
  let offset = HEADER_BYTES;
  for (let entry = 0; entry < entryCount; entry++) {
    const idOffset = offset + STAT_BYTES;
    if (prefixes.has(index.readUIntBE(idOffset, 3))) foundIds.push(index.toString("hex", idOffset, idOffset + idBytes));
    const flags = index.readUInt16BE(idOffset + idBytes);
    let end = idOffset + idBytes + (flags & EXTENDED_FLAG ? 4 : 2);
    // In version 4, a variable-length integer and a suffix replace the path, and entries have no padding.
    if (version === 4) while (index.readUInt8(end++) & 0x80);
    else end += flags & 0xfff;
    while (index.readUInt8(end) !== 0) end++;
    offset = version === 4 ? end + 1 : offset + ((end - offset + 8) & ~7);
  }
  // A split index keeps most entries in the file that its `link` extension names.
  for (; !isShared && offset + idBytes < index.length; offset += 8 + index.readUInt32BE(offset + 4)) {
    if (index.toString("latin1", offset, offset + 4) !== "link") continue;
    const sharedPath = join(
      dirname(indexPath),
      `sharedindex.${index.toString("hex", offset + 8, offset + 8 + idBytes)}`,
    );
    if (tryStat(sharedPath)?.isFile()) foundIds.push(...findObjectIds(sharedPath, ids, idBytes, true));
  }
  return foundIds.filter((id) => ids.has(id));
}
