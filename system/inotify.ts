import { closeSync, constants, readFileSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
import { watchFd } from "./fd-watcher.ts";
import { defineNativeFunctions } from "./ffi.ts";
import { isOnFileSystem } from "./file-system-types.ts";

export interface InotifyEvent {
  /** `detached`: the directory was moved, deleted or unmounted. `overflow`: the kernel dropped events. */
  kind: "created" | "removed" | "modified" | "opened" | "read" | "detached" | "overflow";
  watchId: number;
  /** The entry's name, or `""` for the watched directory itself. */
  name: string;
  isDirectory: boolean;
  /** Whether a rename caused this `created` or `removed` event. */
  isRename: boolean;
}

const EVENT_BITS: readonly [kind: InotifyEvent["kind"], bits: number][] = [
  ["overflow", 0x4000], // IN_Q_OVERFLOW
  ["detached", 0x400 | 0x800 | 0x2000 | 0x8000], // IN_DELETE_SELF, IN_MOVE_SELF, IN_UNMOUNT, IN_IGNORED
  ["created", 0x80 | 0x100], // IN_MOVED_TO, IN_CREATE
  ["removed", 0x40 | 0x200], // IN_MOVED_FROM, IN_DELETE
  ["opened", 0x20], // IN_OPEN
  ["read", 0x1], // IN_ACCESS
];
/** Every change, with IN_ONLYDIR and IN_DONT_FOLLOW. */
const WATCH_MASK = 0xfce | 0x1000000 | 0x2000000;
const IN_MOVE = 0xc0;
const IN_ISDIR = 0x40000000;
const O_CLOEXEC = 0x80000;
const HEADER_BYTES = 16;

const getLibc = defineNativeFunctions({
  inotify_init1: { arguments: ["i32"], return: "i32" },
  inotify_add_watch: { arguments: ["i32", "string", "u32"], return: "i32" },
  inotify_rm_watch: { arguments: ["i32", "i32"], return: "i32" },
  read: { arguments: ["i32", "buffer", "u64"], return: "i64" },
});

/** An inotify instance. Unlike `fs.watch`, it can be read synchronously, and it reports a queue overflow. */
export class Inotify {
  readonly #buffer = Buffer.allocUnsafe(65_536);
  readonly #watchIds = new Set<number>();
  #fd = -1;
  #maxWatchCount = 0;
  #cancelWait: (() => void) | undefined;

  constructor() {
    try {
      // The limit is per user, and editors need their share.
      this.#maxWatchCount = Math.floor(Number(readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8")) / 2);
      this.#fd = getLibc().inotify_init1(constants.O_NONBLOCK | O_CLOEXEC);
    } catch {
      // `addWatch` then fails, as it does past the limit on instances.
    }
  }

  /** Readable while events are queued. Negative if the instance could not be created. */
  get fd(): number {
    return this.#fd;
  }

  /** Returns the watch id of `directory`, or `undefined` if it cannot be watched. */
  addWatch(directory: string, mask = WATCH_MASK): number | undefined {
    if (this.#fd < 0 || this.#watchIds.size >= this.#maxWatchCount) return undefined;
    const watchId = getLibc().inotify_add_watch(this.#fd, directory, mask);
    if (watchId < 0) return undefined;
    this.#watchIds.add(watchId);
    return watchId;
  }

  removeWatch(watchId: number): void {
    getLibc().inotify_rm_watch(this.#fd, watchId);
    this.#watchIds.delete(watchId);
  }

  /** Returns the queued events, without blocking. */
  readEvents(): InotifyEvent[] {
    const buffer = this.#buffer;
    const events: InotifyEvent[] = [];
    while (this.#fd >= 0) {
      const size = Number(getLibc().read(this.#fd, buffer, BigInt(buffer.length)));
      for (let offset = 0; offset < size;) {
        const [watchId, mask] = [buffer.readInt32LE(offset), buffer.readUInt32LE(offset + 4)];
        const nameOffset = offset + HEADER_BYTES;
        offset = nameOffset + buffer.readUInt32LE(offset + 12);
        const name = offset > nameOffset ? buffer.toString("utf8", nameOffset, buffer.indexOf(0, nameOffset)) : "";
        const kind = EVENT_BITS.find(([, bits]) => mask & bits)?.[0] ?? "modified";
        events.push({ kind, watchId, name, isDirectory: (mask & IN_ISDIR) !== 0, isRename: (mask & IN_MOVE) !== 0 });
      }
      // A read that leaves room for the largest event has emptied the queue.
      if (size < buffer.length - 512) break;
    }
    return events;
  }

  /** Calls `listener` once when an event is queued. Does nothing if a listener is waiting, or in a worker thread. */
  onceReadable(listener: () => void): void {
    if (this.#fd < 0 || !isMainThread) return;
    this.#cancelWait ??= watchFd(this.#fd, () => {
      this.#cancelWait?.();
      this.#cancelWait = undefined;
      listener();
    });
  }

  close(): void {
    this.#cancelWait?.();
    if (this.#fd >= 0) closeSync(this.#fd);
    this.#fd = -1;
  }
}

const localDevices = new Map<number, boolean>();

/** Whether inotify sees every change to `path`. On a network or FUSE file system, it misses other machines' changes. */
export function isLocalFileSystem(path: string, device: number): boolean {
  return localDevices.getOrInsertComputed(device, () => isOnFileSystem("local", path));
}
