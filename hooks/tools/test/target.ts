import { copyFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { resolveUserDirectories } from "../../../agents/user-directories.ts";
import type { Agent } from "../../../schemas/dialects.ts";
import { formatProblem, HookcellError } from "../../../system/errors.ts";
import { type Environment, isWithin } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import type { AnyDeclaration } from "../../discovery/declaration.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { resolveAllHooks } from "../../session/listing.ts";
import type { ResolvedHook } from "../../session/resolve-hook.ts";
import { HookSession } from "../../session/session.ts";
import { serializeDefinition } from "../../trust/digest.ts";
import { storeSnapshots } from "../../trust/snapshots.ts";
import { isScratchGrant, isTestGrant } from "./path-validation.ts";
import type { Suite } from "./suites.ts";

/** The hooks of a suite as one agent discovers them on the user's machine. */
export interface TestTarget {
  suite: Suite;
  host: Agent;
  keepDialects: boolean;
  /** The user's project, HOME and state directory. Tests never write to them. */
  userContext: ProjectContext;
  /** A session whose state directory is a scratch copy, with snapshots of the hooks' code. */
  session: HookSession;
  /** Keyed by `getDeclarationKey`. */
  hooks: Map<string, ResolvedHook>;
}

export function loadTestTarget(
  suite: Suite,
  host: Agent,
  keepDialects: boolean,
  env: Environment,
  scratchDirectory: string,
): TestTarget {
  const places = resolveUserDirectories(env);
  const state = join(scratchDirectory, "state/hookcell");
  mkdirSync(state, { recursive: true, mode: 0o700 });
  // The database is copied because SQLite creates files next to `trust.db` even for a read.
  for (const name of ["trust.db", "trust.db-wal"])
    if (tryStat(join(places.state, name))) copyFileSync(join(places.state, name), join(state, name));

  const { cwd, configs, plugins } = suite;
  const options = { cwd, configs, plugins, host, env: { ...env, XDG_STATE_HOME: dirname(state) }, warm: false };
  const session = new HookSession({ ...options, trial: { keepDialects, getGrants: () => undefined } });
  try {
    const isNamed = configs.length + plugins.length > 0;
    const errors = session
      .getConfig()
      .discovery.problems.filter(
        ({ severity, file }) => severity === "error" && (isNamed || isWithin(file, session.project.root)),
      );
    if (errors.length > 0) {
      const lines = ["No case ran, because hooks are not validly declared:", ...errors.map(formatProblem)];
      throw new HookcellError("config-invalid", lines.join("\n  "), "");
    }
    const hooks = resolveAllHooks(session).filter(
      ({ declaration: { named, source }, removed }) => !removed && (named || source === "project"),
    );
    for (const hook of hooks) if (!hook.declaration.plugin) storeSnapshots(session.places, hook.current.trees);
    const userContext = { places, project: session.project, env };
    const byKey = new Map(hooks.map((hook) => [getDeclarationKey(hook.declaration, session), hook]));
    return { suite, host, keepDialects, userContext, session, hooks: byKey };
  } finally {
    session.store.close();
  }
}

/** Returns a key that is equal for a declaration and its copy in a scratch project, although their ids differ. */
export function getDeclarationKey(
  { source, plugin, base, definition }: AnyDeclaration,
  { project }: Pick<ProjectContext, "project">,
): string {
  return JSON.stringify([source, plugin?.root, base?.slice(project.root.length), serializeDefinition(definition)]);
}

/**
 * Returns the requested grants that stay inside the scratch directory, plus the approved `grants` that a test may use.
 */
export function getTestGrants({ declaration, grants }: ResolvedHook): string[] {
  return [...declaration.definition.grants.filter(isScratchGrant), ...grants.filter(isTestGrant)];
}
