import { dirname } from "node:path";
import { PLUGIN_ROOT_VARIABLES } from "../../agents/variables.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { isWithin } from "../../system/paths.ts";
import { type AnyDefinition, formatCommandLine, getDeclaredValues } from "../discovery/declaration.ts";
import { isShellScript } from "../shell/encoding-check.ts";
import type { Version } from "../trust/store.ts";
import { FileReferenceIndex, isSameLanguage } from "./file-references.ts";
import type { SourceFile } from "./sources.ts";

/** A hook's command, or the source of one of its files with comment lines removed. */
export interface CodeFragment {
  /** Starts with a root placeholder such as `{project}`. `undefined` for the command. */
  path: string | undefined;
  text: string;
  isShell: boolean;
}

const NOT_CODE = /\.(mdx?|rst|txt|map|lock|svg|html|d\.[cm]?ts)$|(^|\/)(tests?|__tests__|node_modules|\.venv)\//;
const DIRECTORY_LISTING = /\b(readdir(Sync)?|listdir|iterdir|iter_modules|glob(Sync)?)\(|\/\*(\.\w+)?["';\s]/;
/** Matches code that resolves its script directory. Only such code can list that directory. */
const SCRIPT_DIRECTORY_LOOKUP = /__(dirname|file__|path__)|import\.meta|\$\{?0|BASH_SOURCE|PLUGIN_ROOT|hooks\//;

interface FileIndex {
  byPath: Map<string, SourceFile>;
  referenceIndex: FileReferenceIndex;
  /** The files that each file references, computed lazily. */
  referenceCache: Map<SourceFile, SourceFile[]>;
}

/**
 * Returns the code that a hook can run: the command, the scripts, and the entries of `files` that those reference
 * transitively. Other files in a pinned directory or plugin belong to other hooks.
 */
export function findReachableCode({ definition, code }: Version, files: readonly SourceFile[]): CodeFragment[] {
  const command = formatCommandText(definition);
  const { byPath, referenceIndex, referenceCache } = getFileIndex(files);
  const listCodeFiles = (directory: string): SourceFile[] =>
    files.filter((file) => isHookCode(file) && isWithin(file.path, directory));
  const scripts = code.scripts.flatMap(({ path, missing }) =>
    missing ? [] : (byPath.get(path) ?? listCodeFiles(path)),
  );
  const words = command.split(/[\s"']+/).filter((word) => /^[\p{L}\p{N}]/u.test(word));
  const roots = code.pins.flatMap(({ path, isFolder }) => (isFolder ? path : []));
  const directories = new Set([...code.scripts.map(({ path }) => dirname(path)), ...roots]);
  const paths = words.filter((word) => word.includes("/"));
  // A wrapper script receives its target as an argument. If `scripts` is empty, only words with a slash count, not
  // `build`.
  const argumentScripts = [...directories].flatMap((directory) =>
    referenceIndex.findArgumentFiles(scripts.length > 0 ? words : paths, directory),
  );
  // A command that computes its script path at run time can run any pinned file. A plain `npx` or `make` runs none.
  const isDynamicScript =
    code.scripts.length + argumentScripts.length === 0 &&
    code.unpinned.some(
      (description) =>
        !description.endsWith("(a program on PATH)") || PLUGIN_ROOT_VARIABLES.some((name) => command.includes(name)),
    );
  const reachable = new Set(isDynamicScript ? files.filter(isHookCode) : [...scripts, ...argumentScripts]);

  for (const file of reachable) {
    if (!referenceCache.has(file)) {
      const { text } = toCodeFragment(file);
      const listed =
        DIRECTORY_LISTING.test(text) && SCRIPT_DIRECTORY_LOOKUP.test(text) ? listCodeFiles(dirname(file.path)) : [];
      referenceCache.set(file, [
        ...referenceIndex.findReferencedFiles(text, file.path),
        ...listed.filter(({ path }) => isSameLanguage(path, file.path)),
      ]);
    }
    for (const other of referenceCache.get(file) ?? []) reachable.add(other);
  }
  return toCodeFragments(definition, [...reachable]);
}

/** Returns the command of `definition`, followed by the code in `files`. */
export function toCodeFragments(definition: AnyDefinition, files: readonly SourceFile[]): CodeFragment[] {
  return [{ path: undefined, text: formatCommandText(definition), isShell: true }, ...files.map(toCodeFragment)];
}

function formatCommandText(definition: AnyDefinition): string {
  return [formatCommandLine(definition), ...Object.values(getDeclaredValues(definition))].join("\n");
}

export function isHookCode({ path, text }: SourceFile): boolean {
  return text !== undefined && !NOT_CODE.test(path);
}

const getFileIndex = memoizeByObject(
  (files: readonly SourceFile[]): FileIndex => ({
    byPath: new Map(files.map((file) => [file.path, file])),
    referenceIndex: new FileReferenceIndex(
      files.filter((file) => isHookCode(file) && !/\.(json|toml|ya?ml)$/.test(file.path)),
    ),
    referenceCache: new Map(),
  }),
);

const toCodeFragment = memoizeByObject(({ path, text: source = "" }: SourceFile): CodeFragment => {
  const isShell = isShellScript(path, source.slice(0, 256));
  // Shebang lines and the `# /// script` marker of inline Python metadata are retained for `findPackageRequests`.
  const comment = isShell ? /^[ \t]*#(?!!).*/gm : /^[ \t]*(#(?!!| \/\/\/ script)|\/\/|\/\*|\* ).*/gm;
  return { path, text: source.replace(comment, ""), isShell };
});
