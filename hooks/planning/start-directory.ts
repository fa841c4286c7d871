import { join, relative } from "node:path";
import { tryStat } from "../../system/stat.ts";
import { type CodeManifest, listScripts } from "../trust/code.ts";
import { expandRootPlaceholder, type PathRoots } from "../trust/path-roots.ts";
import type { AgentLocation } from "./checkouts.ts";

export interface StartDirectory {
  directory: string | undefined;
  /** The values that a relative path and `git rev-parse --show-toplevel` give to the roots in `directory`. */
  roots: PathRoots;
}

/**
 * Selects the directory in which a hook starts: the agent's. If the command has a relative script path that does not
 * exist there, selects `roots.project`, or its counterpart in the worktree that the agent is in.
 */
export function selectStartDirectory(
  code: CodeManifest,
  roots: PathRoots,
  location: AgentLocation | undefined,
): StartDirectory {
  const fallback = { directory: code.startsAtBase ? roots.project : undefined, roots };
  if (!location) return fallback;
  const repository = location.checkout.root;
  if (!code.startsAtBase) return { directory: location.directory, roots: { ...roots, repository } };

  const hasScripts = (project: string): boolean => {
    const scripts = listScripts(code).filter(({ written, missing }) => !missing && written.startsWith("{project}"));
    return (
      scripts.length > 0 &&
      scripts.every(({ written }) => tryStat(expandRootPlaceholder(written, { ...roots, project })))
    );
  };
  const base = join(repository, relative(roots.repository, roots.project));
  const candidates = [
    ...(hasScripts(location.directory) ? [location.directory] : []),
    ...(location.isSameRepository ? [base, repository] : []),
  ];
  const directory = candidates.find((candidate) => tryStat(candidate)?.isDirectory());
  return directory ? { directory, roots: { ...roots, project: directory, repository } } : fallback;
}
