import { basename, extname, join } from "node:path";
import { getGrantValues } from "../../policies/grants.ts";
import { expandPath, isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames } from "../../system/tracked-fs.ts";
import type { AnyDeclaration } from "../discovery/declaration.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { SCRIPT_EXTENSION } from "../shell/interpreters.ts";
import { type CodeManifest, listScripts, type Pin } from "./code.ts";
import { expandPinGlobs } from "./code-paths.ts";
import { expandRootPlaceholder, getPathRoots } from "./path-roots.ts";
import { listLoadedPaths } from "./script-loads.ts";
import { getSnapshotPath } from "./snapshots.ts";

/** Modules, manifests and package directories that a runtime loads, in addition to scripts. */
const LOADABLE_NAME =
  /\.([jt]sx|py[cw]|pth|so|node|wasm|pm|jq|awk|fish|ps1)$|^(node_modules|\.venv|__pycache__|package\.json|(pyproject|bunfig|uv)\.toml|tsconfig\.json|\.npmrc|\.python-version)$/;

/** A version of a hook, and whether it runs from a snapshot. */
export interface PinnedCode {
  declaration: AnyDeclaration;
  code: CodeManifest;
  hasSnapshot: boolean;
}

/** Returns the real paths of the `kind` grants in `grants`. */
export function resolveGrantedPaths(
  { places, project }: ProjectContext,
  grants: readonly string[],
  kind: "read" | "write",
): string[] {
  return getGrantValues(grants, kind).map((path) => resolveRealPath(expandPath(path, places.home, project.root)));
}

/** Returns the pinned directory that contains the real path `path`, with its real path as `root`. */
export function findEnclosingPin(
  context: ProjectContext,
  { declaration, code }: PinnedCode,
  path: string,
): { pin: Pin; root: string } | undefined {
  const roots = getPathRoots(declaration, context);
  return code.pins
    .map((pin) => ({ pin, root: expandRootPlaceholder(pin.path, roots) }))
    .find(({ root }) => isWithin(path, root));
}

/** Whether `path` is inside a pinned directory and holds data: no part of it is code that the approval covers. */
export function isDataPath(context: ProjectContext, pinned: PinnedCode, path: string): boolean {
  const { pin, root } = findEnclosingPin(context, pinned, path) ?? {};
  if (!pin || !root || path === root) return false;
  const source = pinned.hasSnapshot ? getSnapshotPath(context.places, pin) : root;
  const subpath = path.slice(root.length);
  return (
    !subpath.split("/").some(isCodeName) && !containsCode(source + subpath) && !isReferencedCode(context, pinned, path)
  );
}

/** Returns an entry of the data directory `path` that an import of that directory could load. */
export function findLoadableEntry(path: string): string | undefined {
  return listNames(path).find(isCodeName);
}

export function isCodeName(name: string): boolean {
  return SCRIPT_EXTENSION.test(name) || LOADABLE_NAME.test(name);
}

/** Whether `path` is a script, a module or a program, or is a directory that contains one. */
export function containsCode(path: string): boolean {
  const stats = tryStat(path);
  if (isCodeName(basename(path))) return true;
  if (stats?.isFile()) return !extname(path) && (stats.mode & 0o111) !== 0;
  return listNames(path).some((name) => containsCode(join(path, name)));
}

/** Whether the hook runs, sources or explicitly pins a file at or below `path`. */
function isReferencedCode(context: ProjectContext, { declaration, code }: PinnedCode, path: string): boolean {
  const roots = getPathRoots(declaration, context);
  const scripts = listScripts(code).map((script) => expandRootPlaceholder(script.path, roots));
  const loadedPaths = scripts.flatMap(listLoadedPaths).map((loaded) => expandRootPlaceholder(loaded, roots));
  return [...scripts, ...loadedPaths, ...expandPinGlobs(declaration, context)].some((file) => isWithin(file, path));
}

function listNames(directory: string): string[] {
  return tryStat(directory)?.isDirectory() ? listDirectoryNames(directory) : [];
}
