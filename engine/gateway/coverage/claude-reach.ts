import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listLockExemptIds } from "../../../agents/claude/plugins.ts";
import { getUserConfigPaths } from "../../../agents/locations.ts";
import { getNestedValue } from "../../../system/json.ts";
import { getModId, getObservationPath, isModDirectory, listPluginDirectories, type ModState } from "./claude-mod.ts";
import type { RouteContext } from "./route.ts";

/** The hooks that the mod keeps Claude Code from starting: all, only plugins' hooks, or none. */
export type Reach = "all" | "plugins" | "none";

export interface ReachPrediction {
  reach: Reach;
  /** Why `reach` is not `all`, as a clause. */
  cause?: string;
  /** Set if `cause` comes from the files, and not from an earlier session. */
  isConfigured?: boolean;
  /** Some plugin has hooks that the mod would remove as the plugin loads. */
  hasPluginHooks?: boolean;
}

const OBSERVED_CAUSES = {
  plugins: "events do not reach hookcell's mod, as with an organization's account or an older version",
  none: "Claude Code did not load hookcell's mod, which needs a current version",
};

/** Returns the directory of the mod that the user's settings load. */
export function findModDirectory({ agent, config, unmanaged }: RouteContext): string | undefined {
  const [settingsPath] = getUserConfigPaths(agent, config.places);
  return listPluginDirectories(unmanaged.find(({ file }) => file === settingsPath)?.data).find(isModDirectory);
}

/** Predicts the reach of the mod in `directory` from the settings files and from the last session. */
export function predictReach(context: RouteContext, directory: string | undefined): ReachPrediction {
  const { declarations, installations } = context.config.discovery;
  const exemptIds = listLockExemptIds(context.managed);
  const roots = installations.flatMap(({ id, owner, root }) =>
    owner === context.agent && !exemptIds.includes(id) ? root : [],
  );
  const hasPluginHooks = declarations.some(({ plugin }) => plugin && roots.includes(plugin.root));
  return { ...readReach(context, directory), hasPluginHooks };
}

/** Returns the first managed file with any setting, with which Claude Code sends events past a user's mods. */
export function findManagedFile({ managed }: RouteContext): string | undefined {
  return managed.find(({ data }) => Object.keys(data).length > 0)?.file;
}

function readReach(context: RouteContext, directory: string | undefined): ReachPrediction {
  const { config, managed, unmanaged } = context;
  if (!directory || !existsSync(join(directory, "hooks/gateway.js")))
    return { reach: "none", cause: "hookcell's mod is not installed", isConfigured: true };
  const getSwitch = (data: unknown): unknown => getNestedValue(data, ["enabledPlugins", getModId(directory)]);
  const switchFile = [...unmanaged, ...managed].findLast(({ data }) => getSwitch(data) !== undefined);
  if (switchFile && getSwitch(switchFile.data) === false)
    return { reach: "none", cause: `${switchFile.file} disables hookcell's mod`, isConfigured: true };

  const path = getObservationPath(config.places, directory);
  const observed = existsSync(path) ? readFileSync(path, "utf8") : undefined;
  const managedFile = findManagedFile(context);
  if (managedFile && observed !== "none")
    return {
      reach: "plugins",
      cause: `${managedFile} makes Claude Code send events past hookcell's mod`,
      isConfigured: true,
    };
  return observed === "plugins" || observed === "none"
    ? { reach: observed, cause: OBSERVED_CAUSES[observed] }
    : { reach: "all" };
}

/** Returns the reach that `state` proves. `prediction` supplies the cause if it is correct. */
export function observeReach(state: ModState | undefined, prediction: ReachPrediction): ReachPrediction {
  // At SessionStart, a mod that receives no classic events has set its state only if it has restricted a plugin.
  const mayBeLoaded = !prediction.hasPluginHooks && !(prediction.reach === "none" && prediction.isConfigured);
  const reach = state?.interceptsEvents ? "all" : state || mayBeLoaded ? "plugins" : "none";
  if (reach === prediction.reach) return prediction;
  return reach === "all" ? { reach } : { reach, cause: OBSERVED_CAUSES[reach] };
}

/** Stores an unexpected bypass for `predictReach`, so that `list` and `doctor` agree with the agent. */
export function recordReach(
  { config }: RouteContext,
  directory: string,
  { reach, isConfigured }: ReachPrediction,
): void {
  const path = getObservationPath(config.places, directory);
  try {
    if (reach === "all" || (reach === "plugins" && isConfigured)) rmSync(path, { force: true });
    else if (!isConfigured) writeFileSync(path, reach, { mode: 0o600 });
  } catch {
    // A full disk must not block the event. The session itself has reported the bypass.
  }
}
