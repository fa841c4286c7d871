import { readlinkSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { isPatchText, listPatchPaths } from "../../agents/patch.ts";
import { isRecord } from "../../system/errors.ts";
import { resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";

/** The metadata of one directory entry. No ancestor of `path` is a symlink. */
export type PathEntry = { path: string } & ({ type: "file" | "directory" } | { type: "symlink"; target: string });

export interface ToolCall {
  cwd?: string | undefined;
  tool_input?: unknown;
}

/** An existing file or directory that a tool call names. */
export interface CallPath {
  /** The real path. */
  path: string;
  type: "file" | "directory";
  /** The entries that the kernel visits to resolve the name. The last one is `path`. */
  lookup: PathEntry[];
}

/** The fields of `tool_input` that hold a path or a list of paths. */
const PATH_FIELDS = ["file_path", "notebook_path", "filePath", "path", "absolute_path", "paths", "include"];
/** The fields of `tool_input` that hold the directory in which a tool runs. */
const DIRECTORY_FIELDS = ["dir_path", "workdir"];
const MAX_COMMAND_LENGTH = 16 * 1024;
const MAX_WORD_COUNT = 256;
const MAX_BASE_COUNT = 4;
/** The maximum number of entries in one lookup, which also terminates a symlink loop. */
const MAX_LOOKUP_LENGTH = 128;
const SHELL_WORD = /(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\;|&<>()`])+/g;
const WORD_SEPARATOR = /[\s"'\\;|&<>()`=@]+/;

/**
 * Returns the existing files and directories that `call` names: in a path field of its input, in a patch, or as a
 * literal word of a shell command. Globs and variables other than HOME are not expanded.
 */
export function listCallPaths(call: ToolCall, home: string): CallPath[] {
  const { fieldLookups, wordLookups } = traceCall(call, home);
  return [...fieldLookups, ...wordLookups].flatMap(({ entries, isComplete }): CallPath[] => {
    const entry = entries.at(-1);
    return isComplete && entry && entry.type !== "symlink" ? [{ ...entry, lookup: entries }] : [];
  });
}

/**
 * Returns the entries that the kernel visits to resolve each path of a tool call: its `cwd`, the files that it names,
 * and each word of its command that resolves through a symlink.
 */
export function listCallLookups(call: ToolCall, home: string): PathEntry[][] {
  const { cwdLookups, fieldLookups, wordLookups } = traceCall(call, home);
  const symlinkLookups = wordLookups.filter(({ entries }) => entries.some(({ type }) => type === "symlink"));
  return [...cwdLookups, ...fieldLookups, ...symlinkLookups].map(({ entries }) => entries);
}

interface Lookup {
  entries: PathEntry[];
  /** Whether every component exists. */
  isComplete: boolean;
}

/** Memoized by `call`, which the hooks of one event and dialect share. The result lasts until the next microtask. */
const traceCache = new Map<ToolCall, ReturnType<typeof traceCallPaths>>();

function traceCall(call: ToolCall, home: string): ReturnType<typeof traceCallPaths> {
  if (traceCache.size === 0) queueMicrotask(() => traceCache.clear());
  return traceCache.getOrInsertComputed(call, () => traceCallPaths(call, home));
}

function traceCallPaths(
  { cwd, tool_input: toolInput }: ToolCall,
  home: string,
): Record<"cwdLookups" | "fieldLookups" | "wordLookups", Lookup[]> {
  if (typeof cwd !== "string" || !isAbsolute(cwd)) return { cwdLookups: [], fieldLookups: [], wordLookups: [] };
  const input = isRecord(toolInput) ? toolInput : {};
  const realCwd = resolveRealPath(cwd);
  const lookUpPath = (path: string, base = realCwd): Lookup =>
    traceLookup(
      path.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, () => home),
      base,
    );
  const getStrings = (fields: readonly string[]): string[] =>
    fields.flatMap((field) => input[field]).filter((value) => typeof value === "string");

  const command = getStrings(["command"]).join(" ");
  const paths = [...getStrings([...PATH_FIELDS, ...DIRECTORY_FIELDS]), ...listPatchPaths(command)];
  // The content of a patch is not a command, and may mention any path.
  const words = isPatchText(command) ? [] : splitCommand(command.slice(0, MAX_COMMAND_LENGTH));
  const baseDirectories = [realCwd];
  const changedDirectories = words.filter((_, index) => ["cd", "pushd", "-C"].includes(words[index - 1] ?? ""));
  for (const directory of [...getStrings(DIRECTORY_FIELDS), ...changedDirectories]) {
    if (baseDirectories.length === MAX_BASE_COUNT) break;
    const { entries, isComplete } = lookUpPath(directory, baseDirectories.at(-1));
    const entry = entries.at(-1);
    if (isComplete && entry?.type === "directory") baseDirectories.push(entry.path);
  }
  return {
    cwdLookups: [lookUpPath(cwd)],
    fieldLookups: paths.slice(0, MAX_WORD_COUNT).map((path) => lookUpPath(path)),
    wordLookups: [...new Set(words)]
      .slice(0, MAX_WORD_COUNT)
      .flatMap((word) => baseDirectories.map((base) => lookUpPath(word, base))),
  };
}

/** Returns each word without its quotes, followed by its parts, because a quoted word may be a nested command. */
function splitCommand(command: string): string[] {
  return (command.match(SHELL_WORD) ?? []).flatMap((word) => {
    const parts = word.split(WORD_SEPARATOR).filter(Boolean);
    return parts.length > 1 ? [word.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, "$1$2$3"), ...parts] : parts;
  });
}

/** Stops at the first component that does not exist. `base` must be a real path. */
function traceLookup(path: string, base: string): Lookup {
  const entries: PathEntry[] = [];
  const components = path.split("/", MAX_LOOKUP_LENGTH + 1);
  let directory = isAbsolute(path) ? "/" : base;
  while (components.length > 0 && entries.length < MAX_LOOKUP_LENGTH) {
    const entry = readEntry(join(directory, components.shift() ?? ""));
    if (!entry) return { entries, isComplete: false };
    entries.push(entry);
    if (entry.type === "symlink") {
      if (isAbsolute(entry.target)) directory = "/";
      components.unshift(...entry.target.split("/"));
    } else directory = entry.path;
  }
  return { entries, isComplete: components.length === 0 };
}

function readEntry(path: string): PathEntry | undefined {
  const stats = tryStat(path);
  if (!stats?.isSymbolicLink()) return stats && { path, type: stats.isDirectory() ? "directory" : "file" };
  try {
    return { path, type: "symlink", target: readlinkSync(path) };
  } catch {
    return undefined;
  }
}
