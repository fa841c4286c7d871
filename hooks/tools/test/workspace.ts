import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { resolveUserDirectories } from "../../../agents/user-directories.ts";
import { isDefaultVariable } from "../../../policies/variables.ts";
import { expandPath, isWithin, resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import type { Declaration } from "../../discovery/declaration.ts";
import { filterEnvironment, getNetworkVariables } from "../../planning/environment.ts";
import { HookSession } from "../../session/session.ts";
import type { TrialOptions } from "../../session/snapshot.ts";
import { expandRootPlaceholder, getPathRoots } from "../../trust/path-roots.ts";
import { getSnapshotPath } from "../../trust/snapshots.ts";
import { addDependencyMounts } from "./dependency-mounts.ts";
import type { CaseDefinition } from "./read.ts";
import { getDeclarationKey, getTestGrants, type TestTarget } from "./target.ts";

/** The scratch directories of one run of one case. */
export interface TestWorkspace {
  root: string;
  home: string;
  project: string;
}

/** Observes the runs of a case, and changes what its hooks receive. */
export interface RunCallbacks extends Pick<TrialOptions, "transformPayload" | "onRun"> {
  listUnsetVariables?(declaration: Declaration): readonly string[];
}

export function getWorkspacePaths(root: string): TestWorkspace {
  return { root, home: join(root, "home"), project: join(root, "project") };
}

/**
 * Creates a Git repository in `workspace` with `definition.files` and a copy of the hooks. Returns a session confined
 * to `workspace`.
 */
export function setUpWorkspace(
  workspace: TestWorkspace,
  target: TestTarget,
  definition: CaseDefinition,
  { grants: extraGrants, usesLandlock }: { grants: readonly string[]; usesLandlock?: boolean },
  { listUnsetVariables, ...callbacks }: RunCallbacks,
): HookSession {
  const { root, home, project } = workspace;
  const { suite, host, keepDialects, userContext, hooks } = target;
  for (const path of [home, join(project, ".git/objects"), join(project, ".git/refs")])
    mkdirSync(path, { recursive: true });
  // The case's files are written before `copyHooks`, so that no write follows a symlink in the hooks' code.
  for (const [name, text] of Object.entries({ ".git/HEAD": "ref: refs/heads/main\n", ...definition.files })) {
    const path = expandPath(name, home, project);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  copyHooks(workspace, target);

  const cwd = join(
    project,
    relative(userContext.project.root, userContext.project.folders.at(-1) ?? userContext.project.root),
  );
  mkdirSync(cwd, { recursive: true });
  const env = {
    ...filterEnvironment(userContext.env, isDefaultVariable),
    ...getNetworkVariables(userContext.env, ["network"]),
    ...definition.env,
    HOME: home,
    // These directories are outside HOME, so that `definition.files` cannot set a policy or an approval.
    XDG_CONFIG_HOME: join(root, "config"),
    XDG_STATE_HOME: join(root, "state"),
  };
  if (usesLandlock) {
    const configDirectory = resolveUserDirectories(env).config;
    mkdirSync(configDirectory, { recursive: true });
    writeFileSync(join(configDirectory, "config.toml"), 'sandbox = "landlock"\n');
  }
  const session: HookSession = new HookSession({
    cwd,
    configs: suite.configs,
    plugins: suite.plugins,
    host,
    env,
    warm: false,
    trial: {
      ...callbacks,
      keepDialects,
      getGrants(declaration) {
        const hook = hooks.get(getDeclarationKey(declaration, session));
        return hook && [...getTestGrants(hook), ...(definition.grants ?? []), ...extraGrants];
      },
    },
    transformSpec: (spec, id) => {
      const declaration = session.getSnapshot().declarations.find((candidate) => candidate.id === id);
      const unsetNames = (declaration && listUnsetVariables?.(declaration)) ?? [];
      const env = filterEnvironment(spec.env, (name) => !unsetNames.includes(name));
      return addDependencyMounts({ ...spec, env }, id, session, target, workspace);
    },
  });
  return session;
}

/**
 * Copies the hooks' config and code into the workspace. Plugin code and code at an absolute path run in place,
 * read-only.
 */
function copyHooks({ home, project }: TestWorkspace, { userContext, session, hooks }: TestTarget): void {
  const copies = new Map<string, string>();
  const toWorkspacePath = (path: string): string | undefined => {
    if (userContext.project.mountable && isWithin(path, userContext.project.root))
      return join(project, relative(userContext.project.root, path));
    return isWithin(path, userContext.places.home) ? join(home, relative(userContext.places.home, path)) : undefined;
  };
  for (const { declaration, current } of hooks.values()) {
    if (declaration.plugin) continue;
    const pathRoots = getPathRoots(declaration, session);
    if (!declaration.named) copies.set(toWorkspacePath(declaration.file) ?? "", resolveRealPath(declaration.file));
    for (const pin of current.code.pins) {
      for (const pinPath of [pin.path, pin.alias ?? []].flat()) {
        const path = expandRootPlaceholder(pinPath, pathRoots);
        // Without a repository, a command can still reference its script relative to the session's `cwd`.
        const cwdRelativePath = pinPath.startsWith("{project}") ? join(project, relative(pathRoots.project, path)) : "";
        copies.set(toWorkspacePath(path) ?? cwdRelativePath, getSnapshotPath(session.places, pin));
      }
    }
  }
  for (const [to, from] of copies) {
    if (to && resolveRealPath(to) === to && !tryStat(to)?.isFile())
      cpSync(from, to, { recursive: true, force: false, verbatimSymlinks: true });
  }
}
