import { readlinkSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import type { Payload } from "../schemas/generated/payload.js";
import { isRecord } from "../system/errors.ts";

/** The kernel's limit on symbolic links in one lookup. */
const MAX_LINK_COUNT = 40;

/** For each of Claude Code's file tools, the input field that holds its path. A search defaults to the working directory. */
const PATH_FIELDS = new Map<string | undefined, { field: string; isSearch?: true; globField?: string }>([
  ["Read", { field: "file_path" }],
  ["Write", { field: "file_path" }],
  ["Edit", { field: "file_path" }],
  ["MultiEdit", { field: "file_path" }],
  ["NotebookEdit", { field: "notebook_path" }],
  ["LSP", { field: "filePath" }],
  ["Grep", { field: "path", isSearch: true }],
  ["Glob", { field: "path", isSearch: true, globField: "pattern" }],
]);

/**
 * Lists the names through which the absolute `path` resolves, as Claude Code does: `path`, the target of each symbolic
 * link in its last component, and the real path. The file need not exist.
 */
export function listResolvedPaths(path: string): string[] {
  const paths = new Set([path]);
  const pending = path.split("/");
  let resolved = "/";
  for (let linkCount = 0; pending.length > 0 && linkCount <= MAX_LINK_COUNT;) {
    const next = join(resolved, pending.shift() ?? "");
    const target = readLink(next);
    if (target === undefined) {
      resolved = next;
      continue;
    }
    linkCount++;
    if (pending.length === 0) paths.add(resolve(resolved, target));
    if (isAbsolute(target)) resolved = "/";
    pending.unshift(...target.split("/"));
  }
  return [...(pending.length === 0 ? paths.add(resolved) : paths)];
}

/** Returns the absolute path that a file tool accesses, or at which a search starts. */
export function getToolPath(payload: Payload, defaultCwd: string, home: string): string | undefined {
  const { tool_name, tool_input: input, cwd = defaultCwd } = payload;
  const pathFields = PATH_FIELDS.get(tool_name);
  if (!pathFields || !isRecord(input)) return undefined;
  const glob = pathFields.globField && input[pathFields.globField];
  if (typeof glob === "string" && isAbsolute(glob)) return dirname(glob.replace(/[*?[{].*/s, "_"));
  const path = input[pathFields.field] || (pathFields.isSearch && ".");
  return typeof path === "string"
    ? resolve(
        cwd,
        path.replace(/^~(?=\/|$)/, () => home),
      )
    : undefined;
}

function readLink(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}
