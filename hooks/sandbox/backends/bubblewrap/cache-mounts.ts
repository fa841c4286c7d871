import { join } from "node:path";
import type { AccessRule, CacheRule } from "../../access.ts";
import { getLimitations } from "./limitations.ts";
import { buildTmpfsArguments } from "./tmpfs.ts";

/**
 * Returns bubblewrap's arguments for `rule`: an overlay whose upper layer is in memory. Without overlays, the cache is
 * read-only, or its `contentEntries` are read-only in a directory in memory.
 */
export function buildCacheArguments(rule: CacheRule, limitBytes: number | undefined): string[] {
  const limitations = getLimitations();
  const { path, source, hiddenEntries, contentEntries } = rule;
  const hideArguments = hiddenEntries.flatMap((name) => buildTmpfsArguments(join(path, name), limitBytes));
  if (!limitations.has("overlay")) return ["--overlay-src", source, "--tmp-overlay", path, ...hideArguments];
  if (rule.isOptional) return [];
  if (!contentEntries) return ["--ro-bind", source, path, ...hideArguments];
  return [
    ...buildTmpfsArguments(path, limitBytes),
    ...contentEntries
      .filter((name) => !hiddenEntries.includes(name))
      .flatMap((name) => ["--ro-bind-try", join(source, name), join(path, name)]),
  ];
}

/** Returns one path in the sandbox for each file system in memory that `buildCacheArguments` makes writable. */
export function listCacheFileSystems(access: readonly AccessRule[]): string[] {
  const hasOverlays = !getLimitations().has("overlay");
  const paths = access.flatMap((rule) => {
    if (rule.kind !== "cache") return [];
    const hiddenPaths = rule.hiddenEntries.map((name) => join(rule.path, name));
    // The upper layers of all overlays are in the tmpfs of the sandbox's root.
    if (hasOverlays) return ["/", ...hiddenPaths];
    if (rule.isOptional) return [];
    return rule.contentEntries ? [rule.path] : hiddenPaths;
  });
  return [...new Set(paths)];
}
