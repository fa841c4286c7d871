import { type AnalyzedHook, readCurrentFiles, type SourceFile } from "../../analysis/sources.ts";
import type { Declaration } from "../../discovery/declaration.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { buildCodeManifest, type TreeHasher } from "../../trust/code.ts";
import { scanTree } from "../../trust/tree.ts";

export interface LoadedHookCode extends AnalyzedHook {
  declaration: Declaration;
  /** All pinned files of the hook. */
  files: readonly SourceFile[];
}

/**
 * Returns a function that loads a declaration's code, scanning each directory once. No digest is computed, so neither
 * content hashes nor the trust store are needed.
 */
export function createCodeLoader(context: ProjectContext): (declaration: Declaration) => LoadedHookCode {
  const treeCache = new Map<string, ReturnType<TreeHasher>>();
  const measureTree: TreeHasher = (directory, rules, entryName, key) => {
    if (!treeCache.has(key)) {
      const tree = scanTree(directory, rules, entryName === undefined ? undefined : [entryName]);
      treeCache.set(key, tree && { tree, hash: key, names: [] });
    }
    return treeCache.get(key);
  };

  const fileCache = new Map<string, SourceFile[]>();
  return (declaration) => {
    const hook = {
      declaration,
      current: { definition: declaration.definition, ...buildCodeManifest(declaration, context, measureTree) },
    };
    const key = JSON.stringify(hook.current.code.pins);
    const files = fileCache.getOrInsertComputed(key, () => readCurrentFiles(hook));
    return { ...hook, files };
  };
}
