import { extname, relative } from "node:path";
import { getGrantValues } from "../../policies/grants.ts";
import { expandPath, isWithin, resolveRealPath } from "../../system/paths.ts";
import { findExistingAncestor, getFileType } from "../../system/stat.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { type AccessRule, findCoveringRule, isHostPathVisible } from "../sandbox/access.ts";
import { isProtectedPath } from "./masks/inspect-root.ts";
import type { PreparationStep, Requirements } from "./preparation.ts";

/** Extends `baseAccess` with the `read:` and `write:` grants. A rule needs an existing path, so a writable one is created. */
export function planGrantedPaths(
  context: ProjectContext,
  grants: readonly string[],
  baseAccess: readonly AccessRule[],
): Requirements {
  const { places, project } = context;
  const access = [...baseAccess];
  const preparation: PreparationStep[] = [];
  for (const kind of ["read", "write"] as const) {
    for (const grantedPath of getGrantValues(grants, kind)) {
      const path = expandPath(grantedPath, places.home, project.root);
      const realPath = resolveRealPath(path);
      // Ignores a project symlink that resolves outside the project, because sandboxed code may have created it.
      if (project.mountable && isWithin(path, project.root) && !isWithin(realPath, project.root)) continue;
      // An empty `.mcp.json` or `.git` would break the programs that load it, so the hook creates such a path itself.
      // It cannot do that inside an existing protected directory, which is read-only.
      const isCreatedByHook =
        findCoveringRule(realPath, baseAccess)?.kind === "write" &&
        isProtectedPath(relative(project.root, realPath)) &&
        !isProtectedPath(relative(project.root, findExistingAncestor(realPath)));
      if (kind === "write" && !getFileType(realPath) && !isCreatedByHook)
        preparation.push({
          kind: grantedPath.endsWith("/") || !extname(realPath) ? "directory" : "file",
          path: realPath,
        });
      const isInProject = realPath !== project.root && isWithin(realPath, project.root);
      // The project is already readable. `planMasks` exposes a secret file that the grant names.
      if (kind === "read" && isInProject && project.mountable) continue;
      if (realPath !== path && !isHostPathVisible(path, access))
        access.push({ kind: "alias", path, source: realPath, writable: kind === "write" });
      access.push({ kind, path: realPath });
    }
  }
  return { access, preparation };
}

/** Returns the real paths of the grants of `kind`. */
export function listGrantedPaths(
  { places, project }: Pick<ProjectContext, "places" | "project">,
  grants: readonly string[],
  kind: "read" | "write",
): Set<string> {
  return new Set(
    getGrantValues(grants, kind).map((path) => resolveRealPath(expandPath(path, places.home, project.root))),
  );
}
