import { dirname, join } from "node:path";
import { memoizeByObject } from "../../system/memoize.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { formatCommandLine } from "../discovery/declaration.ts";
import { SCRIPT_EXTENSION } from "../shell/interpreters.ts";
import { listScripts } from "../trust/code.ts";
import type { AnalyzedHook, SourceFile } from "./sources.ts";

/**
 * The pinned files that a review shows first. A plugin can contain thousands of files that the hook never loads.
 */
export interface ReviewOrder {
  /** The files that the command names as a script or as a script argument. */
  entryFiles: SourceFile[];
  /** The files that `entryFiles` reference transitively, in breadth-first order. */
  loaded: SourceFile[];
  /** Scripts outside the pins that the code references by a relative path. */
  unpinnedScripts: string[];
}

/** Limits on the scan. Files beyond them are only ordered later, and a bundle has no references worth following. */
const MAX_REACHABLE_FILES = 50;
const MAX_SCANNED_LENGTH = 200_000;

const PATH_REFERENCE = /(\b(?:import|from) +)?([\w@./-]{2,200})/g;
const IMPLICIT_SUFFIXES = ["", ".js", ".ts", ".mjs", ".cjs", ".py", "/index.js", "/index.ts", "/__init__.py"];
const NON_CODE_FILE = /\.(mdx?|txt|rst|svg|lock|map)$|\/LICENSE$/;

/** The pinned files that a source text references, and the relative script paths that resolve to no pinned file. */
interface References {
  files: SourceFile[];
  unresolved: string[];
}

/** A plugin's hooks share one list of files, so each file is scanned once for all of them. */
const getReferenceCache = memoizeByObject((_files: readonly SourceFile[]) => new Map<SourceFile, References>());
const indexByPath = memoizeByObject((files: readonly SourceFile[]) => new Map(files.map((file) => [file.path, file])));

/** Groups `files` by statically following file references. The result affects only the review order, never the pins. */
export function getReviewOrder(
  { current }: AnalyzedHook,
  files: readonly SourceFile[],
  resolvePath: (path: string) => string,
): ReviewOrder {
  const { definition, code } = current;
  const byPath = indexByPath(files);
  const roots = code.pins.filter(({ isFolder }) => isFolder).map(({ path }) => path);
  const unpinnedScripts = new Set<string>();

  function findReferences(text: string, directories: readonly string[]): References {
    const names = new Set<string>();
    for (const [, imported, word = ""] of text.matchAll(PATH_REFERENCE)) {
      // Only imports and relative paths omit the extension: the word "stop" in prose does not reference stop.py.
      const isModule = imported !== undefined && !word.includes("/");
      const name = isModule ? word.replaceAll(".", "/") : word;
      for (const suffix of isModule || /^\.\.?\//.test(word) ? IMPLICIT_SUFFIXES : [""]) names.add(name + suffix);
    }
    const unresolved: string[] = [];
    const files = [...names].flatMap((name) => {
      const paths = [...directories, ...roots].map((directory) => join(directory, name));
      const found = paths.map((path) => byPath.get(path)).find(Boolean);
      if (!found && name.includes("../") && SCRIPT_EXTENSION.test(name)) unresolved.push(name);
      return found && !NON_CODE_FILE.test(found.path) ? found : [];
    });
    return { files, unresolved };
  }

  function collectReferencedFiles(text: string, directories: readonly string[], file?: SourceFile): SourceFile[] {
    const scanText = (): References => findReferences(text, directories);
    const references = file ? getReferenceCache(files).getOrInsertComputed(file, scanText) : scanText();
    for (const name of references.unresolved) {
      const path = directories[0] && join(resolvePath(directories[0]), name);
      if (path && tryStat(path) && !roots.some((root) => isWithin(path, resolvePath(root)))) unpinnedScripts.add(path);
    }
    return references.files;
  }

  const scripts = listScripts(code).flatMap(({ path }) => byPath.get(path) ?? []);
  const scriptDirectories = listScripts(code).map(({ path }) => (roots.includes(path) ? path : dirname(path)));
  const entryFiles = new Set([...scripts, ...collectReferencedFiles(formatCommandLine(definition), scriptDirectories)]);
  const reachable = new Set(entryFiles);
  for (const source of reachable) {
    if (reachable.size > MAX_REACHABLE_FILES) break;
    const { path, text = "" } = source;
    // Data files are not scanned: a package manifest, for example, lists every file.
    if (!/\.(json|ya?ml|toml)$/.test(path) && text.length <= MAX_SCANNED_LENGTH)
      for (const file of collectReferencedFiles(text, [dirname(path)], source)) reachable.add(file);
  }

  return {
    entryFiles: [...entryFiles],
    loaded: [...reachable].slice(entryFiles.size),
    unpinnedScripts: [...unpinnedScripts],
  };
}
