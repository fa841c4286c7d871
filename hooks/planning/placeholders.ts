import { basename, join, relative } from "node:path";
import { createMaskMatcher } from "../../policies/masks.ts";
import { EVENTS } from "../../schemas/events.ts";
import { expandPath, isWithin, resolveRealPath } from "../../system/paths.ts";
import { isSystemPath } from "../../system/system-directories.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { type AccessRule, findCoveringRule, isHostPathVisible } from "../sandbox/access.ts";
import type { SandboxSpec } from "../sandbox/spec.ts";
import { getEffectiveVersion, type ResolvedHook } from "../session/resolve-hook.ts";
import { ANCESTOR_PATHS, HOME_PATHS, PACKAGE_PATHS, TMP_PATHS } from "./autoload-paths.ts";
import { type CallPath, listCallLookups, type PathEntry, type ToolCall } from "./call-paths.ts";
import { ensureDirectory } from "./memory-fallback.ts";
import { createPlaceholder, leasePlaceholders } from "./placeholder-leases.ts";
import { RESERVED_DIRECTORIES } from "./read-targets.ts";

const MAX_PLACEHOLDER_COUNT = 64;

/**
 * Returns the entries, parents first, that `spec` lacks for one run: the mount points and symlinks of `readTargets`,
 * and a guard's placeholders.
 */
export function planPlaceholders(
  context: Pick<ProjectContext, "places" | "project">,
  hook: ResolvedHook,
  spec: SandboxSpec,
  call: ToolCall,
  readTargets: readonly CallPath[] = [],
): PathEntry[] {
  const targetEntries = readTargets.flatMap(({ lookup }) => lookup.filter((entry) => isAbsent(entry, spec.access)));
  return removeDuplicates([...targetEntries, ...listGuardPlaceholders(context, hook, spec, call)]);
}

/**
 * Returns the entries that a guard needs to `lstat` and `realpath` the paths of `call`, and that its
 * sandbox lacks. Without them, an existing file would appear to be new, and a symlink to be dangling.
 */
function listGuardPlaceholders(
  { places, project }: Pick<ProjectContext, "places" | "project">,
  hook: ResolvedHook,
  { access, unsandboxed }: SandboxSpec,
  call: ToolCall,
): PathEntry[] {
  const event = EVENTS[getEffectiveVersion(hook).definition.event];
  if (unsandboxed || !event.gate || event.match !== "tool_name") return [];
  const lookups = listCallLookups(call, places.home).filter((lookup) =>
    lookup.some((entry) => isAbsent(entry, access)),
  );
  if (lookups.length === 0) return [];

  const isMasked = createMaskMatcher(hook.policy.mask, places.home, project.root, resolveRealPath);
  const excludedPaths = [
    places.state,
    ...RESERVED_DIRECTORIES,
    // An unreadable placeholder in these paths would break the hook's package manager.
    ...PACKAGE_PATHS.map((name) => expandPath(name, places.home, places.home)),
  ];
  const isExcluded = ({ path }: PathEntry): boolean =>
    isMasked(path) || excludedPaths.some((excluded) => isWithin(path, excluded));
  const exposesCode = ({ type, path }: PathEntry): boolean =>
    type === "symlink" && overlapsAutoloadPath(path, places.home) && isHostPathVisible(resolveRealPath(path), access);
  const entries = lookups.flatMap((lookup) => {
    const absent = lookup.filter((entry) => isAbsent(entry, access));
    return absent.some((entry) => isExcluded(entry) || exposesCode(entry)) ? [] : absent;
  });
  return removeDuplicates(entries).slice(0, MAX_PLACEHOLDER_COUNT);
}

function removeDuplicates(entries: readonly PathEntry[]): PathEntry[] {
  return [...new Map(entries.map((entry) => [entry.path, entry])).values()];
}

/**
 * Creates `placeholders` for one run, and returns the spec to run. Disposal removes those in private directories, which
 * need no change to `spec`, so that a warm sandbox sees them too.
 */
export function createPlaceholders(
  placeholders: readonly PathEntry[],
  spec: SandboxSpec,
  stateDirectory: string,
): Disposable & { spec: SandboxSpec } {
  using leases = new DisposableStack();
  const entriesByRule = Map.groupBy(placeholders, ({ path }) => findCoveringRule(path, spec.access));
  for (const [rule, entries] of entriesByRule) {
    if (!rule?.source) continue;
    const relativeEntries = entries.map((entry) => ({ ...entry, path: relative(rule.path, entry.path) }));
    leases.use(leasePlaceholders(rule.source, relativeEntries));
  }
  const uncovered = entriesByRule.get(undefined);
  const extendedSpec = uncovered ? addPlaceholderRules(spec, uncovered, stateDirectory) : spec;
  return Object.assign(leases.move(), { spec: extendedSpec });
}

/**
 * Adds `entries` that no rule covers to `spec`. Such paths exist for one run, and the back end creates their parent
 * directories.
 */
function addPlaceholderRules(spec: SandboxSpec, entries: readonly PathEntry[], stateDirectory: string): SandboxSpec {
  const templates = ensureDirectory(join(stateDirectory, "placeholders"), (directory) => {
    for (const type of ["file", "directory"] as const) createPlaceholder(join(directory, type), { type, path: type });
  });
  const leaves = entries.filter(({ path }) => !entries.some((other) => other.path.startsWith(`${path}/`)));
  const rules = leaves.flatMap(({ type, path }): AccessRule[] =>
    type === "symlink" ? [] : [{ kind: "support", path, source: join(templates, type) }],
  );
  return { ...spec, access: [...spec.access, ...rules], symlinks: leaves.filter((entry) => entry.type === "symlink") };
}

/** Whether the sandbox lacks the host's entry at `path`. An ancestor of a rule's path exists in every sandbox. */
function isAbsent({ path }: PathEntry, access: readonly AccessRule[]): boolean {
  const rule = findCoveringRule(path, access);
  return (rule ? rule.kind === "private" : !isSystemPath(path)) && !access.some((other) => isWithin(other.path, path));
}

function overlapsAutoloadPath(path: string, home: string): boolean {
  const autoloadPaths = [
    ...HOME_PATHS.map((name) => expandPath(name, home, home)),
    ...TMP_PATHS.map((name) => expandPath(name, home, "/tmp")),
  ];
  return (
    autoloadPaths.some((autoloadPath) => isWithin(path, autoloadPath) || isWithin(autoloadPath, path)) ||
    ANCESTOR_PATHS.some((name) => path.split("/").includes(basename(name)))
  );
}
