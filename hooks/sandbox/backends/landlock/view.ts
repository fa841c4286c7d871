import { mkdirSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { isWithin, resolveRealPath } from "../../../../system/paths.ts";
import { tryStat } from "../../../../system/stat.ts";
import { listRootSecrets, SYSTEM_DIRECTORIES } from "../../../../system/system-directories.ts";
import { type AccessRule, type CacheRule, isWritable } from "../../access.ts";
import type { SandboxSpec } from "../../spec.ts";

/** What a sandbox has at `path`. `source` is a real host path. */
export interface ViewRule {
  /** `private` is writable, and never reaches the user's files. */
  kind: "read" | "write" | "private" | "hide";
  path: string;
  source: string;
}

/** The file system of one sandbox, which `templates/landlock/view.pl` emulates. */
export interface View {
  rules: ReadonlyMap<string, ViewRule>;
  symlinks: ReadonlyMap<string, string>;
  scratchDirectory: string;
  /** Stands in for a directory that only leads to a rule, and that the host lacks. */
  emptyDirectory: string;
  /** The directories that last for one run: /dev/shm, then those of package caches. */
  scratchRules: readonly { source: string }[];
}

export const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);
const DEVICE_SYMLINKS = [
  ["/dev/fd", "/proc/self/fd"],
  ...["stdin", "stdout", "stderr"].map((name, fd) => [`/dev/${name}`, `/proc/self/fd/${fd}`] as const),
] as const;

/**
 * Returns the view that enforces `spec`, without the rules whose source is missing. Creates the directories that would
 * be in memory in `scratchDirectory`.
 */
export function createView(spec: SandboxSpec, scratchDirectory: string): View {
  const scratchRules: ViewRule[] = [];
  function createScratchRule(path: string): AccessRule {
    const rule = { kind: "private", path, source: join(scratchDirectory, String(scratchRules.length)) } as const;
    mkdirSync(rule.source);
    scratchRules.push(rule);
    return rule;
  }

  const emptyDirectory = join(scratchDirectory, "empty");
  mkdirSync(emptyDirectory);
  const systemSymlinks = SYSTEM_DIRECTORIES.filter((path) => tryStat(path)?.isSymbolicLink());
  const readablePaths = [
    ...SYSTEM_DIRECTORIES.filter((path) => !systemSymlinks.includes(path)),
    ...DEVICES,
    // /etc/resolv.conf is often a symlink into /run.
    ...(spec.network === "host" ? [resolveRealPath("/etc/resolv.conf")] : []),
  ];
  const access: AccessRule[] = [
    ...readablePaths.map((path): AccessRule => ({ kind: "read", path })),
    ...listRootSecrets().map((path): AccessRule => ({ kind: "deny", path })),
    createScratchRule("/dev/shm"),
    ...spec.access.flatMap((rule) => (rule.kind === "cache" ? expandCacheRule(rule, createScratchRule) : [rule])),
  ];
  return {
    rules: new Map(
      expandRootRule(access)
        .flatMap(toViewRule)
        .map((rule) => [rule.path, rule]),
    ),
    scratchDirectory,
    emptyDirectory,
    scratchRules,
    symlinks: new Map([
      ...DEVICE_SYMLINKS,
      ...systemSymlinks.map((path) => [path, readlinkSync(path)] as const),
      ...(spec.symlinks ?? []).map(({ path, target }) => [path, target] as const),
    ]),
  };
}

/** Replaces a rule for `/` with one for each of its directories that has no rule, except /dev. */
function expandRootRule(access: AccessRule[]): AccessRule[] {
  const rootRule = access.findLast(({ path }) => path === "/");
  if (!rootRule) return access;
  const paths = readdirSync("/", { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() && entry.name !== "dev" ? `/${entry.name}` : [],
  );
  return [...paths.map((path) => ({ ...rootRule, path })), ...access.filter(({ path }) => path !== "/")];
}

function toViewRule(rule: AccessRule): ViewRule[] {
  const { kind, path, source = path } = rule;
  // The supervisor would open its own entries there.
  if (isWithin(path, "/proc")) return [];
  // The file may be created during the run.
  if (kind === "deny") return [{ kind: "hide", path, source: path }];
  if (!tryStat(source, statSync)) return [];
  return [
    { kind: kind === "private" ? kind : isWritable(rule) ? "write" : "read", path, source: resolveRealPath(source) },
  ];
}

/** There is no copy-on-write, so the cache or its `contentEntries` are read-only. */
function expandCacheRule(rule: CacheRule, createScratchRule: (path: string) => AccessRule): AccessRule[] {
  const { path, source, hiddenEntries, contentEntries } = rule;
  if (rule.isOptional) return [];
  const showEntry = (name: string): AccessRule => ({
    kind: "support",
    path: join(path, name),
    source: join(source, name),
  });
  if (contentEntries)
    return [createScratchRule(path), ...contentEntries.filter((name) => !hiddenEntries.includes(name)).map(showEntry)];
  return [showEntry(""), ...hiddenEntries.map((name) => createScratchRule(join(path, name)))];
}
