import { closeSync, type Dirent, lstatSync, openSync, readdirSync, type Stats } from "node:fs";
import { getErrorCode } from "./errors.ts";
import { Inotify, isLocalFileSystem } from "./inotify.ts";
import { decodeName, encodePath } from "./path-encoding.ts";
import { tryStat } from "./stat.ts";

/** A path that a `PathSelector` matched, a named pipe, or a directory that cannot be listed. */
export interface IndexEntry {
  path: string;
  type: "file" | "directory" | "symlink" | "pipe" | "unlistable";
}

export interface PathSelector {
  isMatch(directory: string, name: string): boolean;
  shouldDescend(path: string): boolean;
}

interface Directory {
  path: string;
  inode: number;
  /** The ctime at the last listing, or 0 if it was so recent that a second change could keep it. */
  ctimeMs: number;
  isLocal: boolean;
  watchId: number | undefined;
  children: Map<string, Directory>;
  entries: IndexEntry[];
}

/** Below this many directories and entries, polling is cheaper than an inotify instance. */
const MIN_WATCHED_SIZE = 32;
/** The first refresh delays an event, and a watch adds a third to a directory's cost, so further watches come later. */
const MAX_FIRST_WATCH_COUNT = 1000;
const TIME_SLICE_MS = 10;
/** Leaves room for a file name within PATH_MAX, past which no path can be mounted. */
const MAX_PATH_BYTES = 3500;
/** Past this many new files in one refresh, listing their directories is cheaper than a `stat` call for each. */
const MAX_STAT_COUNT = 500;

/**
 * The paths below `root` that `selector` matches. A refresh sees every change made before it started. It reads inotify's
 * queue, and polls the ctime of each directory that has no watch: past the watch limit, or on a network file system.
 */
export class PathIndex {
  /** Increases when `entries` changes and, if `isFullyWatched`, when the content of an entry does. */
  version = 0;
  /** Whether refreshes add watches. A process that handles one event is faster without them. */
  shouldWatch = false;
  readonly #selector: PathSelector;
  readonly #root: Directory;
  readonly #polled = new Set<Directory>();
  readonly #watched = new Map<number, Directory>();
  readonly #changed = new Set<Directory>();
  readonly #withEntries = new Set<Directory>();
  #entryCount = 0;
  #minWatchedSize = MIN_WATCHED_SIZE;
  #maxWatchCount = MAX_FIRST_WATCH_COUNT;
  #inotify: Inotify | undefined;

  constructor(root: string, selector: PathSelector) {
    this.#selector = selector;
    this.#root = this.#addDirectory(root);
  }

  get entries(): IndexEntry[] {
    return [...this.#withEntries].flatMap(({ entries }) => entries);
  }

  get isFullyWatched(): boolean {
    return this.#polled.size === 0;
  }

  /**
   * Updates the index, and yields after each time slice. Refreshes may interleave, since they share their queue. Returns
   * whether it has left watches for the next refresh to add.
   */
  *refresh(): Generator<void, boolean> {
    let deadline = performance.now() + TIME_SLICE_MS;
    this.#readEvents();
    // No watch reports that an ancestor of the root was replaced.
    if (this.#root.watchId !== undefined && tryStat(this.#root.path)?.ino !== this.#root.inode)
      this.#changed.add(this.#root);
    for (const queue of [this.#polled, this.#changed]) {
      for (const directory of queue) {
        if (queue === this.#changed) this.#listDirectory(directory);
        else if (!this.#changed.has(directory)) this.#pollDirectory(directory);
        if (performance.now() < deadline) continue;
        yield;
        deadline = performance.now() + TIME_SLICE_MS;
      }
    }
    const hasDeferredWatches = this.#watched.size >= this.#maxWatchCount;
    this.#maxWatchCount = Infinity;
    return hasDeferredWatches;
  }

  refreshSync(): void {
    Array.from(this.refresh());
  }

  /** Whether the absolute `path` would be an entry, if it existed below the root. */
  isMatch(path: string): boolean {
    const separatorIndex = path.lastIndexOf("/");
    return this.#selector.isMatch(path.slice(0, separatorIndex), path.slice(separatorIndex + 1));
  }

  /** Makes refreshes add watches however small the index is, for `onceNotified`. */
  enableWatches(): void {
    this.shouldWatch = true;
    this.#minWatchedSize = 0;
  }

  /** See `Inotify.onceReadable`. Does nothing if the index has no watches. */
  onceNotified(listener: () => void): void {
    this.#inotify?.onceReadable(listener);
  }

  /** Releases the watches. A later refresh polls instead. */
  close(): void {
    this.shouldWatch = false;
    for (const directory of this.#watched.values()) this.#removeWatch(directory);
    this.#inotify?.close();
    this.#inotify = undefined;
  }

  #readEvents(): void {
    let statCount = 0;
    for (const { kind, watchId, name, isDirectory } of this.#inotify?.readEvents() ?? []) {
      if (kind === "overflow") {
        // Polling finds the lost changes, and adds the watches again.
        for (const directory of this.#watched.values()) this.#removeWatch(directory);
        this.version++;
      }
      const directory = this.#watched.get(watchId);
      if (!directory) continue;
      if (kind === "detached") this.#removeWatch(directory);
      const path = `${directory.path}/${name}`;
      const isMatch = name !== "" && this.#selector.isMatch(directory.path, name);
      if (isMatch) this.version++;
      const needsListing =
        name === "" ||
        isDirectory ||
        (kind !== "modified" && (isMatch || directory.entries.some((entry) => entry.path === path))) ||
        (kind === "created" && (++statCount > MAX_STAT_COUNT || tryStat(path)?.isFIFO()));
      if (needsListing) this.#changed.add(directory);
      const child = directory.children.get(name);
      if (child) this.#changed.add(child);
    }
  }

  #pollDirectory(directory: Directory): void {
    // The watch comes first, so that no change falls between it and the `stat` call.
    this.#addWatch(directory);
    // Opening a directory makes an NFS client revalidate its cached attributes.
    if (!directory.isLocal) attempt(() => closeSync(openSync(`${directory.path}/.`, "r")));
    const stats = tryStat(directory.path);
    if (stats?.ino !== directory.inode || stats.ctimeMs !== directory.ctimeMs) this.#changed.add(directory);
  }

  #listDirectory(directory: Directory): void {
    this.#changed.delete(directory);
    const { path, children } = directory;
    const entries: IndexEntry[] = [];
    const names = new Set<string>();
    try {
      for (const dirent of this.#readDirectory(directory)) {
        const { name } = dirent;
        const type = getEntryType(dirent);
        if (type === "pipe" || this.#selector.isMatch(path, name)) entries.push({ path: `${path}/${name}`, type });
        if (type !== "directory" || !this.#selector.shouldDescend(`${path}/${name}`)) continue;
        names.add(name);
        if (!children.has(name)) children.set(name, this.#addDirectory(`${path}/${name}`));
      }
    } catch (error) {
      const code = getErrorCode(error) ?? "";
      if (/^(EMFILE|ENFILE|ENOMEM)$/.test(code)) {
        this.#changed.add(directory);
        throw error;
      }
      if (code !== "ENOENT" && code !== "ENOTDIR") entries.push({ path, type: "unlistable" });
      this.#removeWatch(directory);
      directory.ctimeMs = 0;
    }
    for (const name of children.keys()) if (!names.has(name)) this.#removeChild(directory, name);
    this.#setEntries(directory, entries);
  }

  #readDirectory(directory: Directory): Dirent[] {
    // The suffix makes the call fail if the directory is readable but not searchable.
    const stats = lstatSync(encodePath(`${directory.path}/.`));
    if (directory.path.length > MAX_PATH_BYTES / 3 && Buffer.byteLength(directory.path) > MAX_PATH_BYTES)
      throw new RangeError(`The path ${directory.path} exceeds ${MAX_PATH_BYTES} bytes.`);
    if (stats.ino !== directory.inode) {
      this.#removeWatch(directory);
      for (const name of directory.children.keys()) this.#removeChild(directory, name);
      directory.inode = stats.ino;
      directory.isLocal = directory.path.isWellFormed() && isLocalFileSystem(directory.path, stats.dev);
    }
    directory.ctimeMs = isSettled(stats, directory.isLocal) ? stats.ctimeMs : 0;
    this.#addWatch(directory);
    const path = encodePath(directory.path);
    const dirents = readdirSync(path, { withFileTypes: true });
    if (!dirents.some(({ name }) => name.includes("\ufffd"))) return dirents;
    return readdirSync(path, { withFileTypes: true, encoding: "buffer" }).map((dirent) =>
      Object.assign(dirent as unknown as Dirent, { name: decodeName(dirent.name) }),
    );
  }

  #setEntries(directory: Directory, entries: IndexEntry[]): void {
    const isSame = ({ path, type }: IndexEntry, index: number): boolean =>
      path === directory.entries[index]?.path && type === directory.entries[index].type;
    if (entries.length === directory.entries.length && entries.every(isSame)) return;
    this.#entryCount += entries.length - directory.entries.length;
    directory.entries = entries;
    if (entries.length > 0) this.#withEntries.add(directory);
    else this.#withEntries.delete(directory);
    this.version++;
  }

  #addDirectory(path: string): Directory {
    const directory = {
      path,
      inode: -1,
      ctimeMs: 0,
      isLocal: false,
      watchId: undefined,
      children: new Map(),
      entries: [],
    };
    this.#polled.add(directory);
    this.#changed.add(directory);
    return directory;
  }

  #removeChild(parent: Directory, name: string): void {
    const directory = parent.children.get(name);
    if (!directory) return;
    parent.children.delete(name);
    for (const childName of directory.children.keys()) this.#removeChild(directory, childName);
    this.#removeWatch(directory);
    this.#setEntries(directory, []);
    this.#polled.delete(directory);
    this.#changed.delete(directory);
  }

  #addWatch(directory: Directory): void {
    if (!this.shouldWatch || !directory.isLocal || directory.watchId !== undefined) return;
    if (this.#watched.size >= this.#maxWatchCount) return;
    if (!this.#inotify && this.#polled.size + this.#entryCount < this.#minWatchedSize) return;
    this.#inotify ??= new Inotify();
    const watchId = this.#inotify.addWatch(directory.path);
    // An inode has one watch id, and a bind mount or a pending rename gives it two paths.
    if (watchId === undefined || this.#watched.has(watchId)) return;
    directory.watchId = watchId;
    this.#watched.set(watchId, directory);
    this.#polled.delete(directory);
    // An entry may have been modified while the directory had no watch.
    if (directory.entries.length > 0) this.version++;
  }

  #removeWatch(directory: Directory): void {
    if (directory.watchId === undefined) return;
    this.#inotify?.removeWatch(directory.watchId);
    this.#watched.delete(directory.watchId);
    directory.watchId = undefined;
    this.#polled.add(directory);
  }
}

function getEntryType(dirent: Dirent): IndexEntry["type"] {
  if (dirent.isDirectory()) return "directory";
  return dirent.isSymbolicLink() ? "symlink" : dirent.isFIFO() ? "pipe" : "file";
}

/** Whether a further change would alter `ctimeMs`. A server's clock may differ, and some file systems store seconds. */
function isSettled({ ctimeMs }: Stats, isLocal: boolean): boolean {
  return Math.abs(Date.now() - ctimeMs) > (isLocal && ctimeMs % 1000 !== 0 ? 20 : 3000);
}

function attempt(action: () => void): void {
  try {
    action();
  } catch {
    // The next listing reports the error.
  }
}
