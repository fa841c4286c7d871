import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { sha256 } from "../../system/hash.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { AnyResolved } from "../session/resolve-hook.ts";
import type { CodeManifest } from "../trust/code.ts";
import { getSnapshotDirectory, getSnapshotPath, isMountPoint } from "../trust/snapshots.ts";

/** The fields of a resolved hook that do not depend on approvals. */
export type AnalyzedHook = Pick<AnyResolved, "declaration" | "current">;

/** The content of one pinned file, for review and static analysis. */
export interface SourceFile {
  /** Starts with a root placeholder, as in `{project}/hooks/guard.py`. */
  path: string;
  /** `undefined` for a binary file. */
  text: string | undefined;
  hash: string;
}

/** Selects files by their `SourceFile.path`. */
type PathFilter = (path: string) => boolean;

/** Reads the files of `pins` from the stored snapshot, which holds the exact bytes that run after approval. */
export function readSnapshotFiles(directories: UserDirectories, { pins }: CodeManifest): SourceFile[] {
  return pins.flatMap(({ path, hash, isFolder }) => {
    const directory = getSnapshotDirectory(directories, hash);
    const files = tryStat(directory) ? listFilesRecursively(directory).filter((file) => !isMountPoint(file)) : [];
    return files.map((file) => readSourceFile(join(isFolder ? path : dirname(path), relative(directory, file)), file));
  });
}

/** Like `readSnapshotFiles`, for only the scripts that the command names. Lists no directory. */
export function readSnapshotScripts(directories: UserDirectories, { pins, scripts }: CodeManifest): SourceFile[] {
  return [...new Set(scripts.map(({ path }) => path))].flatMap((path) => {
    const pin = pins.find((candidate) => isWithin(path, candidate.path));
    const file = pin && getSnapshotPath(directories, pin) + path.slice(pin.path.length);
    return file && tryStat(file)?.isFile() && !isMountPoint(file) ? readSourceFile(path, file) : [];
  });
}

/** Reads a hook's files from their original paths, without storing a snapshot. */
export function readCurrentFiles(
  { current: { code, trees } }: AnalyzedHook,
  isIncluded: PathFilter = () => true,
): SourceFile[] {
  return code.pins.flatMap(({ path, hash, isFolder }) =>
    (trees.get(hash)?.entries ?? []).flatMap((entry) => {
      const name = join(isFolder ? path : dirname(path), entry.name);
      if (!isIncluded(name)) return [];
      return "link" in entry ? createSymlinkSource(name, entry.link) : readSourceFile(name, entry.path);
    }),
  );
}

function listFilesRecursively(directory: string): string[] {
  return readdirSync(directory, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? listFilesRecursively(join(directory, entry.name)) : join(directory, entry.name),
  );
}

function readSourceFile(path: string, file: string): SourceFile {
  const stats = tryStat(file);
  if (stats?.isSymbolicLink()) return createSymlinkSource(path, readlinkSync(file));
  const bytes = readFileSync(file);
  // A shell executes a script with a NUL byte after the first line, so such a script must count as text and be
  // reviewed.
  const isBinary =
    bytes.subarray(0, Math.max(bytes.indexOf(10), 0) || 80).includes(0) || bytes.length > 4 * 1024 * 1024;
  return {
    path,
    text: isBinary ? undefined : bytes.toString(),
    hash: `${sha256(bytes)}${(stats?.mode ?? 0) & 0o111 ? "x" : ""}`,
  };
}

function createSymlinkSource(path: string, target: string): SourceFile {
  return { path, text: `(a link to ${target})\n`, hash: `link ${target}` };
}
