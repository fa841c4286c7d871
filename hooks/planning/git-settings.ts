import { readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { sha256 } from "../../system/hash.ts";
import { encodePath } from "../../system/path-encoding.ts";
import { expandPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { ProjectContext } from "../discovery/project.ts";
import type { Requirements } from "./preparation.ts";

const GIT_SETTINGS_DIRECTORY = "/run/hookcell/git";

/** The initial content of a sandbox's global git config. */
export const GLOBAL_GIT_CONFIG = `[include]\npath = ${GIT_SETTINGS_DIRECTORY}/config\n`;

/** The keys that control repository access, staging and authorship. Other keys may contain credentials. */
const ALLOWED_KEYS =
  /^(user\.(name|email)|safe\.directory|init\.defaultbranch|core\.(autocrlf|eol|safecrlf|quotepath))$/;
/**
 * Keys that need `git-write`. Git LFS writes to the git directory even for `git status`, but without its filter `git
 * add` would stage a large file's full content.
 */
const GIT_WRITE_KEYS = /^filter\.lfs\./;
const FILE_PATH_KEYS = /^core\.(excludes|attributes)file$/;
const INCLUDE_KEYS = /^include(if\..*)?\.path$/;
const MAX_FILES = 32;

/**
 * Plans a copy of the allowlisted keys of the user's git config in `privateDirectory`. Returns no rules if that copy
 * would be empty.
 */
export function planGitSettings(context: ProjectContext, privateDirectory: string, hasGitWrite: boolean): Requirements {
  const { places } = context;
  const files: string[] = [];
  const addFile = (text: string): string => `${GIT_SETTINGS_DIRECTORY}/${files.push(text) - 1}`;
  const xdgDirectory = getXdgDirectory(context);

  function filterConfigFile(file: string, depth: number): string {
    const lines = parseGitConfig(readConfigText(file)).flatMap(({ header, line, name, key, value }) => {
      if (ALLOWED_KEYS.test(name) || (hasGitWrite && GIT_WRITE_KEYS.test(name))) return `${header}\n${line}\n`;
      if (files.length >= MAX_FILES) return [];
      const path = expandPath(value, places.home, dirname(file));
      if (FILE_PATH_KEYS.test(name)) return `${header}\n${key} = ${addFile(readConfigText(path))}\n`;
      return INCLUDE_KEYS.test(name) && depth < 3
        ? `${header}\npath = ${addFile(filterConfigFile(path, depth + 1))}\n`
        : [];
    });
    return lines.join("");
  }

  const defaults = Object.entries({ excludesFile: "ignore", attributesFile: "attributes" }).flatMap(([key, name]) => {
    const text = readConfigText(join(xdgDirectory, name));
    return text ? `[core]\n${key} = ${addFile(text)}\n` : [];
  });
  const sources = listGlobalConfigFiles(context);
  const config = [...defaults, ...sources.map((file) => filterConfigFile(file, 0))].join("");
  if (!config) return { access: [], preparation: [] };

  const copyDirectory = join(privateDirectory, `git-${sha256(JSON.stringify([config, files])).slice(0, 16)}`);
  return {
    access: [{ kind: "support", path: GIT_SETTINGS_DIRECTORY, source: copyDirectory }],
    preparation: [{ kind: "storage", path: copyDirectory, files: { ...Object.fromEntries(files.entries()), config } }],
  };
}

/** Returns the paths of the user's git config, which may not exist. */
export function listGlobalConfigFiles(context: ProjectContext): string[] {
  const path = context.env.GIT_CONFIG_GLOBAL;
  return path && isAbsolute(path)
    ? [path]
    : [join(getXdgDirectory(context), "config"), join(context.places.home, ".gitconfig")];
}

/** Returns the settings of a git config file. `name` is in lower case and includes the section, as in `core.eol`. */
export function parseGitConfig(text: string): Record<"header" | "line" | "name" | "key" | "value", string>[] {
  let [header, section] = ["", ""];
  // A trailing backslash continues a value on the next line, but does not continue a comment.
  const joinedText = text.replace(/^[ \t]*[#;].*|\\(\r?\n|.)/gm, (match, escaped?: string) =>
    escaped?.endsWith("\n") ? "" : match,
  );
  return joinedText.split(/\r?\n/).flatMap((sourceLine) => {
    const [, sectionHeader, line = ""] = /^\s*(\[(?:[^\]"]|"(?:\\.|[^"\\])*")*\])?\s*(.*)$/.exec(sourceLine) ?? [];
    if (sectionHeader) [header, section] = [sectionHeader, sectionHeader.replace(/\s+"/, ".").replace(/[[\]"]/g, "")];
    const [, key, value = ""] = /^([\w-]+)\s*=\s*((?:"[^"]*"|[^"#;])*)/.exec(line) ?? [];
    const name = `${section}.${key}`.toLowerCase();
    return key ? { header, line, name, key, value: value.trim().replaceAll('"', "") } : [];
  });
}

function getXdgDirectory({ places, env }: ProjectContext): string {
  return join(env.XDG_CONFIG_HOME || join(places.home, ".config"), "git");
}

export function readConfigText(file: string): string {
  const stats = tryStat(file, statSync);
  try {
    return stats?.isFile() && stats.size < 1024 * 1024 ? readFileSync(encodePath(file), "utf8") : "";
  } catch {
    return "";
  }
}
