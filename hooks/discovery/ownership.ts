import { statSync } from "node:fs";
import { dirname } from "node:path";
import type { Problem } from "../../system/errors.ts";
import { resolveRealPath } from "../../system/paths.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { isUnmappedRoot } from "../../system/root-owner.ts";
import { tryStat } from "../../system/stat.ts";

/**
 * Returns the first of `path` and its ancestors that a non-root user can write. Also checks the real path of `path`.
 */
export function findNonRootWritablePath(path: string): string | undefined {
  for (const start of new Set([path, resolveRealPath(path)])) {
    for (let ancestor = start; ancestor !== "/"; ancestor = dirname(ancestor)) {
      const stats = tryStat(ancestor, statSync);
      // In a sticky directory such as /tmp, other users can create files but cannot replace root's.
      const isSticky = ancestor !== start && ancestor !== dirname(start) && stats && stats.mode & 0o1000;
      if (!stats) continue;
      const isRootOwned = stats.uid === 0 || isUnmappedRoot(ancestor, stats.uid);
      if (!isRootOwned || (stats.mode & 0o022 && !isSticky)) return ancestor;
    }
  }
  return undefined;
}

export function findOwnershipProblem(path: string): Problem | undefined {
  const writablePath = findNonRootWritablePath(path);
  if (!writablePath) return undefined;
  const message = `This path is managed, but a user other than root can write ${writablePath}. As root: chown root ${quoteShellWord(writablePath)} && chmod go-w ${quoteShellWord(writablePath)}`;
  return { code: "managed-writable", file: path, line: null, message, severity: "error" };
}
