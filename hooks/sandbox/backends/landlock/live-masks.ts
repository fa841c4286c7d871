import { randomUUID } from "node:crypto";
import { closeSync, writeFileSync } from "node:fs";
import { join, normalize } from "node:path";
import { createMemoryFile } from "../../../../system/memory-file.ts";
import { encodePath } from "../../../../system/path-encoding.ts";
import type { AccessRule } from "../../access.ts";
import { type Mount, toMounts } from "../bubblewrap/mounts.ts";
import { NewMaskFinder } from "../bubblewrap/new-masks.ts";

/** Appends a rule for each file that becomes secret during a run to `fd`, which the supervisor reads before a call. */
export class LiveMaskWriter implements Disposable {
  /** This file has no path, because whoever can write it decides what the supervisor opens. */
  readonly fd: number;
  readonly #mounts: Map<string, Mount>;
  readonly #scratchDirectory: string;
  readonly #onError: (error: unknown) => void;
  #finder: NewMaskFinder | undefined;
  #unsubscribe: (() => void) | undefined;

  /** `onError` must end the run, since a mask is then missing. */
  constructor(access: readonly AccessRule[], scratchDirectory: string, onError: (error: unknown) => void) {
    this.#mounts = new Map(toMounts(access).flatMap((mount) => (mount.role === "pin" ? [] : [[mount.path, mount]])));
    this.#scratchDirectory = scratchDirectory;
    this.#onError = onError;
    this.fd = createMemoryFile("live-masks");
  }

  /** Call before the command runs. */
  start(supervisorPid: number): void {
    const source = this.#mounts.values().find((mount) => mount.maskSource)?.maskSource;
    if (!source) return;
    this.#finder = new NewMaskFinder(source, this.#mounts, supervisorPid, Date.now());
    this.#unsubscribe = source.subscribe(() => this.#addMasks());
  }

  /** Adds the mask of `path` if it needs one, without waiting for a notification. */
  checkPath(path: string): void {
    if (this.#finder?.hasChanged(normalize(path))) this.#addMasks();
  }

  [Symbol.dispose](): void {
    this.#unsubscribe?.();
    this.#finder = undefined;
    closeSync(this.fd);
  }

  #addMasks(): void {
    try {
      for (const mask of this.#finder?.findMounts() ?? []) {
        const { path, kind, content } = mask;
        const source = content === undefined ? path : join(this.#scratchDirectory, randomUUID());
        if (content !== undefined) writeFileSync(source, content);
        writeFileSync(this.fd, encodePath(`${path}\0${kind}\0${source}\0`));
        this.#mounts.set(path, mask);
      }
    } catch (error) {
      this.#onError(error);
    }
  }
}
