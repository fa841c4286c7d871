import { readdirSync } from "node:fs";
import { join } from "node:path";
import { tryStat } from "../../../../system/stat.ts";
import { ProcessMeter } from "../../resources/process-meter.ts";
import { tryRead } from "../../resources/process-scan.ts";
import type { SandboxSpec } from "../../spec.ts";
import { listDescendantDirectories } from "./descendants.ts";
import type { View } from "./view.ts";

export class LandlockMeter extends ProcessMeter {
  readonly #supervisorPid: number;
  readonly #scratchRules: View["scratchRules"];

  constructor(spec: SandboxSpec, { scratchRules }: View, supervisorPid: number, kill: () => void) {
    super(spec, supervisorPid, kill);
    this.#supervisorPid = supervisorPid;
    this.#scratchRules = scratchRules;
  }

  measureMounts(): { sharedMemoryBytes: number; cacheBytes: number } {
    const [sharedMemoryBytes = 0, ...cacheSizes] = this.#scratchRules.map(({ source }) => measureDirectory(source));
    return { sharedMemoryBytes, cacheBytes: cacheSizes.reduce((sum, size) => sum + size, 0) };
  }

  protected listProcessDirectories(): string[] {
    return this.isClosed ? [] : [`/proc/${this.#supervisorPid}`, ...listDescendantDirectories(this.#supervisorPid)];
  }
}

function measureDirectory(directory: string): number {
  const entries = tryRead(() => readdirSync(directory, { recursive: true, withFileTypes: true })) ?? [];
  return entries.reduce((sum, { parentPath, name }) => sum + (tryStat(join(parentPath, name))?.blocks ?? 0) * 512, 0);
}
