import { lstatSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { addDependency, type Dependency, isAnyStale, PathDependency } from "./dependencies.ts";
import { getErrorCode } from "./errors.ts";
import { encodePath } from "./path-encoding.ts";
import { isRecentlyChanged } from "./stat.ts";

const DANGLING = "dangling";

/** Records the inode, size and ctime of the paths that a result was read from, to detect when the result is stale. */
export class FileStamps implements Dependency {
  readonly #stamps = new Map<string, PathDependency>();
  /** Set if a file changed within one tick of the file system's clock, so that a second change may keep its stamp. */
  #hasRecentChange = false;

  /** Records `path` and returns whether it may exist, which includes an inaccessible path and a dangling link. */
  has(path: string): boolean {
    addDependency(this);
    const stamp = this.#stamps.get(path)?.summary ?? this.#readStamp(path);
    const parentStamp = stamp === "" ? this.#readStamp(dirname(path)) : undefined;
    // A missing directory needs one stamp for all the files below it.
    if (parentStamp === "" || parentStamp === DANGLING) this.#addStamp(dirname(path), parentStamp);
    else this.#addStamp(path, stamp);
    return stamp !== "" || parentStamp === DANGLING;
  }

  /** Returns the sorted paths in `directory` that end in `suffix`, except dotfiles such as editors' swap files. */
  list(directory: string, suffix = ""): string[] {
    if (!this.has(directory)) return [];
    const names = readdirSync(encodePath(directory)).filter((name) => name.endsWith(suffix) && !name.startsWith("."));
    return names.sort().map((name) => join(directory, name));
  }

  get stale(): boolean {
    if (isAnyStale([this])) return true;
    addDependency(this);
    return false;
  }

  isStale(): boolean {
    return this.#hasRecentChange || this.#stamps.values().some((stamp) => stamp.isStale());
  }

  #addStamp(path: string, stamp: unknown): void {
    this.#stamps.getOrInsertComputed(path, () => new PathDependency(path, true, stamp, () => this.#readStamp(path)));
  }

  #readStamp(path: string): string {
    try {
      const entry = lstatSync(encodePath(path), { throwIfNoEntry: false });
      const stats = entry?.isSymbolicLink() ? statSync(encodePath(path), { throwIfNoEntry: false }) : entry;
      if (!stats) return entry ? DANGLING : "";
      if (isRecentlyChanged(stats)) this.#hasRecentChange = true;
      return `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    } catch (error) {
      return getErrorCode(error) === "ENOTDIR" ? "" : "unreachable";
    }
  }
}
