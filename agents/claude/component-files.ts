import { statSync } from "node:fs";
import { resolve } from "node:path";
import { isRecord } from "../../system/errors.ts";
import type { FileStamps } from "../../system/file-stamps.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { ComponentRoot } from "../components.ts";
import { toRecord } from "../plugins.ts";

/** Few files have this key, and only those are parsed as YAML. */
export const HOOKS_KEY = /^\s*["']?hooks["']?\s*:/m;

/** Bounds the walk if a link leads to a large tree. */
const MAX_DIRECTORIES = 1000;

/** Returns the paths inside the plugin at `root` that its manifests list under `key`. */
export function listManifestPaths({ directory, plugin }: ComponentRoot, key: string): string[] {
  return (plugin?.manifests ?? [])
    .flatMap(({ [key]: value }) =>
      isRecord(value) ? Object.values(value).map((entry) => toRecord(entry).source) : value,
    )
    .flatMap((path) => (typeof path === "string" ? resolve(directory, path) : []))
    .filter((path) => isWithin(path, directory));
}

/** Lists the Markdown files of `root` under `key`, each with the directory or file through which it was found. */
export function listComponentFiles(
  root: ComponentRoot,
  key: "commands" | "agents",
  stamps: FileStamps,
): { file: string; searchPath: string }[] {
  // The paths in a plugin's own manifest replace the default directory.
  const defaultPaths = root.plugin?.manifests[0]?.[key] ? [] : [resolve(root.directory, key)];
  const visited = new Set<string>();
  return [...new Set([...defaultPaths, ...listManifestPaths(root, key)])].flatMap((searchPath) =>
    listMarkdownFiles(searchPath, stamps, visited).map((file) => ({ file, searchPath })),
  );
}

/** `visited` holds real paths, because links can form a cycle. */
function listMarkdownFiles(path: string, stamps: FileStamps, visited: Set<string>): string[] {
  if (path.endsWith(".md")) return stamps.has(path) ? [path] : [];
  const entries = listEntries(path, stamps);
  const realPath = entries.length > 0 ? resolveRealPath(path) : undefined;
  if (!realPath || visited.has(realPath) || visited.size >= MAX_DIRECTORIES) return [];
  visited.add(realPath);
  return entries.flatMap((entry) => listMarkdownFiles(entry, stamps, visited));
}

/** Returns nothing if `directory` is not a readable directory, which the agent also skips. */
export function listEntries(directory: string, stamps: FileStamps): string[] {
  try {
    return stamps.has(directory) && tryStat(directory, statSync)?.isDirectory() ? stamps.list(directory) : [];
  } catch {
    return [];
  }
}

/** Returns the `roots` that have one of `levels`, in the order of `levels`. */
export function selectRoots<Root extends ComponentRoot>(
  roots: readonly Root[],
  levels: readonly ComponentRoot["level"][],
): Root[] {
  return levels.flatMap((level) => roots.filter((root) => root.level === level));
}

export function qualifyName({ plugin, subdirectory }: ComponentRoot, name: string): string {
  const qualifier = plugin?.name ?? subdirectory;
  return qualifier === undefined ? name : `${qualifier}:${name}`;
}
