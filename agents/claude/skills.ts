import { basename, dirname, join, relative } from "node:path";
import type { FileStamps } from "../../system/file-stamps.ts";
import { resolveRealPath } from "../../system/paths.ts";
import type { Component, ComponentReader, ComponentRoot } from "../components.ts";
import {
  HOOKS_KEY,
  listComponentFiles,
  listEntries,
  listManifestPaths,
  qualifyName,
  selectRoots,
} from "./component-files.ts";

const SKILL_FILE = "SKILL.md";

/** In descending precedence. A skill of any level takes precedence over a command. */
const COMMAND_LEVELS = ["managed", "user", "project", "added", "plugin"] as const;
const SKILL_LEVELS = [...COMMAND_LEVELS, "nested"] as const;

export function listSkills<Root extends ComponentRoot>(
  roots: readonly Root[],
  reader: ComponentReader,
): Component<Root>[] {
  const entries = [
    ...selectRoots(roots, SKILL_LEVELS).flatMap((root) => listSkillEntries(root, reader.stamps)),
    ...selectRoots(roots, COMMAND_LEVELS).flatMap((root) => listCommandEntries(root, reader.stamps)),
  ].map((entry) => ({ ...entry, name: qualifyName(entry.root, entry.localName) }));
  const filesByName = new Map(entries.toReversed().map(({ name, file }) => [name, file]));

  return entries.flatMap(({ root, file, name, localName, isCommand }) => {
    const text = reader.readText(file);
    const document = text && HOOKS_KEY.test(text) ? reader.parseText(file, text) : undefined;
    if (!document) return [];
    const { name: declaredName, context } = document.data;
    const { subdirectory } = root;
    const localNames = typeof declaredName === "string" && !isCommand ? [localName, declaredName] : [localName];
    // A nested skill has its unqualified name until Claude Code loads another skill with that name.
    const names = localNames.flatMap((local) => [qualifyName(root, local), ...(subdirectory ? [local] : [])]);
    const aliases = [...new Set(names)].filter((alias) => !filesByName.has(alias));
    const directory = isCommand || root.plugin ? undefined : resolveRealPath(dirname(file));
    const ignoredReason = [
      isCommand && root.plugin && "Claude Code ignores the hooks of a plugin's command",
      context === "fork" && "Claude Code ignores the hooks of a forked skill",
      filesByName.get(name) !== file && `${filesByName.get(name)} has the same name`,
    ].find((reason) => typeof reason === "string");
    const activation = { kind: "skill", name, aliases, directory, subdirectory } as const;
    return { root, document, activation, ignoredReason };
  });
}

function listSkillEntries<Root extends ComponentRoot>(root: Root, stamps: FileStamps) {
  const { directory, plugin } = root;
  const customPaths = listManifestPaths(root, "skills");
  const skillDirectories = [join(directory, "skills"), ...customPaths].flatMap((path) => listEntries(path, stamps));
  // In a `skills` directory, a plugin's root is already listed as an ordinary skill.
  const isRootSkill = plugin && skillDirectories.length === 0 && basename(dirname(directory)) !== "skills";
  return [...new Set([...skillDirectories, ...customPaths, ...(isRootSkill ? [directory] : [])])]
    .map((path) => ({ root, file: join(path, SKILL_FILE), localName: basename(path), isCommand: false }))
    .filter(({ file }) => stamps.has(file));
}

/** In a directory of commands, a `SKILL_FILE` is a skill that is named after its directory. */
function listCommandEntries<Root extends ComponentRoot>(root: Root, stamps: FileStamps) {
  return listComponentFiles(root, "commands", stamps).map(({ file, searchPath }) => {
    const isCommand = basename(file) !== SKILL_FILE || file === searchPath;
    const path = relative(searchPath, isCommand ? file : dirname(file)) || basename(searchPath);
    return { root, file, localName: path.replace(/\.md$/, "").replaceAll("/", ":"), isCommand };
  });
}
