import { lstatSync, openSync, readlinkSync } from "node:fs";
import { defineNativeFunctions } from "./ffi.ts";
import { Inotify, isLocalFileSystem } from "./inotify.ts";

/** One step of a path lookup. `isValid` stays `true` until the result of that step may have changed. */
export interface WatchedEntry {
  isValid: boolean;
}

interface Entry extends WatchedEntry {
  /** A real path, except that its last name may be a symlink or be missing. */
  path: string;
  type: "directory" | "symlink" | "file" | "missing" | "unwatchable";
  /** The entries of a directory by name. The name `CONTENT` stands for its listing, or for a file's bytes. */
  children: Map<string, Entry>;
  linkTarget?: string;
  watchId?: number;
}

const CONTENT = "";
const MAX_LINK_COUNT = 40;
/** After this many entries have been created, all are dropped, so that unused watches do not accumulate. */
const MAX_ENTRY_COUNT = 50_000;
/** IN_ATTRIB, IN_DELETE_SELF, IN_MOVE_SELF and IN_DONT_FOLLOW. */
const INODE_MASK = 0x2000c04;
/** A directory adds IN_MOVE, IN_CREATE and IN_DELETE. A file adds IN_MODIFY and IN_CLOSE_WRITE. */
const WATCH_MASKS = { directory: INODE_MASK | 0x3c0, file: INODE_MASK | 0xa };
const [POLLIN, POLLPRI] = [1, 2];

const getLibc = defineNativeFunctions({ poll: { arguments: ["buffer", "u64", "i32"], return: "i32" } });

/** Detects, in one system call, whether the lookup or the content of any watched path has changed. */
export class PathWatcher {
  readonly #inotify = new Inotify();
  /** Two `struct pollfd`. The mount table reports each mount and unmount, which inotify does not. */
  readonly #pollFds = Int32Array.of(this.#inotify.fd, POLLIN, openSync("/proc/self/mounts", "r"), POLLPRI);
  readonly #pollBuffer = Buffer.from(this.#pollFds.buffer);
  /** A hard link or a bind mount gives one inode, and so one watch id, several paths. */
  readonly #entriesByWatchId = new Map<number, Set<Entry>>();
  #root: Entry | undefined;
  #entryCount = 0;

  /** Invalidates the entries that every change before this call affects. */
  update(): void {
    const readyCount = getLibc().poll(this.#pollBuffer, 2n, 0);
    const hasMountChange = readyCount < 0 || (this.#pollFds[3] ?? 0) >> 16 !== 0;
    if (hasMountChange || this.#entryCount > MAX_ENTRY_COUNT) this.#invalidate(this.#root);
    if (readyCount === 0) return;
    for (const { kind, watchId, name } of this.#inotify.readEvents()) {
      if (kind === "overflow") this.#invalidate(this.#root);
      for (const entry of this.#entriesByWatchId.get(watchId) ?? []) {
        if (name === "") this.#invalidate(entry);
        // The file system may ignore case.
        for (const [childName, child] of entry.children)
          if (childName === CONTENT || childName.toLowerCase() === name.toLowerCase()) this.#invalidate(child);
      }
    }
  }

  /**
   * Returns the entries that the lookup of `path` visits, through every symlink, or `undefined` if one cannot be watched.
   * With `includeContent`, they also cover the bytes of a file and the listing of a directory.
   */
  watch(path: string, includeContent: boolean): WatchedEntry[] | undefined {
    if (!path.startsWith("/") || !path.isWellFormed()) return undefined;
    if (!this.#root?.isValid) {
      this.#entryCount = 0;
      this.#root = this.#createEntry("/");
    }
    const visited = [this.#root];
    const ancestors: Entry[] = [];
    const names = path.split("/");
    let current = this.#root;
    let linkCount = 0;
    for (let name = names.shift(); name !== undefined && current.type === "directory"; name = names.shift()) {
      if (name === "..") current = ancestors.pop() ?? current;
      if (/^\.{0,2}$/.test(name)) continue;
      const entry = this.#getChild(current, name);
      visited.push(entry);
      if (entry.linkTarget === undefined) {
        ancestors.push(current);
        current = entry;
      } else {
        if (++linkCount > MAX_LINK_COUNT) return undefined;
        if (entry.linkTarget.startsWith("/")) current = ancestors.splice(0)[0] ?? current;
        names.unshift(...entry.linkTarget.split("/"));
      }
    }
    if (includeContent && current.type === "file" && current.watchId === undefined) this.#addWatch(current, "file");
    if (includeContent) visited.push(this.#getChild(current, CONTENT));
    return current.type === "unwatchable" ? undefined : visited;
  }

  #getChild(parent: Entry, name: string): Entry {
    const existing = parent.children.get(name);
    if (existing?.isValid) return existing;
    const child = this.#createEntry(name === CONTENT ? "" : `${parent.path === "/" ? "" : parent.path}/${name}`);
    parent.children.set(name, child);
    return child;
  }

  /** The parent of `path` is already watched, so a change during this call invalidates the new entry. */
  #createEntry(path: string): Entry {
    const entry: Entry = { isValid: true, path, type: "missing", children: new Map() };
    this.#entryCount++;
    try {
      const stats = path ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
      if (!stats) return entry;
      entry.type = stats.isSymbolicLink() ? "symlink" : stats.isDirectory() ? "directory" : "file";
      if (entry.type === "symlink") entry.linkTarget = readLinkTarget(path);
      else if (!isLocalFileSystem(path, stats.dev)) entry.type = "unwatchable";
      else if (entry.type === "directory") this.#addWatch(entry, "directory");
    } catch {
      entry.type = "unwatchable";
    }
    return entry;
  }

  #addWatch(entry: Entry, type: keyof typeof WATCH_MASKS): void {
    const watchId = this.#inotify.addWatch(entry.path, WATCH_MASKS[type]);
    if (watchId === undefined) entry.type = "unwatchable";
    else this.#entriesByWatchId.getOrInsert(watchId, new Set()).add(Object.assign(entry, { watchId }));
  }

  #invalidate(entry: Entry | undefined): void {
    if (!entry?.isValid) return;
    entry.isValid = false;
    for (const child of entry.children.values()) this.#invalidate(child);
    entry.children.clear();
    const { watchId } = entry;
    const entries = watchId === undefined ? undefined : this.#entriesByWatchId.get(watchId);
    if (watchId === undefined || !entries?.delete(entry) || entries.size > 0) return;
    this.#entriesByWatchId.delete(watchId);
    this.#inotify.removeWatch(watchId);
  }
}

function readLinkTarget(path: string): string {
  const target = readlinkSync(path);
  if (target.includes("\ufffd")) throw new RangeError(`The target of ${path} is not valid UTF-8.`);
  return target;
}
