import { readFileSync, readSync, statSync } from "node:fs";
import { isWithin } from "../../../../system/paths.ts";
import { tryRead } from "../../resources/process-scan.ts";
import { readFileSystemUsage } from "../../resources/storage-meter.ts";
import type { SandboxSpec } from "../../spec.ts";
import type { SupervisionReport } from "../../supervision.ts";
import { listCacheFileSystems } from "./cache-mounts.ts";

/** Shared memory, semaphores and message queues. */
const IPC_TABLE_COUNT = 3;
const tableBuffer = Buffer.allocUnsafe(1024);

/** Detects what a run can leave in a sandbox apart from processes and persistent files. Nothing is ever cleaned up. */
export class SandboxState {
  readonly #initPid: number;
  readonly #ipcTableFds: readonly number[];
  readonly #cachePaths: string[];
  /** The writable file systems that exist only in the sandbox. */
  readonly #memoryPaths: string[];
  /** The files below /proc/PID that describe the sandbox. */
  readonly #procFiles: string[];
  readonly #initialState: string | undefined;

  /** Construct before the first run. `ipcTableFds` are the sandbox's files in /proc/sysvipc. */
  constructor(initPid: number, { access, network }: SandboxSpec, ipcTableFds: readonly number[]) {
    this.#initPid = initPid;
    this.#ipcTableFds = ipcTableFds;
    this.#cachePaths = access.flatMap(({ kind, path }) => (kind === "cache" ? [path] : []));
    this.#memoryPaths = [...new Set(["/dev/shm", ...listCacheFileSystems(access)])];
    // A run can move a mount, by renaming a writable directory above it. A connection outlasts its process, in the
    // kernel or in the proxy, so a private network must have carried no packet.
    this.#procFiles = network === "loopback" ? ["mountinfo", "net/dev"] : ["mountinfo"];
    this.#initialState = ipcTableFds.length === IPC_TABLE_COUNT ? this.#readState() : undefined;
  }

  /** Whether the next run would find the sandbox as the first one did. `report` describes the last run. */
  isPristine(report: SupervisionReport | undefined): boolean {
    if (!report || report.failure !== undefined || this.#initialState === undefined) return false;
    // The broker reports each path only once.
    if (report.refusedPaths.length > 0) return false;
    // An overlay keeps the result of each lookup, even after the host's cache has changed.
    const isCachePath = ({ path }: { path: string }): boolean => this.#cachePaths.some((root) => isWithin(path, root));
    return !report.observation?.paths.some(isCachePath) && this.#readState() === this.#initialState;
  }

  #readState(): string | undefined {
    const directory = `/proc/${this.#initPid}`;
    const getChangeTime = (path: string): bigint | undefined =>
      statSync(`${directory}/root${path}`, { bigint: true, throwIfNoEntry: false })?.ctimeNs;
    return tryRead(() =>
      [
        ...this.#procFiles.map((name) => readFileSync(`${directory}/${name}`, "latin1")),
        ...this.#ipcTableFds.map((fd) => readSync(fd, tableBuffer, { position: 0 })),
        ...this.#memoryPaths.map((path) => readFileSystemUsage(`${directory}/root${path}`)),
        ...[...this.#memoryPaths, ...this.#cachePaths].map(getChangeTime),
      ].join("\n"),
    );
  }
}
