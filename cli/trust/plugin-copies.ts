import { relative } from "node:path";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import { readTree } from "../../hooks/trust/tree.ts";

/** Merges those of `groups`, each the hooks of one plugin or file, that are identical copies of a plugin. */
export function mergePluginCopies(groups: readonly AnyResolved[][]): AnyResolved[][] {
  const namesakes = Map.groupBy(groups, (group) => group[0]?.declaration.plugin?.name ?? group);
  return [...namesakes.values()].flatMap((copies) => {
    if (copies.length === 1) return copies;
    // A pin omits the file that declares its hook, and each agent can have its own such file.
    const configNames = copies.flat().map(({ declaration: { plugin, file } }) => relative(plugin?.root ?? "", file));
    const byContent = Map.groupBy(copies, (copy) => hashPluginCode(copy, configNames) ?? copy);
    return Array.from(byContent.values(), (equalCopies) => equalCopies.flat());
  });
}

/** Returns `undefined` if one of `hooks` does not pin the plugin's directory, or if a file cannot be read. */
function hashPluginCode(hooks: readonly AnyResolved[], excludedNames: readonly string[]): string | undefined {
  const trees = new Map(
    hooks.map(({ current: { code, trees } }) => {
      const hash = code.pins.find(({ path }) => path === "{plugin}")?.hash ?? "";
      return [hash, trees.get(hash)];
    }),
  );
  const hashes = new Set<string>();
  for (const tree of trees.values()) {
    if (!tree) return undefined;
    try {
      hashes.add(readTree({ ...tree, entries: tree.entries.filter(({ name }) => !excludedNames.includes(name)) }).hash);
    } catch {
      return undefined;
    }
  }
  return [...hashes].sort().join();
}
