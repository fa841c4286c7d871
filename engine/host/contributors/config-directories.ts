import { join } from "node:path";
import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import {
  type ConfigOwner,
  getProjectConfigPaths,
  getUserConfigPaths,
  getUserDirectory,
  LOCATIONS,
} from "../../../agents/locations.ts";
import type { ConfigFolder } from "../../../extensions/api/index.ts";
import { listConfigOwners } from "../../../hooks/runtime/index.ts";
import { type ConfigFile, isProblem, readConfigFile } from "../../../system/config-file.ts";
import type { ThreadState } from "../state/thread-state.ts";

/** Agents also read this directory, although it contains no hooks. */
const SHARED_DIRECTORY = ".agents";

export function listConfigDirectories({ host, dependencies: { hooks } }: ThreadState): ConfigFolder[] {
  const { places, project } = hooks;
  const owners = listConfigOwners(host.options.hooks?.host);
  const documentsByPath = new Map<string, ConfigFile[]>();

  const readDocuments = (paths: readonly string[]): ConfigFile[] =>
    paths.flatMap((path) =>
      documentsByPath.getOrInsertComputed(path, () => {
        const document = readConfigFile(path, hooks.policy().settings["limits.config_bytes"]);
        return isProblem(document) ? [] : [document];
      }),
    );

  /** `readers` are the programs that read `path`. Their settings apply to its skills. */
  const createDirectory = (
    readers: readonly ConfigOwner[],
    path: string,
    origin: Pick<ConfigFolder, "source" | "root" | "plugin">,
  ): ConfigFolder => ({
    path,
    ...origin,
    getSkillRestriction(skill) {
      const restrictions = readers.map((owner) =>
        owner === "hookcell"
          ? undefined
          : AGENT_DEFINITIONS[owner].settings.getSkillRestriction(skill, {
              user: readDocuments(getUserConfigPaths(owner, places)),
              project: readDocuments(project.folders.flatMap((base) => getProjectConfigPaths(owner, base))),
              home: places.home,
            }),
      );
      return restrictions.includes("disabled") ? "disabled" : restrictions.find(Boolean);
    },
  });

  const managed = { source: "managed", root: null } as const;
  const user = { source: "user", root: null } as const;
  const inProject = { source: "project", root: project.root } as const;
  return [
    ...owners.flatMap((owner) => {
      const { managedDirectory, projectDirectory } = LOCATIONS[owner];
      // Codex has `/etc/codex/skills`, and Claude Code has `/etc/claude-code/.claude/skills`.
      return ["", projectDirectory].map((name) => createDirectory([owner], join(managedDirectory, name), managed));
    }),
    ...owners.map((owner) => createDirectory([owner], getUserDirectory(owner, places), user)),
    createDirectory(owners, join(places.home, SHARED_DIRECTORY), user),
    ...project.folders.flatMap((base) => [
      ...owners.map((owner) => createDirectory([owner], join(base, LOCATIONS[owner].projectDirectory), inProject)),
      createDirectory(owners, join(base, SHARED_DIRECTORY), inProject),
    ]),
    ...hooks.plugins().map(({ name, root }) => createDirectory(owners, root, { source: "plugin", root, plugin: name })),
  ];
}
