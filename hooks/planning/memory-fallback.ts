import {
  accessSync,
  chmodSync,
  constants,
  mkdirSync,
  mkdtempSync,
  renameSync,
  rmSync,
  statfsSync,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { skipCaching, trackResult } from "../../system/dependencies.ts";
import { getErrorCode } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import { tryStat } from "../../system/stat.ts";
import { pathExists } from "../../system/tracked-fs.ts";
import { chooseBackend } from "../sandbox/choose-backend.ts";
import { BACKENDS } from "../sandbox/spawn.ts";

const MEMORY_ROOT = `/dev/shm/hookcell-${process.getuid?.()}`;
const MIN_FREE_BYTES = 8 * 1024 * 1024;
const MIN_FREE_INODES = 64;
const MAX_COPY_KIB = 32 * 1024;

type DirectoryInitializer = (directory: string) => void;

/** Creates `path` atomically unless it exists, and returns it. If its disk is full or read-only, returns a directory in memory. */
export function ensureDirectory(path: string, initializeDirectory?: DirectoryInitializer): string {
  try {
    return createDirectoryAtomically(path, initializeDirectory);
  } catch (error) {
    if (!isUnwritableError(error) || !ensureMemoryRoot()) throw error;
    skipCaching();
    return createDirectoryAtomically(getMemoryPath(path), initializeDirectory);
  }
}

/**
 * Like `ensureDirectory`, for a directory that hooks write to. While its disk is nearly full or read-only, they get a
 * copy in memory, which is written back later. `isFull` means that writes to the returned `path` may still fail.
 */
export function ensureWritableDirectory(
  path: string,
  initializeDirectory?: DirectoryInitializer,
): { path: string; isFull: boolean } {
  const memoryPath = getMemoryPath(path);
  const ensuredPath = ensureDirectory(path, initializeDirectory);
  const hasMemoryCopy = pathExists(memoryPath) && ensureMemoryRoot();
  const isWritable = trackResult(() => restoreWriteAccess(ensuredPath) && ensuredPath === path && hasFreeSpace(path));
  if (isWritable && !hasMemoryCopy) return { path, isFull: false };
  skipCaching();
  if (isWritable && copyInSandbox(memoryPath, path, "cp -au /from/. /to")) {
    rmSync(memoryPath, { recursive: true, force: true });
    return { path, isFull: false };
  }
  try {
    if (!ensureMemoryRoot()) return { path, isFull: true };
    createDirectoryAtomically(memoryPath, (temporaryPath) => {
      const script = `set -- $(du -sk /from) && [ "$1" -le ${MAX_COPY_KIB} ] && cp -a /from/. /to`;
      if (!copyInSandbox(path, temporaryPath, script)) throw new Error(`Cannot copy ${path} to ${temporaryPath}.`);
    });
    return { path: memoryPath, isFull: !hasFreeSpace(memoryPath) };
  } catch {
    return { path, isFull: true };
  }
}

/** Returns `path` and its copy in memory, if it has one. After `ensureWritableDirectory`, a hook may see entries of either. */
export function listStorageCopies(path: string): string[] {
  return isMemoryRootPrivate() && pathExists(getMemoryPath(path)) ? [path, getMemoryPath(path)] : [path];
}

export function isUnwritableError(error: unknown): boolean {
  return /^(ENOSPC|EDQUOT|EROFS|EACCES|EPERM)$/.test(getErrorCode(error) ?? "");
}

/** A hook can remove the permissions of a directory that it shares with a guard. Returns whether `path` is writable. */
function restoreWriteAccess(path: string): boolean {
  try {
    const { mode } = statSync(path);
    if ((mode & 0o700) !== 0o700) chmodSync(path, mode | 0o700);
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function createDirectoryAtomically(path: string, initializeDirectory: DirectoryInitializer | undefined): string {
  if (pathExists(path)) return path;
  mkdirSync(initializeDirectory ? dirname(path) : path, { recursive: true, mode: 0o700 });
  if (!initializeDirectory) return path;
  const temporaryPath = mkdtempSync(`${path}.draft-`);
  try {
    initializeDirectory(temporaryPath);
    renameSync(temporaryPath, path);
  } catch (error) {
    rmSync(temporaryPath, { recursive: true, force: true });
    // Another process may have created `path` first.
    if (!pathExists(path)) throw error;
  }
  return path;
}

function getMemoryPath(path: string): string {
  return join(MEMORY_ROOT, sha256(path).slice(0, 32));
}

function ensureMemoryRoot(): boolean {
  try {
    mkdirSync(MEMORY_ROOT, { recursive: true, mode: 0o700 });
  } catch {
    return false;
  }
  return isMemoryRootPrivate();
}

/** Every user can write to /dev/shm, so an existing `MEMORY_ROOT` is used only if it is private to this user. */
function isMemoryRootPrivate(): boolean {
  const stats = tryStat(MEMORY_ROOT);
  return stats?.isDirectory() === true && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0;
}

/** A file system without a fixed number of blocks or inodes reports a total of 0. */
function hasFreeSpace(path: string): boolean {
  const { blocks, bavail, bsize, files, ffree } = statfsSync(path);
  return (blocks === 0 || bavail * bsize >= MIN_FREE_BYTES) && (files === 0 || ffree >= MIN_FREE_INODES);
}

/**
 * Runs `script` with `source` at /from and `destination` at /to, and returns whether it succeeded. A running hook can
 * replace any entry of either directory with a symlink, which must not resolve on the host.
 */
export function copyInSandbox(source: string, destination: string, script: string): boolean {
  return BACKENDS[chooseBackend("landlock")].runScriptSync(script, [
    { kind: "alias", path: "/from", source, writable: false },
    { kind: "alias", path: "/to", source: destination, writable: true },
  ]);
}
