import { basename, relative } from "node:path";
import type { DeniedAttempt } from "../../policies/denials.ts";
import { tryStat } from "../../system/stat.ts";
import { isProtectedPath } from "../planning/masks/inspect-root.ts";
import { AttemptIndex } from "./attempt-index.ts";
import type { DenialContext } from "./context.ts";
import { formatTarget, isProtected } from "./path-grants.ts";
import { SandboxView } from "./sandbox-view.ts";

/** Returns the denials for `refusedPaths`, except those that a read-only mount would have caused too. */
export function findRefusedWrites(refusedPaths: readonly string[], context: DenialContext): DeniedAttempt[] {
  if (refusedPaths.length === 0) return [];
  const { spec, workspace } = context;
  const view = new SandboxView(spec, workspace.places.state);
  const run = { ...context, view, index: new AttemptIndex([]), hasFailed: false, hasRefused: false };
  // A back end without `remapsExecutables` refuses to run or enter what exists only in the sandbox.
  const isRedirected = (path: string): boolean => /^(private|snapshot|support)$/.test(view.findRule(path)?.kind ?? "");
  return refusedPaths
    .filter((path) => view.writesThrough(path) || isRedirected(path))
    .map((path) => {
      const target = formatTarget(path, context);
      const grant = `write:${target}`;
      if (isRedirected(path)) return { operation: "execute", target, grant, isOffered: false };
      // A symlink can also be refused for its target, which no grant for the link changes.
      const relativePath = relative(view.findRule(path)?.path ?? "/", path);
      const isConfig =
        isProtectedPath(relativePath) ||
        (relativePath !== "" && isRepositoryOrPipe(path)) ||
        spec.writeProtection?.fixedPaths.includes(path) === true;
      // Landlock also refuses to run a program that was created beside a masked file.
      if (!isConfig && spec.backend === "landlock" && isProgram(path))
        return { operation: "execute", target, grant, isOffered: false };
      return { operation: "write", target, grant, isOffered: isConfig && !isProtected(path, run) };
    });
}

function isProgram(refusedPath: string): boolean {
  const stats = tryStat(refusedPath);
  return stats?.isFile() === true && (stats.mode & 0o111) !== 0;
}

/** The broker reports a bare repository by its directory, and refuses `.git` in a package too. */
function isRepositoryOrPipe(refusedPath: string): boolean {
  const stats = tryStat(refusedPath);
  return basename(refusedPath) === ".git" || stats?.isDirectory() === true || stats?.isFIFO() === true;
}
