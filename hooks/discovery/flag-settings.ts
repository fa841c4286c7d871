import { dirname } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import type { Origin } from "./declaration.ts";
import { findProject, type Project } from "./project.ts";

/**
 * Returns the origin of `file`, which an agent's `--settings` flag names. A file in this project or in any repository
 * is a project's, so that it gets neither the user's default grants nor the user's approvals.
 */
export function getFlagSettingsOrigin(
  file: string,
  project: Project,
  places: UserDirectories,
): Pick<Origin, "source" | "scope"> {
  const [container] = [file, resolveRealPath(file)]
    .filter((path) => !isWithin(path, places.state))
    .flatMap((path) => {
      if (project.mountable && isWithin(path, project.root)) return project;
      const enclosing = findProject(dirname(path), places.home);
      return enclosing.git ? enclosing : [];
    });
  return container
    ? { source: "project", scope: `settings:${container.checkout}` }
    : { source: "user", scope: "settings" };
}
