import { basename, dirname } from "node:path";
import { Inotify, type InotifyEvent } from "../../../../system/inotify.ts";

interface MaskedFile {
  path: string;
  /** The last change since the mask was mounted. */
  change?: "created" | "removed" | undefined;
  /** Whether the file was just created, so that the next open is its creator's. */
  expectsCreator: boolean;
  /** Set by an open while mounted. Holds the names in the directory that were written and closed since. */
  savedNames?: Set<string> | undefined;
  /** The name that the latest rename in the directory removed. */
  renamedName?: string;
}

/** IN_ACCESS, IN_CLOSE_WRITE, IN_OPEN, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE and IN_DELETE. */
const WATCH_MASK = 0x3e9;
const MAX_SAVED_NAMES = 1000;

/** Closing an instance takes milliseconds, and a user has only 128, so all sandboxes share one. */
let inotify: Inotify | undefined;
const detectorsByWatchId = new Map<number, Set<ExposureDetector>>();

/**
 * Detects that a masked file was opened while its mask was detached. An open of the mask itself is no event on the host.
 * inotify does not name the process, so an open from outside the sandbox counts too.
 */
export class ExposureDetector {
  readonly #filesByWatchId = new Map<number, Map<string, MaskedFile>>();
  readonly #filesByPath = new Map<string, MaskedFile>();
  #exposedPath: string | undefined;
  #hasLostEvents = false;

  constructor(paths: readonly string[]) {
    this.addPaths(paths);
  }

  addPaths(paths: readonly string[]): void {
    inotify ??= new Inotify();
    // Earlier events are not about `paths`.
    ExposureDetector.#dispatchEvents();
    for (const [directory, siblings] of Map.groupBy(paths, (path) => dirname(path))) {
      const watchId = inotify.addWatch(directory, WATCH_MASK);
      if (watchId === undefined) continue;
      detectorsByWatchId.getOrInsert(watchId, new Set()).add(this);
      for (const path of siblings) {
        const file = { path, expectsCreator: false };
        this.#filesByWatchId.getOrInsert(watchId, new Map()).set(basename(path), file);
        this.#filesByPath.set(path, file);
      }
    }
  }

  /** Returns a path that may have been read. Any of `replacedPaths` whose replacement was not seen is one. */
  findExposedPath(replacedPaths: readonly string[] = []): string | undefined {
    ExposureDetector.#dispatchEvents();
    this.#exposedPath ??= replacedPaths.find(
      (path) => this.#hasLostEvents || this.#filesByPath.get(path)?.change !== "created",
    );
    return this.#exposedPath;
  }

  /** Call when `path` is masked again, after `findExposedPath`. */
  markMounted(path: string): void {
    const file = this.#filesByPath.get(path);
    if (file) Object.assign(file, { change: undefined, expectsCreator: false, savedNames: undefined });
  }

  /** Forgets the opens of each file for which `isMounted` is true, since those came from outside the sandbox. */
  discardOpens(isMounted: (path: string) => boolean): void {
    for (const file of this.#filesByPath.values())
      if (file.savedNames && !file.change && isMounted(file.path)) file.savedNames = undefined;
  }

  close(): void {
    for (const watchId of this.#filesByWatchId.keys()) {
      const detectors = detectorsByWatchId.get(watchId);
      if (!detectors?.delete(this) || detectors.size > 0) continue;
      detectorsByWatchId.delete(watchId);
      inotify?.removeWatch(watchId);
    }
  }

  static #dispatchEvents(): void {
    for (const event of inotify?.readEvents() ?? []) {
      if (event.kind === "overflow")
        for (const detectors of detectorsByWatchId.values())
          for (const detector of detectors) detector.#hasLostEvents = true;
      for (const detector of detectorsByWatchId.get(event.watchId) ?? []) detector.#handleEvent(event);
    }
  }

  #handleEvent(event: InotifyEvent): void {
    const { kind, watchId, name, isRename } = event;
    const files = this.#filesByWatchId.get(watchId);
    const file = files?.get(name);
    if (file && revealsExposure(file, event)) this.#exposedPath ??= file.path;
    if (file || kind === "opened" || kind === "read") return;
    for (const sibling of files?.values() ?? []) {
      if (kind === "removed" && isRename) sibling.renamedName = name;
      else if (kind === "modified" && sibling.savedNames && sibling.savedNames.size < MAX_SAVED_NAMES)
        sibling.savedNames.add(name);
    }
  }
}

/** Applies `event` to `file`, and returns whether the file may have been read without its mask. */
function revealsExposure(file: MaskedFile, { kind, isRename, isDirectory }: InotifyEvent): boolean {
  if (kind === "opened" || kind === "read") {
    const isCreator = kind === "opened" && file.expectsCreator;
    file.expectsCreator = false;
    if (!file.change) file.savedNames = new Set();
    return file.change !== undefined && !isCreator;
  }
  if (kind !== "created" && kind !== "removed") return false;
  const { savedNames, renamedName = "" } = file;
  Object.assign(file, { change: kind, expectsCreator: kind === "created" && !isRename, savedNames: undefined });
  // No watch reports the opens below a new directory. A mount follows a file that is renamed away.
  if (kind === "created" && isDirectory) return true;
  if (kind === "removed" && isRename) return false;
  // Linux detaches the mount before it reports the change, so an earlier open counts, unless it preceded the last
  // write of the replacement.
  return savedNames !== undefined && !(isRename && savedNames.has(renamedName));
}
