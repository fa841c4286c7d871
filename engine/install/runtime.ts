import {
  chmodSync,
  chownSync,
  constants,
  copyFileSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { findNonRootWritablePath } from "../../hooks/discovery/ownership.ts";
import { getErrorMessage, HookcellError } from "../../system/errors.ts";
import { tryStat } from "../../system/stat.ts";
import { createDirectory } from "./files.ts";
import { describeNode, describePackage, type RuntimePart } from "./runtime-files.ts";

// A version manager deletes a Node together with its global packages, so the gateway runs copies of both.

export interface RuntimePlan {
  /** The final paths of Node and of the CLI script. */
  node: string;
  script: string;
  /** Empty if the copies are up to date. */
  notes: string[];
  /** Must be called before a launcher refers to `node` and `script`. */
  apply(): void;
}

/** The system's own installation keeps its path across upgrades, and gets its security updates. */
const SYSTEM_PATH = /^\/usr(\/local)?\/(bin\/node(js)?$|lib\/node_modules\/)/;

/** Larger files are compared by size only. */
const MAX_COMPARED_BYTES = 16 * 1024 * 1024;

let parts: [node: RuntimePart, script: RuntimePart] | undefined;

/** Plans copies of this process's Node and hookcell in `directory`. Files are written under `root`. */
export function planRuntime(directory: string, root = "/"): RuntimePlan {
  parts ??= [describeNode(), describePackage()];
  const [node, script] = parts;
  const getCopyPath = (part: RuntimePart, name: string): string => join(directory, part.name, name);
  const getEntryPath = (part: RuntimePart): string =>
    (isSystemInstallation(part) && part.files.get(part.entry)) || getCopyPath(part, part.entry);
  const destination = join(root, directory);
  const listPendingParts = (): RuntimePart[] =>
    [node, script].filter((part) => !isSystemInstallation(part) && !isCopyIntact(part, destination));
  return {
    node: getEntryPath(node),
    script: getEntryPath(script),
    notes: listPendingParts().length > 0 ? [`The gateway's own copy of its program is written to ${destination}.`] : [],
    apply() {
      // Another process can have pruned the copies since the plan.
      for (const part of listPendingParts()) copyPart(part, destination);
    },
  };
}

/** Deletes each copy in `directory` that none of `launcherTexts` refers to. */
export function pruneRuntime(directory: string, launcherTexts: readonly (string | null)[]): void {
  const names = tryStat(directory) ? readdirSync(directory) : [];
  const unusedNames = names.filter((name) => !launcherTexts.some((text) => text?.includes(`/${name}/`)));
  for (const name of unusedNames.length === names.length ? [""] : unusedNames)
    rmSync(join(directory, name), { recursive: true, force: true });
}

function isSystemInstallation({ files, entry }: RuntimePart): boolean {
  return SYSTEM_PATH.test(files.get(entry) ?? "") && !files.values().some(findNonRootWritablePath);
}

function isCopyIntact({ name, files }: RuntimePart, directory: string): boolean {
  return files.entries().every(([relativePath, source]) => isSameFile(source, join(directory, name, relativePath)));
}

function isSameFile(source: string, path: string): boolean {
  const [sourceStats, stats] = [statSync(source), tryStat(path)];
  if (!stats?.isFile() || stats.size !== sourceStats.size || (stats.mode & 0o7777) !== getCopyMode(source))
    return false;
  if (stats.uid !== process.getuid?.()) return false;
  return stats.size > MAX_COMPARED_BYTES || readFileSync(source).equals(readFileSync(path));
}

const getCopyMode = (source: string): number => (statSync(source).mode & 0o100 ? 0o755 : 0o644);

function copyPart({ name, files }: RuntimePart, directory: string): void {
  try {
    createDirectory(directory, 0o755);
    // `copyFileSync` preserves the owner and the mode, so the files are in a private directory until both are reset.
    const privateDirectory = mkdtempSync(join(directory, "partial-"));
    for (const [relativePath, source] of files) {
      const path = join(privateDirectory, name, relativePath);
      createDirectory(dirname(path), 0o755);
      copyFileSync(source, path, constants.COPYFILE_FICLONE);
      if (process.getuid?.() === 0) chownSync(path, 0, process.getgid?.() ?? 0);
      chmodSync(path, getCopyMode(source));
    }
    if (tryStat(join(directory, name))) renameSync(join(directory, name), join(privateDirectory, "damaged"));
    renameSync(join(privateDirectory, name), join(directory, name));
    rmSync(privateDirectory, { recursive: true });
  } catch (cause) {
    const message = `Cannot copy the gateway's program to ${directory}: ${getErrorMessage(cause)}.`;
    throw new HookcellError("install-unwritable", message, "Check its permissions and the free disk space.", { cause });
  }
}
