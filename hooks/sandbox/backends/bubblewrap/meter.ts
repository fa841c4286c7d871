import { readdirSync, readlinkSync } from "node:fs";
import { ProcessMeter } from "../../resources/process-meter.ts";
import { tryRead } from "../../resources/process-scan.ts";
import type { SandboxSpec } from "../../spec.ts";
import type { SandboxFileSystems } from "./file-systems.ts";
import { SystemVMemory } from "./system-v-memory.ts";

/** Measures one run from the host. Must be constructed while the sandbox blocks on the start barrier. */
export class BubblewrapMeter extends ProcessMeter {
  readonly #initPid: number;
  readonly #fileSystems: SandboxFileSystems;
  #systemVMemory: SystemVMemory | undefined;

  /** `fileSystems` must stay open until `close`. */
  constructor(initPid: number, spec: SandboxSpec, fileSystems: SandboxFileSystems, kill: () => void) {
    super(spec, initPid, kill);
    this.#initPid = initPid;
    this.#fileSystems = fileSystems;
  }

  /** Call when the command resumes. */
  start(): void {
    this.#systemVMemory = new SystemVMemory(this.#initPid, this.spec.limits?.shared_memory_bytes ?? Infinity);
  }

  measureMounts(): { sharedMemoryBytes: number; cacheBytes: number } {
    return this.isClosed ? { sharedMemoryBytes: 0, cacheBytes: 0 } : this.#fileSystems.measureGrowth();
  }

  override async scanProcesses(): Promise<{ sharedMemoryBytes: number; unlinkedBytes: number }> {
    const { sharedMemoryBytes, unlinkedBytes } = await super.scanProcesses();
    const systemVBytes = this.isClosed ? 0 : ((await this.#systemVMemory?.measure()) ?? 0);
    return { sharedMemoryBytes: sharedMemoryBytes + systemVBytes, unlinkedBytes };
  }

  /** A sandbox with an empty /proc is searched for in the host's, by its PID namespace. */
  protected listProcessDirectories(): string[] {
    const { procDirectory } = this.#fileSystems;
    const root = procDirectory ?? "/proc";
    const names = this.isClosed ? [] : (tryRead(() => readdirSync(root)) ?? []);
    const directories = names.filter((name) => /^\d+$/.test(name)).map((pid) => `${root}/${pid}`);
    if (procDirectory) return directories;
    const readNamespace = (directory: string): string | undefined => tryRead(() => readlinkSync(`${directory}/ns/pid`));
    const namespace = readNamespace(`/proc/${this.#initPid}`);
    return namespace ? directories.filter((directory) => readNamespace(directory) === namespace) : [];
  }
}
