import { constants, cpSync, mkdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { HookcellError } from "../../../system/errors.ts";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import { PREPARED_PATHS } from "../../planning/autoload-paths.ts";
import { getHomeKey } from "../../planning/hook-settings.ts";
import { HookState } from "../../planning/hook-state.ts";
import { OFFLINE_VARIABLES, PACKAGE_CACHE_PATHS, REGISTRY_CONFIG_PATHS } from "../../planning/package-caches.ts";
import { getPrivateDirectory } from "../../planning/private-directory.ts";
import { getToolchainRules } from "../../planning/toolchains.ts";
import type { AccessRule } from "../../sandbox/access.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import { type ResolvedHook, resolveHook } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";
import { isPrivatePath } from "../../trust/code-paths.ts";
import { expandRootPlaceholder, getPathRoots } from "../../trust/path-roots.ts";
import { getDeclarationKey, type TestTarget } from "./target.ts";
import type { TestWorkspace } from "./workspace.ts";

const DEPENDENCY_DIRECTORIES = ["node_modules", ".venv", "venv"];

/** Returns `spec` with the dependencies and toolchains of the user's project mounted read-only in `workspace`. */
export function addDependencyMounts(
  spec: SandboxSpec,
  id: string,
  session: HookSession,
  target: TestTarget,
  workspace: TestWorkspace,
): SandboxSpec {
  const declaration = session.getSnapshot().declarations.find((candidate) => candidate.id === id);
  const hook = declaration && target.hooks.get(getDeclarationKey(declaration, session));
  if (!hook || spec.unsandboxed) return spec;
  assertNoPrivateScripts(resolveHook(session, declaration), session, target, workspace);

  const { places, project, env } = target.userContext;
  const createAliasRules = (directory: string, originalRoot: string, path: string): AccessRule[] => {
    const mountPoint = join(directory, relative(originalRoot, path));
    if (tryStat(mountPoint)) return [];
    // A mount point cannot be made in a project that is read-only.
    if (directory === workspace.project) mkdirSync(mountPoint, { recursive: true });
    return [{ kind: "alias", path: mountPoint, source: path, writable: false }];
  };
  const root = project.mountable ? project.root : undefined;
  const unpinnedDirectories = hook.current.code.loose.map((path) =>
    expandRootPlaceholder(path, getPathRoots(hook.declaration, target.session)),
  );
  const installed = (
    root ? [...DEPENDENCY_DIRECTORIES.map((name) => join(root, name)), ...unpinnedDirectories] : []
  ).filter((path) => isWithin(path, project.root) && resolveRealPath(path) === path && tryStat(path)?.isDirectory());
  const toolchains = getToolchainRules(env.PATH ?? "", [], places.home, root).filter(({ path }) =>
    isWithin(path, places.home),
  );
  const packages = copyPreparedPackages(hook, spec, target, workspace);
  return {
    ...spec,
    env: { ...spec.env, ...packages.env },
    access: [
      ...spec.access,
      ...packages.access,
      ...installed.flatMap((path) => createAliasRules(workspace.project, project.root, path)),
      ...toolchains.flatMap((rule) => [rule, ...createAliasRules(workspace.home, places.home, rule.path)]),
    ],
  };
}

/**
 * Throws if a hook script is a private file in the user's HOME. The workspace session has a different HOME, and so
 * cannot detect that.
 */
function assertNoPrivateScripts(
  { declaration, current }: ResolvedHook,
  session: HookSession,
  { userContext }: TestTarget,
  workspace: TestWorkspace,
): void {
  const allowedRoots = [
    workspace.root,
    userContext.project.mountable && userContext.project.root,
    declaration.plugin?.root,
  ];
  const path = current.code.scripts
    .map((script) => expandRootPlaceholder(script.path, getPathRoots(declaration, session)))
    .find(
      (script) =>
        isPrivatePath(script, userContext) &&
        !allowedRoots.some((directory) => directory && isWithin(script, directory)),
    );
  if (path && declaration.source !== "user")
    throw new HookcellError("not-started", `${path} is private to the user.`, "Keep the script with the hook.");
}

/**
 * Copies the packages that `hookcell prepare` fetched, and returns their variables and access rules. Each cache is
 * mounted at its original path, because uv's cache contains absolute symlinks.
 */
function copyPreparedPackages(
  { declaration }: ResolvedHook,
  { env, access, network }: SandboxSpec,
  { userContext }: TestTarget,
  workspace: TestWorkspace,
): Pick<SandboxSpec, "env" | "access"> {
  const state = new HookState(getPrivateDirectory(userContext, getHomeKey(declaration)), declaration.id);
  const resolveStatePath = (path: string): string => {
    const name = PREPARED_PATHS.find((prefix) => `${path}/`.startsWith(prefix)) ?? path;
    return join(state.getStoragePath(name), path.slice(name.length));
  };
  const homeRule = access.find(({ path }) => path === workspace.home);
  if (!tryStat(resolveStatePath(REGISTRY_CONFIG_PATHS.uv)) || homeRule?.kind !== "private")
    return { env: {}, access: [] };
  const copyEntry = (path: string, directory: string): boolean => {
    const [from, to] = [resolveStatePath(path), join(directory, path)];
    // The hook can have replaced either path with a symlink.
    if (!tryStat(from) || resolveRealPath(from) !== from || resolveRealPath(to) !== to) return false;
    const options = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true };
    if (!tryStat(to)) cpSync(from, to, { ...options, mode: constants.COPYFILE_FICLONE });
    return true;
  };
  const directory = join(dirname(homeRule.source), "prepared");
  const settings = Object.values(REGISTRY_CONFIG_PATHS).filter((path) => copyEntry(path, directory));
  const caches = Object.entries(PACKAGE_CACHE_PATHS).filter(([, path]) => copyEntry(path, directory));
  return {
    env: {
      ...Object.fromEntries(caches.map(([variable, path]) => [variable, join(userContext.places.home, path)])),
      ...(network !== "host" && OFFLINE_VARIABLES),
      // A guard can run with UV_NO_CONFIG, with which uv reads the config file only if UV_CONFIG_FILE names it.
      ...(env.UV_NO_CONFIG &&
        tryStat(resolveStatePath(REGISTRY_CONFIG_PATHS.uv))?.size && {
          UV_CONFIG_FILE: join(workspace.home, REGISTRY_CONFIG_PATHS.uv),
        }),
    },
    access: [
      ...settings.map(
        (path): AccessRule => ({ kind: "support", path: join(workspace.home, path), source: join(directory, path) }),
      ),
      ...caches.map(
        ([, path]): AccessRule => ({
          kind: "private",
          path: join(userContext.places.home, path),
          source: join(directory, path),
        }),
      ),
    ],
  };
}
