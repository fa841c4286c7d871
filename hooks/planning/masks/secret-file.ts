import { type Stats, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { removeCredentials } from "../../../policies/config-credentials.ts";
import type { SecretKind } from "../../../policies/secret-files.ts";
import { FileStamps } from "../../../system/file-stamps.ts";
import { resolveRealPath } from "../../../system/paths.ts";
import { readSharedFile } from "../../../system/shared-read.ts";
import { tryStat } from "../../../system/stat.ts";

export interface SecretFile {
  path: string;
  realPath: string;
  kind: SecretKind;
  /** The content, unless the file is unreadable or exceeds `MAX_FILE_BYTES`. */
  bytes: Buffer | undefined;
  /** The content that a sandbox sees. If `undefined`, the file is hidden. */
  redactedText: string | undefined;
}

export interface StampedSecretFile {
  stamps: FileStamps;
  file: SecretFile | undefined;
}

const MAX_FILE_BYTES = 4 * 1024 * 1024;

/** Returns how to mask `path`, or `undefined` if it is missing or holds no secret of `kind`. */
export function readSecretFile(path: string, kind: SecretKind): SecretFile | undefined {
  const stats = tryStat(path, statSync);
  // A directory named `.env` is a Python virtual environment.
  if (!stats?.isFile() && !(stats?.isDirectory() && kind === "directory")) return undefined;
  // `config` is a common name outside git directories.
  if (
    kind === "git-config" &&
    path.endsWith("/config") &&
    !path.includes(".git/") &&
    !tryStat(join(dirname(path), "HEAD"))
  )
    return undefined;
  const bytes = stats.isFile() && stats.size <= MAX_FILE_BYTES ? readBytes(path, stats) : undefined;
  const text = bytes?.toString();
  const redactedText = text === undefined ? undefined : removeCredentials(kind, text);
  if (text !== undefined && redactedText === text) return undefined;
  return { path, realPath: resolveRealPath(path), kind, bytes, redactedText };
}

/** Like `readSecretFile`, but returns `previous` if the file has not changed since. */
export function rereadSecretFile(path: string, kind: SecretKind, previous?: StampedSecretFile): StampedSecretFile {
  // A link can be redirected to another name of the same inode.
  if (previous && !previous.stamps.stale && (previous.file?.realPath ?? path) === path) return previous;
  const stamps = new FileStamps();
  return { stamps, file: stamps.has(path) ? readSecretFile(path, kind) : undefined };
}

function readBytes(path: string, stats: Stats): Buffer | undefined {
  try {
    return readSharedFile(path, stats);
  } catch {
    // The file is hidden, because a hook that owns it could make it readable.
    return undefined;
  }
}
