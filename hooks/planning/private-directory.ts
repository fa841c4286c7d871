import { join } from "node:path";
import { sha256 } from "../../system/hash.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { GLOBAL_GIT_CONFIG } from "./git-settings.ts";
import { planOriginRecord } from "./orphaned-homes.ts";
import type { Requirements } from "./preparation.ts";

/** Plans the HOME and /tmp in `privateDirectory`, which persist between events. */
export function planSharedDirectories(privateDirectory: string, homePath: string, projectRoot: string): Requirements {
  const [home, tmp] = [join(privateDirectory, "home"), join(privateDirectory, "tmp")];
  return {
    access: [
      { kind: "private", path: "/tmp", source: tmp },
      { kind: "private", path: homePath, source: home },
    ],
    preparation: [
      { kind: "migration", path: privateDirectory },
      { kind: "writable-storage", path: home, files: { ".gitconfig": GLOBAL_GIT_CONFIG } },
      { kind: "writable-storage", path: tmp },
      planOriginRecord(privateDirectory, projectRoot),
    ],
  };
}

/** Returns the directory that stores the sandbox state for `name` in `project`. */
export function getPrivateDirectory(
  { places, project }: Pick<ProjectContext, "places" | "project">,
  name: string,
): string {
  return join(places.state, "homes", sha256(`${name}\0${project.root}`).slice(0, 16));
}
