import { type BigIntStats, lstatSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { isDependencyPath } from "../../../../policies/protected-paths.ts";
import { encodePath } from "../../../../system/path-encoding.ts";
import { tryStat } from "../../../../system/stat.ts";
import { lookUpCoveringRule } from "../../access.ts";
import { isWrittenBySandbox } from "../../broker/written-files.ts";
import type { Mask, MaskSource } from "../../mask-source.ts";
import { isHostPath, type Mount } from "./mounts.ts";

/** Covers the coarse clock of file timestamps, and the time from planning a run to its start. */
const CHANGE_TOLERANCE_MS = 50;

/** Finds the masks that a running sandbox lacks. A file that the sandbox wrote itself needs none. */
export class NewMaskFinder {
  readonly #source: MaskSource;
  readonly #mounts: ReadonlyMap<string, Mount>;
  readonly #initPid: number;
  readonly #startTime: number;
  readonly #listMasks: () => Mask[];
  /** The broker's table has limited room, so each answer is kept. */
  readonly #writtenFiles = new Set<string>();
  readonly #checkedStamps = new Map<string, string>();

  /** `mounts` has the sandbox's current mounts by path, without pins. */
  constructor(source: MaskSource, mounts: ReadonlyMap<string, Mount>, initPid: number, startTime: number) {
    this.#source = source;
    this.#mounts = mounts;
    this.#initPid = initPid;
    this.#startTime = startTime;
    this.#listMasks = source.createLister((path) => {
      const mount = mounts.get(path);
      return mount?.role === "restriction" && !isHostPath(path, mount);
    });
  }

  findMounts(): Mount[] {
    try {
      return this.#listMasks().flatMap((mask) => this.#toMount(mask) ?? []);
    } catch {
      // The sandbox has ended, or this process is out of descriptors. The next poll repeats the search.
      return [];
    }
  }

  /** Whether `path` may have become secret since the last call for it. */
  hasChanged(path: string): boolean {
    const stats = this.#source.isCandidate(path) ? tryStat(path) : undefined;
    if (!stats || stats.ctimeMs < this.#startTime - CHANGE_TOLERANCE_MS) return false;
    const stamp = `${stats.ino} ${stats.ctimeMs} ${stats.size}`;
    if (this.#checkedStamps.get(path) === stamp) return false;
    this.#checkedStamps.set(path, stamp);
    return true;
  }

  #toMount({ path, content }: Mask): Mount | undefined {
    const coveringMount = lookUpCoveringRule(path, this.#mounts);
    const stats = isHostPath(path, coveringMount) ? tryStatExactly(path) : undefined;
    if (!stats) return undefined;
    // The event's call names this file, so it has a rule of its own.
    if (coveringMount?.path === path && coveringMount.kind === "read" && !coveringMount.role) return undefined;
    // Removing some packages must not turn the remaining ones' fixtures into secrets.
    if (isDependencyPath(path) && stats.ctimeMs < this.#startTime - CHANGE_TOLERANCE_MS) return undefined;
    // The broker records a file after creating it, but before the sandbox can fill it.
    if (coveringMount?.kind === "write" && isEmpty(path, stats)) return undefined;
    const identity = `${stats.ino} ${stats.birthtimeNs}`;
    if (isWrittenBySandbox(stats, this.#initPid, this.#startTime)) this.#writtenFiles.add(identity);
    if (this.#writtenFiles.has(identity)) return undefined;
    const parentMount = lookUpCoveringRule(dirname(path), this.#mounts);
    const boundary = parentMount?.boundary ?? parentMount?.path ?? dirname(path);
    return { kind: content === undefined ? "hide" : "read", path, content, role: "restriction", boundary };
  }
}

function tryStatExactly(path: string): BigIntStats | undefined {
  try {
    return lstatSync(encodePath(path), { bigint: true });
  } catch {
    return undefined;
  }
}

function isEmpty(path: string, stats: BigIntStats): boolean {
  try {
    return stats.isDirectory() ? readdirSync(encodePath(path)).length === 0 : stats.size === 0n;
  } catch {
    return false;
  }
}
