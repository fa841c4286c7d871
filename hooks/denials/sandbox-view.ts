import type { Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { getFileType, getInode, tryStat } from "../../system/stat.ts";
import { isSystemPath } from "../../system/system-directories.ts";
import { listStorageCopies } from "../planning/memory-fallback.ts";
import { type AccessRule, isMaskRule, isWritable, lookUpCoveringRule } from "../sandbox/access.ts";
import type { SandboxSpec } from "../sandbox/spec.ts";

/**
 * - `host`: the host's own file, or hookcell's equivalent of it, such as the approved copy.
 * - `masked`: an empty file or directory in its place.
 * - `redacted`: a copy of a config file without its credentials.
 * - `hidden`: nothing, or a private file of the same name.
 */
export type Visibility = "host" | "masked" | "redacted" | "hidden";

/** The file system of a finished run, compared with the host's. Caches directories, so it serves one run only. */
export class SandboxView {
  readonly #spec: SandboxSpec;
  readonly #rules: ReadonlyMap<string, AccessRule>;
  readonly #realDirectories = new Map<string, string>();
  readonly #placeholderDirectory: string;

  constructor(spec: SandboxSpec, stateDirectory: string) {
    this.#spec = spec;
    this.#rules = new Map(spec.access.map((rule) => [rule.path, rule]));
    this.#placeholderDirectory = join(stateDirectory, "placeholders");
  }

  findRule(path: string): AccessRule | undefined {
    return lookUpCoveringRule(path, this.#rules);
  }

  getVisibility(path: string): Visibility {
    const rule = this.findRule(path);
    if (!rule) return isSystemPath(path) ? "host" : "hidden";
    if (isMaskRule(rule)) return rule.kind === "deny" ? "masked" : "redacted";
    const isPlaceholder = rule.kind === "support" && isWithin(rule.source, this.#placeholderDirectory);
    return rule.kind === "private" || isPlaceholder ? "hidden" : "host";
  }

  /** Whether a write to `path` changes the host's file. */
  writesThrough(path: string): boolean {
    const rule = this.findRule(path);
    return rule !== undefined && rule.kind !== "private" && isWritable(rule);
  }

  /** Returns the path that the sandbox reaches from `path`, through the symlinks that it shares with the host. */
  resolvePath(path: string, followsLastSymlink: boolean): string {
    const isHidden = this.getVisibility(path) === "hidden";
    if (this.findRule(path)?.kind === "alias" || (isHidden && !this.#hasSymlinkPlaceholder(path))) return path;
    const resolved = join(this.#realDirectories.getOrInsertComputed(dirname(path), resolveRealPath), basename(path));
    return followsLastSymlink && getFileType(resolved) === "symlink" ? resolveRealPath(resolved) : resolved;
  }

  /** Whether the back end creates the directory `path`, to hold the mount point of a rule. */
  isMountAncestor(path: string): boolean {
    return this.#spec.access.some((rule) => rule.path !== path && isWithin(rule.path, path));
  }

  /** Returns the host paths of the private storage behind the hidden `path`. */
  listPrivatePaths(path: string): string[] {
    const rule = this.findRule(path);
    return rule?.source ? listStorageCopies(rule.source).map((root) => root + path.slice(rule.path.length)) : [];
  }

  /** Returns the metadata of the private file or placeholder at the hidden `path`. */
  statPrivateCopy(path: string): Stats | undefined {
    return this.listPrivatePaths(path)
      .map((copy) => tryStat(copy))
      .find(Boolean);
  }

  #hasSymlinkPlaceholder(path: string): boolean {
    if (this.#spec.symlinks?.some((symlink) => isWithin(path, symlink.path))) return true;
    const hostInode = getInode(path);
    return hostInode !== undefined && this.listPrivatePaths(path).some((copy) => getInode(copy) === hostInode);
  }
}
