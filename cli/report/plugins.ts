import { getRunningPluginVersion } from "../../hooks/session/plugin-version.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { sha256 } from "../../system/hash.ts";

/** One plugin directory. */
export interface ReportedPlugin {
  name: string;
  /** The version on disk, or `null` if the plugin states none. */
  version: string | null;
  /** The earlier version that hookcell runs until the one on disk is approved. */
  approvedVersion: string | null;
  /** See `computePluginDigest`. */
  digest: string | null;
  root: string;
  /** The id in an agent's settings, such as `NAME@MARKET`. */
  id: string | null;
  /** The agents whose settings enable the plugin, or `hookcell`. */
  enabledBy: string[];
}

/** Lists the plugins of `session`, including those without hooks and those of which only a removed guard remains. */
export function listPlugins(session: HookSession, hooks: readonly AnyResolved[]): ReportedPlugin[] {
  const { plugins, installations } = session.getConfig().discovery;
  const origins = [...plugins, ...hooks.map(({ declaration }) => declaration)];
  const hooksByRoot = Map.groupBy(hooks, ({ declaration }) => declaration.plugin?.root);
  return [...Map.groupBy(origins, ({ plugin }) => plugin?.root).values()].flatMap((sameRootOrigins) => {
    const plugin = sameRootOrigins[0]?.plugin;
    if (!plugin) return [];
    const { name, root, version = null } = plugin;
    const pluginHooks = hooksByRoot.get(root) ?? [];
    const runningVersions = pluginHooks.map((hook) => getRunningPluginVersion(session.places, hook));
    return {
      name,
      version,
      approvedVersion: runningVersions.find((runningVersion) => runningVersion && runningVersion !== version) ?? null,
      digest: computePluginDigest(pluginHooks),
      root,
      id: installations.find((entry) => entry.root === root && entry.owner !== "hookcell")?.id ?? null,
      enabledBy: [...new Set(sameRootOrigins.map(({ owner }) => owner))],
    };
  });
}

/** Hashes the digests of the `hooks` that a plugin declares now. Returns `null` if it declares none. */
export function computePluginDigest(hooks: readonly { digest: string; removed?: boolean }[]): string | null {
  const digests = new Set(hooks.flatMap(({ digest, removed }) => (removed ? [] : digest)));
  return digests.size > 0 ? `sha256:${sha256([...digests].sort().join("\n"))}` : null;
}
