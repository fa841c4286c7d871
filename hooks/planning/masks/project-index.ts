import { extname, join } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { LOCATIONS } from "../../../agents/locations.ts";
import { PROJECT_CONFIG, PROJECT_CREDENTIALS } from "../../../agents/protection.ts";
import { type MaskPattern, toAbsoluteGlob } from "../../../policies/masks.ts";
import { listProtectedGlobs } from "../../../policies/protected-paths.ts";
import { getSecretKind, SECRET_GLOBS, type SecretKind } from "../../../policies/secret-files.ts";
import { compileGlobs, compileNameGlobs, type Matcher } from "../../../system/glob.ts";
import { PathIndex, type PathSelector } from "../../../system/path-index.ts";

/** The config of hookcell and the agents, relative to any directory of a project. */
export const AGENT_CONFIG_PATHS: readonly string[] = [
  LOCATIONS.hookcell.projectDirectory,
  ...PROJECT_CONFIG.flatMap(([path, entries]) => entries?.map((entry) => join(path, entry)) ?? path),
];

const AGENT_SECRET_KINDS = new Map<string, SecretKind>([
  ...Object.values(LOCATIONS).flatMap(({ projectDirectory, project }) =>
    project.map((name) => [join(projectDirectory, name), getSettingsKind(name)] as const),
  ),
  ...PROJECT_CREDENTIALS.map((path) => [path, "secret"] as const),
]);

/** The directories of a git directory that grow with its history, and hold no config. */
const GIT_STORAGE = /\.git\/(modules\/.+\/)?(objects|refs|logs|lfs|rr-cache)$/;
const MAX_INDEX_COUNT = 64;
/** Lets the hooks of the first event end before the remaining watches are added. */
const WATCH_DELAY_MS = 300;

interface CachedIndex {
  index: PathIndex;
  /** Set from the end of `refreshProjectIndex` to the next iteration of the event loop. */
  isFresh: boolean;
  event?: WeakRef<object> | undefined;
  pendingRefresh?: Promise<void> | undefined;
}

export interface RefreshOptions {
  /** Whether the process handles further events, so that watches pay off. */
  isLongLived: boolean;
  /** An object that identifies the event. Its hooks share one refresh. */
  event?: object | undefined;
}

const indexes = new Map<string, CachedIndex>();
let builtInPatterns: { name: Matcher; path: Matcher } | undefined;

/** Returns the current index of the secret, protected and masked paths below `root`. */
export function getProjectIndex(root: string, patterns: readonly MaskPattern[]): PathIndex {
  return refreshSync(openIndex(root, patterns, true));
}

/** Like `getProjectIndex`, without updating the index. */
export function openProjectIndex(root: string, patterns: readonly MaskPattern[]): PathIndex {
  return openIndex(root, patterns, true).index;
}

/** Returns the current index of the paths below `directory` that match `pattern`. */
export function getPatternIndex(directory: string, pattern: MaskPattern): PathIndex {
  const cached = openIndex(directory, [pattern], false);
  // Only a process that outlives its first event gets here twice.
  cached.index.shouldWatch = cached.index.version > 0;
  return refreshSync(cached);
}

/**
 * Updates the index that `getProjectIndex` returns. Returns a promise if that takes more than one time slice, so that a
 * large project does not block other sessions.
 */
export function refreshProjectIndex(
  root: string,
  patterns: readonly MaskPattern[],
  { isLongLived, event }: RefreshOptions,
): Promise<void> | undefined {
  const cached = openIndex(root, patterns, true);
  if (event && cached.event?.deref() === event) return cached.pendingRefresh;
  cached.index.shouldWatch ||= isLongLived;
  cached.pendingRefresh = runInSlices(cached.index.refresh(), (hasDeferredWatches) => {
    if (hasDeferredWatches) setTimeout(addDeferredWatches, WATCH_DELAY_MS, cached.index).unref();
    cached.isFresh = true;
    setImmediate(() => {
      cached.isFresh = false;
    });
  });
  cached.event = event && new WeakRef(event);
  return cached.pendingRefresh;
}

/** Like `getSecretKind`, but also for the agents' settings and credentials in a project. */
export function getProjectSecretKind(path: string): SecretKind | undefined {
  return AGENT_SECRET_KINDS.get(path.split("/").slice(-2).join("/")) ?? getSecretKind(path);
}

export function getSettingsKind(path: string): SecretKind {
  return extname(path) === ".toml" ? "toml" : "json";
}

/** Runs the first of `steps` synchronously, and each remaining one in its own iteration of the event loop. */
function runInSlices<T>(steps: Generator<void, T>, onDone?: (result: T) => void): Promise<void> | undefined {
  const step = steps.next();
  if (!step.done) return yieldToEventLoop().then(() => runInSlices(steps, onDone));
  onDone?.(step.value);
  return undefined;
}

function addDeferredWatches(index: PathIndex): void {
  // The next event repeats a failed step, and reports its error.
  Promise.try(() => runInSlices(index.refresh())).catch(() => {});
}

function refreshSync({ index, isFresh }: CachedIndex): PathIndex {
  if (!isFresh) index.refreshSync();
  return index;
}

function openIndex(root: string, patterns: readonly MaskPattern[], hasBuiltIns: boolean): CachedIndex {
  const key = JSON.stringify([root, patterns, hasBuiltIns]);
  const cached = indexes.get(key) ?? {
    index: new PathIndex(root, createSelector(patterns, hasBuiltIns)),
    isFresh: false,
  };
  // A Map keeps the order of insertion, so the least recently used comes first.
  indexes.delete(key);
  indexes.set(key, cached);
  for (const [oldestKey, { index }] of indexes) {
    if (indexes.size <= MAX_INDEX_COUNT) break;
    index.close();
    indexes.delete(oldestKey);
  }
  return cached;
}

function createSelector(patterns: readonly MaskPattern[], hasBuiltIns: boolean): PathSelector {
  const globs = patterns.map(toAbsoluteGlob);
  const matchers = globs.length > 0 ? [compileMatcher(globs)] : [];
  if (hasBuiltIns) {
    const agentPaths = [...AGENT_CONFIG_PATHS, ...AGENT_SECRET_KINDS.keys()];
    builtInPatterns ??= compileMatcher([...SECRET_GLOBS, ...listProtectedGlobs(agentPaths)]);
    matchers.push(builtInPatterns);
  }
  const maxDepth = Math.max(...globs.map((glob) => (glob.includes("**") ? Infinity : glob.split("/").length)));
  return {
    isMatch: (directory, name) =>
      matchers.some((matcher) => matcher.name.test(name) && matcher.path.test(`${directory}/${name}`)),
    shouldDescend: (path) => (hasBuiltIns ? !GIT_STORAGE.test(path) : path.split("/").length < maxDepth),
  };
}

/** Nearly every file fails the test of its name, which is much faster than the test of its path. */
function compileMatcher(globs: readonly string[]): { name: Matcher; path: Matcher } {
  return { name: compileNameGlobs(globs), path: compileGlobs(globs) };
}
