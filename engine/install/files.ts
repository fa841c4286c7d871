import {
  chmodSync,
  chownSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { getErrorCode, getErrorMessage, HookcellError } from "../../system/errors.ts";
import { resolveRealPath } from "../../system/paths.ts";

/** A file's text before and after an edit. `null` means that the file does not exist. */
export interface FileEdit {
  path: string;
  before: string | null;
  after: string | null;
  /** The mode of a new file. An existing file keeps its mode, and gains only the execute bits. */
  mode: number;
}

/** Returns the text of `path`, including any BOM, or `null` if the file does not exist. */
export function readTextFile(path: string): string | null {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path));
  } catch (cause) {
    if (getErrorCode(cause) === "ENOENT") return null;
    const hint = cause instanceof TypeError ? "Save it as UTF-8" : "Check its permissions";
    throw new HookcellError(
      "install-unreadable",
      `Cannot read ${path}: ${getErrorMessage(cause)}.`,
      `${hint} and try again.`,
    );
  }
}

export interface Transaction {
  /** Applies `change`. Throws `install-raced` if the file's text differs from `change.before`. */
  apply(change: FileEdit, options?: { backUp: boolean }): void;
  /** Saves the current text of `path` for rollback, before another program modifies the file. */
  snapshotFile(path: string): void;
}

/**
 * Calls `callback`, and restores every file if it throws. `saveBackup` receives the text of each existing file before
 * its first edit.
 */
export async function runTransaction(
  callback: (transaction: Transaction) => void | Promise<void>,
  saveBackup?: (path: string, text: string) => void,
): Promise<void> {
  const originals = new Map<string, { text: string | null; mode: number }>();

  function snapshotFile(path: string, backUp = true): void {
    if (originals.has(path)) return;
    const text = readTextFile(path);
    const mode = text === null ? 0o600 : statSync(path).mode & 0o777;
    if (text !== null && backUp) saveBackup?.(path, text);
    originals.set(path, { text, mode });
  }

  function apply({ path, before, after, mode }: FileEdit, { backUp } = { backUp: true }): void {
    if (before === after) return;
    if (readTextFile(path) !== before) {
      throw new HookcellError("install-raced", `${path} changed after it was read.`, "Run the command again.");
    }
    snapshotFile(path, backUp);
    replaceFile(path, after, mode);
  }

  try {
    await callback({ apply, snapshotFile });
  } catch (error) {
    for (const [path, { text, mode }] of [...originals].reverse())
      if (readTextFile(path) !== text) replaceFile(path, text, mode);
    throw error;
  }
}

/**
 * Replaces the content of `path` atomically, following symbolic links and preserving owner and mode. `null` deletes the
 * file.
 */
export function replaceFile(path: string, text: string | null, mode: number): void {
  const target = resolveLinkTarget(path);
  const temporaryPath = `${target}.hookcell-${process.pid}.tmp`;
  try {
    if (text === null) {
      rmSync(target, { force: true });
      return;
    }
    const existingStats = statSync(target, { throwIfNoEntry: false });
    createDirectory(dirname(target), mode & 0o044 ? 0o755 : 0o700);
    removeStaleTemporaryFiles(dirname(target));
    writeFileSync(temporaryPath, text, { mode: 0o600, flag: "wx", flush: true });
    if (existingStats && process.getuid?.() === 0) chownSync(temporaryPath, existingStats.uid, existingStats.gid);
    chmodSync(temporaryPath, existingStats ? (existingStats.mode & 0o777) | (mode & 0o111) : mode);
    renameSync(temporaryPath, target);
  } catch (cause) {
    if (lstatSync(dirname(temporaryPath), { throwIfNoEntry: false })?.isDirectory())
      rmSync(temporaryPath, { force: true });
    const message = `Cannot write ${path}: ${getErrorMessage(cause)}.`;
    throw new HookcellError("install-unwritable", message, "Check its permissions and the free disk space.", { cause });
  }
}

/** Deletes the temporary files of killed processes in `directory`, which can contain secrets from a settings file. */
function removeStaleTemporaryFiles(directory: string): void {
  for (const name of readdirSync(directory)) {
    const pid = /\.hookcell-(\d+)\.tmp$/.exec(name)?.[1];
    if (pid && (Number(pid) === process.pid || !existsSync(`/proc/${pid}`)))
      rmSync(join(directory, name), { force: true });
  }
}

function resolveLinkTarget(path: string): string {
  const realPath = resolveRealPath(path);
  const isDangling = lstatSync(realPath, { throwIfNoEntry: false })?.isSymbolicLink();
  return isDangling ? resolve(dirname(realPath), readlinkSync(realPath)) : realPath;
}

/** Sets `mode` regardless of the umask, because every user must be able to read a managed directory. */
export function createDirectory(directory: string, mode: number): void {
  if (statSync(directory, { throwIfNoEntry: false })) return;
  createDirectory(dirname(directory), mode);
  mkdirSync(directory);
  chmodSync(directory, mode);
}
