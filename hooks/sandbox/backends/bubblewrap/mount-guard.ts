import { type FSWatcher, watch } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import { isWithin } from "../../../../system/paths.ts";
import { tryStat } from "../../../../system/stat.ts";
import type { MaskSource } from "../../mask-source.ts";
import { ExposureDetector } from "./exposure-detector.ts";
import { startGuardSuccessor } from "./guard-successor.ts";
import { addMounts, addMountsSync } from "./mount-helper.ts";
import { isHostPath, listHostMountPoints, type Mount, splitMounts } from "./mounts.ts";
import { NewMaskFinder } from "./new-masks.ts";

/** Polling finds the changes that inotify misses: another machine's, or any past the limit on watches. */
const POLL_INTERVAL_MS = 100;

interface GuardedSandbox {
  initPid: number;
  signalGroup(signal: NodeJS.Signals): void;
}

/**
 * Keeps a sandbox's masks and read-only paths mounted. When a file is deleted or saved by rename, Linux detaches the
 * mounts on it in every other namespace. The guard then stops the sandbox, mounts the new file, and continues it.
 * If a masked file was opened in the meantime, the guard kills the sandbox instead. It adds the mask of a file that
 * becomes secret during the run in the same way.
 */
export class MountGuard {
  /** Whether the sandbox has masks that its spec lacks. They may be outdated in a later run. */
  hasAddedMasks = false;
  readonly #initialMounts: readonly Mount[];
  readonly #maskSource: MaskSource | undefined;
  /** Every mount except the pins. */
  readonly #mountsByPath: Map<string, Mount>;
  /** With ancestors first. */
  #restrictions: readonly Mount[] = [];
  readonly #masks = new Set<Mount>();
  readonly #identities = new Map<Mount, string | undefined>();
  /** The directories that lead to a restricted path, with the names in each that do. */
  readonly #namesByDirectory = new Map<string, Set<string>>();
  #watchers: FSWatcher[] = [];
  #sandbox: GuardedSandbox | undefined;
  #detector: ExposureDetector | undefined;
  #exposedPath: string | undefined;
  #timer: NodeJS.Timeout | undefined;
  #newMaskFinder: NewMaskFinder | undefined;
  readonly #subscriptions: (() => void)[] = [];
  #hasPendingChange = false;
  #isStarted = false;
  #isClosed = false;

  /** Construct before the sandbox starts, so that no replacement falls between its mounts and the first check. */
  constructor(mounts: readonly Mount[], maskSource = mounts.find((mount) => mount.maskSource)?.maskSource) {
    this.#initialMounts = mounts;
    this.#maskSource = maskSource;
    this.#mountsByPath = new Map(mounts.filter(({ role }) => role !== "pin").map((mount) => [mount.path, mount]));
    this.#addRestrictions(listHostMountPoints(mounts).filter(({ role }) => role === "restriction"));
  }

  /** Adds the mounts that bubblewrap was not given, and starts watching. Call at the start barrier. */
  async attach(sandbox: GuardedSandbox): Promise<void> {
    const { deferred } = splitMounts(this.#initialMounts);
    if (deferred.length > 0) await addMounts(sandbox.initPid, deferred);
    if (this.#isClosed) return;
    this.#sandbox = sandbox;
    this.#watchDirectories();
    this.#hasPendingChange = this.#findReplacedMounts().length > 0;
  }

  /** Starts restoring and adding mounts. Call before the command runs. */
  start(): void {
    const [sandbox, source, startTime] = [this.#sandbox, this.#maskSource, Date.now()];
    if (!sandbox || this.#isStarted || this.#isClosed) return;
    this.#startGuarding(sandbox, startTime);
    if (!source?.isBackground) return;
    const handover = { initPid: sandbox.initPid, startTime, mounts: this.#initialMounts, source: source.serialize() };
    this.#subscriptions.push(startGuardSuccessor(handover));
  }

  /** Replaces `attach` and `start` for a sandbox that has run since `startTime`, and whose guard has exited. */
  takeOver(sandbox: GuardedSandbox, startTime: number): void {
    this.#sandbox = sandbox;
    this.#watchDirectories();
    // Any mount may have been detached in the meantime.
    this.#restoreMounts(this.#restrictions);
    this.#startGuarding(sandbox, startTime);
    this.#addNewMasks();
  }

  /** Returns a masked path that the sandbox may have read, and kills the sandbox if there is one. */
  findExposedPath(): string | undefined {
    if (this.#exposedPath || !this.#detector) return this.#exposedPath;
    const replacedPaths = this.#findReplacedMounts([...this.#masks]).map(({ path }) => path);
    return this.#checkExposure(replacedPaths);
  }

  /**
   * Mounts `path` if its mount is detached or missing, without waiting for a notification. Returns whether `path` is a
   * hidden file, so that the caller can refuse to open it even if it is replaced after this check.
   */
  checkPath(path: string): boolean {
    const normalPath = normalize(path);
    if (this.#newMaskFinder?.hasChanged(normalPath)) this.#addNewMasks();
    const mount = this.#mountsByPath.get(normalPath);
    if (!mount || !this.#identities.has(mount)) return false;
    if (getIdentity(mount.path) !== this.#identities.get(mount)) this.#restoreMounts();
    return mount.kind === "hide" && tryStat(mount.path)?.isDirectory() === false;
  }

  /** Undoes `start`. Call once no process of the run is left. `findExposedPath` then has the run's final result. */
  stop(): void {
    this.findExposedPath();
    this.#detector?.close();
    this.#detector = undefined;
    clearInterval(this.#timer);
    this.#timer = undefined;
    for (const unsubscribe of this.#subscriptions.splice(0)) unsubscribe();
    this.#newMaskFinder = undefined;
    this.#isStarted = false;
  }

  /** Call once no process of the sandbox can run. */
  close(): void {
    this.#isClosed = true;
    this.stop();
    // Removing the watches is not on the event's path.
    if (this.#watchers.length > 0) setImmediate(closeWatchers, this.#watchers);
    this.#watchers = [];
  }

  #startGuarding({ initPid }: GuardedSandbox, startTime: number): void {
    this.#isStarted = true;
    if (this.#restrictions.length > 0) this.#startPolling(initPid);
    const detector = this.#masks.size > 0 ? new ExposureDetector([...this.#masks].map(({ path }) => path)) : undefined;
    // The command has not run yet, so a replacement until now has exposed nothing.
    if (this.#hasPendingChange || this.#findReplacedMounts([...this.#masks]).length > 0) this.#restoreMounts();
    this.#detector = detector;
    if (!this.#maskSource) return;
    this.#newMaskFinder = new NewMaskFinder(this.#maskSource, this.#mountsByPath, initPid, startTime);
    this.#subscriptions.push(this.#maskSource.subscribe(() => this.#addNewMasks()));
  }

  #startPolling(initPid: number): void {
    const isMounted = (path: string): boolean => {
      const [outer, inner] = [path, `/proc/${initPid}/root${path}`].map((name) => tryStat(name));
      return inner !== undefined && outer !== undefined && (inner.dev !== outer.dev || inner.ino !== outer.ino);
    };
    const poll = (): void => {
      this.#restoreMounts();
      this.#detector?.discardOpens(isMounted);
    };
    this.#timer ??= setInterval(poll, Math.max(POLL_INTERVAL_MS, this.#restrictions.length)).unref();
  }

  #addRestrictions(mounts: readonly Mount[]): void {
    for (const mount of mounts) {
      const { path: restrictedPath, boundary = "/" } = mount;
      this.#mountsByPath.set(restrictedPath, mount);
      this.#identities.set(mount, getIdentity(restrictedPath));
      if (!isHostPath(restrictedPath, mount)) this.#masks.add(mount);
      for (let path = restrictedPath; path !== boundary && isWithin(path, boundary); path = dirname(path))
        this.#namesByDirectory.getOrInsert(dirname(path), new Set()).add(basename(path));
    }
    // A mask supersedes the read-only mount of its path.
    this.#restrictions = [...this.#restrictions, ...mounts]
      .filter((mount) => this.#mountsByPath.get(mount.path) === mount)
      .sort((a, b) => a.path.length - b.path.length);
  }

  #addNewMasks(): void {
    const sandbox = this.#sandbox;
    const masks = (sandbox && !this.#isClosed && this.#newMaskFinder?.findMounts()) || [];
    if (!sandbox || masks.length === 0) return;
    sandbox.signalGroup("SIGSTOP");
    // The detector comes first, so that it sees each replacement that the identities reveal.
    this.#detector ??= new ExposureDetector([]);
    this.#detector.addPaths(masks.map(({ path }) => path));
    this.#addRestrictions(masks);
    this.hasAddedMasks = true;
    this.#startPolling(sandbox.initPid);
    this.#restoreMounts(masks);
  }

  /** Mounts the restrictions whose file was replaced, and `missingMounts`. */
  #restoreMounts(missingMounts: readonly Mount[] = []): void {
    const sandbox = this.#sandbox;
    if (!sandbox || this.#isClosed) return;
    const replacements = this.#findReplacedMounts();
    const masks = replacements.filter((mount) => this.#masks.has(mount));
    const maskedPaths = masks.map(({ path }) => path);
    if (this.#checkExposure(maskedPaths) || replacements.length + missingMounts.length === 0) return;
    sandbox.signalGroup("SIGSTOP");
    try {
      // Polling may have found a parent directory that was replaced.
      this.#watchDirectories();
      for (const mount of replacements) this.#identities.set(mount, getIdentity(mount.path));
      // A mount that is deeper than a replaced one may have been detached with it.
      const replacedPaths = [...replacements, ...missingMounts].map(({ path }) => path);
      const mounts = this.#restrictions.filter(({ path }) => replacedPaths.some((parent) => isWithin(path, parent)));
      addMountsSync(sandbox.initPid, mounts);
      // A process that has left the group was not stopped.
      if (this.#checkExposure(maskedPaths)) return;
      for (const mount of masks)
        if (getIdentity(mount.path) === this.#identities.get(mount)) this.#detector?.markMounted(mount.path);
      sandbox.signalGroup("SIGCONT");
    } catch {
      sandbox.signalGroup("SIGKILL");
      this.#sandbox = undefined;
    }
  }

  #checkExposure(replacedPaths: readonly string[]): string | undefined {
    this.#exposedPath ??= this.#detector?.findExposedPath(replacedPaths);
    if (this.#exposedPath && !this.#isClosed) {
      this.#sandbox?.signalGroup("SIGKILL");
      this.#sandbox = undefined;
    }
    return this.#exposedPath;
  }

  #findReplacedMounts(mounts = this.#restrictions): Mount[] {
    return mounts.filter((mount) => {
      const identity = getIdentity(mount.path);
      if (identity === undefined) this.#identities.set(mount, undefined);
      return identity !== this.#identities.get(mount);
    });
  }

  #watchDirectories(): void {
    closeWatchers(this.#watchers);
    this.#watchers = [...this.#namesByDirectory].flatMap(([directory, names]) => {
      const handleChange = (event: string, name: string | null): void => {
        if (this.#isClosed || event !== "rename" || !names.has(name ?? "")) return;
        // A directory that was deleted and created again needs a new watch.
        if (this.#namesByDirectory.has(join(directory, name ?? ""))) this.#watchDirectories();
        if (this.#isStarted) this.#restoreMounts();
        else this.#hasPendingChange = true;
      };
      try {
        return watch(directory, { persistent: false }, handleChange).on("error", () => {});
      } catch {
        return [];
      }
    });
  }
}

/** No mount references a deleted mount point's inode, so a new file can reuse its number. */
function getIdentity(path: string): string | undefined {
  const stats = tryStat(path);
  return stats && `${stats.ino} ${stats.birthtimeMs || (stats.isDirectory() ? 0 : stats.ctimeMs)}`;
}

function closeWatchers(watchers: readonly FSWatcher[]): void {
  for (const watcher of watchers) watcher.close();
}
