import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { isWithin } from "../../system/paths.ts";
import { getFileType } from "../../system/stat.ts";
import { pathExists } from "../../system/tracked-fs.ts";
import type { AccessRule } from "../sandbox/access.ts";
import type { SandboxSpec } from "../sandbox/spec.ts";
import { storeSnapshots } from "../trust/snapshots.ts";
import type { Tree } from "../trust/tree.ts";
import { migrateSharedPackages, populateHookState } from "./hook-state.ts";
import { ensureDirectory, ensureWritableDirectory } from "./memory-fallback.ts";

/** The content of each file in a new directory, by relative path. */
type InitialFiles = Readonly<Record<string, string>>;

/** One idempotent change to the file system that a spec depends on. */
export type PreparationStep = { path: string } & (
  | /** An empty file, at this exact path. */ { kind: "file"; mode?: number }
  | /** An empty directory, at this exact path. */ { kind: "directory" }
  | /** A directory that is created in memory if its disk is full. */ { kind: "storage"; files?: InitialFiles }
  | /** Like `storage`, and also copied to memory while its disk is full. */ {
      kind: "writable-storage";
      files?: InitialFiles;
    }
  | /** Storage for one hook's version of the autoload path `name`. */ {
      kind: "hook-state";
      name: string;
      migratedPath: string;
    }
  | /** The snapshot at `path` of code that needs no approval. */ {
      kind: "snapshot";
      places: UserDirectories;
      trees: ReadonlyMap<string, Tree>;
    }
  | /** The mtime of the storage at `path`, which keeps it from being reclaimed. */ { kind: "usage" }
  | /** The migration of the private directory at `path` from release 0.1.0. */ { kind: "migration" }
);

/** Access rules, and the steps that create their paths. */
export interface Requirements {
  access: AccessRule[];
  preparation: PreparationStep[];
}

export interface PreparedSpec {
  spec: SandboxSpec;
  /** Writes to HOME, /tmp or plugin data may fail for lack of space. */
  isDiskFull: boolean;
}

/** Performs `steps` in order. In the returned spec, storage that fell back to memory replaces its path on disk. */
export function prepareSpec(spec: SandboxSpec, steps: readonly PreparationStep[]): PreparedSpec {
  const prepared = { spec, isDiskFull: false };
  for (const step of steps) {
    const { path = step.path, isFull = false } = performStep(step);
    if (path !== step.path) prepared.spec = relocateStorage(prepared.spec, step.path, path);
    prepared.isDiskFull ||= isFull;
  }
  return prepared;
}

function performStep(step: PreparationStep): { path?: string; isFull?: boolean } {
  switch (step.kind) {
    case "storage":
      return { path: ensureDirectory(step.path, createFileWriter(step.files)) };
    case "writable-storage":
      return ensureWritableDirectory(step.path, createFileWriter(step.files));
    case "hook-state":
      return {
        path: ensureDirectory(step.path, (temporaryPath) =>
          populateHookState(temporaryPath, step.name, step.migratedPath),
        ),
      };
    case "file":
      ensureFile(step.path, step.mode);
      return {};
    case "directory":
      if (getFileType(step.path) !== "directory") mkdirSync(step.path, { recursive: true });
      return {};
    case "snapshot":
      storeSnapshots(step.places, step.trees);
      return {};
    case "usage":
      recordUsage(step.path);
      return {};
    case "migration":
      migrateSharedPackages(step.path);
      return {};
  }
}

function createFileWriter(files: InitialFiles | undefined): ((directory: string) => void) | undefined {
  if (!files) return undefined;
  return (directory) => {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(directory, name)), { recursive: true });
      writeFileSync(join(directory, name), content);
    }
  };
}

function recordUsage(path: string): void {
  const seconds = Date.now() / 1000;
  try {
    utimesSync(path, seconds, seconds);
  } catch {
    // The storage fell back to memory, or its disk is read-only.
  }
}

function ensureFile(path: string, mode: number | undefined): void {
  if (pathExists(path)) return;
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(path, "", { flag: "a", mode });
  } catch (error) {
    // Another process may have created `path` first, without write permission.
    if (!pathExists(path)) throw error;
  }
}

function relocateStorage(spec: SandboxSpec, diskPath: string, memoryPath: string): SandboxSpec {
  const replaceDiskPath = (text: string): string => text.replaceAll(diskPath, memoryPath);
  if (spec.unsandboxed) {
    const env = Object.fromEntries(Object.entries(spec.env).map(([name, value]) => [name, replaceDiskPath(value)]));
    return { ...spec, argv: spec.argv.map(replaceDiskPath), env };
  }
  const access = spec.access.map((rule): AccessRule => {
    if (rule.kind === "write" && rule.path === diskPath) return { kind: "private", path: diskPath, source: memoryPath };
    const isStorage = rule.kind === "private" || rule.kind === "support";
    return isStorage && isWithin(rule.source, diskPath) ? { ...rule, source: replaceDiskPath(rule.source) } : rule;
  });
  const storage = spec.storage?.map((entry) => ({
    ...entry,
    directories: entry.directories.includes(diskPath) ? [...entry.directories, memoryPath] : entry.directories,
  }));
  return { ...spec, access, ...(storage && { storage }) };
}
