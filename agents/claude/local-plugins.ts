import { basename, join, resolve } from "node:path";
import { sha256 } from "../../system/hash.ts";
import { getNestedValue } from "../../system/json.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { getSettingsSource, type InstalledPlugin, type PluginSearchContext } from "../plugins.ts";
import { listEntries } from "./component-files.ts";

export const MANIFEST = ".claude-plugin/plugin.json";
export const DIRECTORIES_VARIABLE = "CLAUDE_CODE_PLUGIN_DIRS";

/** Lists the plugins that load from a directory without being installed: `NAME@inline` and `NAME@skills-dir`. */
export function listLocalPlugins(context: PluginSearchContext): InstalledPlugin[] {
  const { userDirectory, projectRoot, projectDirectories, componentStamps, home, env, read } = context;
  const hasManifest = (root: string): boolean => componentStamps.has(join(root, MANIFEST));
  const listChildPlugins = (directory: string): string[] => listEntries(directory, componentStamps).filter(hasManifest);
  const listInlineRoots = (paths: readonly string[]): string[] =>
    paths
      .map((path) => resolve(path.replace(/^~(?=\/|$)/, () => home)))
      .filter((path) => !context.isOwnDirectory(path))
      .flatMap((path) => {
        const children = hasManifest(path) || componentStamps.has(join(path, "hooks")) ? [] : listChildPlugins(path);
        return children.length > 0 ? children : path;
      });

  function describePlugin(
    root: string,
    marketplace: string,
    { isSessionOnly = false, isInProject = false },
  ): InstalledPlugin {
    const name = read(join(root, MANIFEST))?.data.name;
    const id = `${typeof name === "string" && name ? name : basename(root)}@${marketplace}`;
    // A project chooses its plugin's name, and must not get the data of the user's plugin with that name.
    const dataName = isInProject ? `${id}-${sha256(projectRoot).slice(0, 12)}` : id;
    return { id, root, data: getDataDirectory(userDirectory, dataName), isSessionOnly, isInProject };
  }

  // The value in the settings replaces the process's value.
  const configured = listTrustedSettings(context)
    .map(({ data }) => getNestedValue(data, ["env", DIRECTORIES_VARIABLE]))
    .findLast((value) => typeof value === "string");
  const splitPaths = (value = ""): string[] => value.split(":").filter((path) => /^[/~]/.test(path));
  const sessionPaths = [
    ...context.flagDirectories,
    ...(configured === undefined ? splitPaths(env[DIRECTORIES_VARIABLE]) : []),
  ];
  const isProjectPath = (root: string): boolean =>
    projectDirectories.length > 0 && isWithin(resolveRealPath(root), projectRoot);
  return [
    ...listInlineRoots(sessionPaths).map((root) =>
      describePlugin(root, "inline", { isSessionOnly: true, isInProject: isProjectPath(root) }),
    ),
    ...listInlineRoots(splitPaths(configured)).map((root) => describePlugin(root, "inline", {})),
    ...[userDirectory, ...projectDirectories].flatMap((directory) =>
      listChildPlugins(join(directory, "skills")).map((root) =>
        describePlugin(root, "skills-dir", { isInProject: directory !== userDirectory }),
      ),
    ),
  ].filter((plugin) => !isDisabled(plugin, context));
}

export function getDataDirectory(userDirectory: string, id: string): string {
  return join(userDirectory, "plugins/data", id.replace(/[^\w-]/g, "-"));
}

/** Returns the user's and the managed settings, in ascending precedence. */
export function listTrustedSettings(context: PluginSearchContext): PluginSearchContext["settings"] {
  return ["user", "managed"].flatMap((source) =>
    context.settings.filter(({ file }) => getSettingsSource(file, context) === source),
  );
}

/** A project's settings can disable only the project's own plugin. */
function isDisabled({ id, isInProject }: InstalledPlugin, context: PluginSearchContext): boolean {
  const states = (isInProject ? context.settings : listTrustedSettings(context)).map(({ data }) =>
    getNestedValue(data, ["enabledPlugins", id]),
  );
  return states.findLast((state) => state !== undefined) === false;
}
