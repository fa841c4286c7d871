import { rmSync } from "node:fs";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { listConfigOwners } from "../../hooks/discovery/discover.ts";
import { loadManagedConfig } from "../../hooks/discovery/managed-config.ts";
import { chooseBackend } from "../../hooks/sandbox/choose-backend.ts";
import { BOUNDARIES, type BoundaryId, getBoundary } from "../../policies/boundaries.ts";
import type { BoundaryResult, Finding } from "../../schemas/generated/boundaries.js";
import { getErrorMessage } from "../../system/errors.ts";
import { createTemporaryDirectory } from "../../system/writable.ts";
import { type ProgressListener, withProgress } from "../progress.ts";
import { killProcesses } from "./processes.ts";
import { ProbeWorker } from "./worker.ts";

/** Probes mostly wait for subprocesses, so `WORKER_COUNT` may exceed the number of CPU cores. */
const WORKER_COUNT = 3;

/**
 * Runs the probes for the boundaries `ids`, which inherit only the `sandbox` setting of the local policy. Removes all
 * probe files and processes afterwards, even if `signal` aborts. Under Landlock the result omits the `managed` rows,
 * because bubblewrap cannot mount their private /etc.
 */
export async function runBoundaryProbes(ids: readonly BoundaryId[], signal?: AbortSignal): Promise<BoundaryResult[]> {
  const { policy, blockingProblems } = loadManagedConfig(
    listConfigOwners(undefined),
    resolveUserDirectories(process.env),
  );
  const setting = blockingProblems.length === 0 ? policy.settings.sandbox : "required";
  const backend = chooseBackend(setting);
  const tempDirectory = createTemporaryDirectory("hookcell-probe-");
  const findings = new Map<BoundaryId, Finding>();

  async function drainQueue(
    queue: Iterable<BoundaryId>,
    usePrivateEtc: boolean,
    onProgress: ProgressListener,
  ): Promise<void> {
    let worker: ProbeWorker | undefined;
    for (const id of queue) {
      if (signal?.aborted) break;
      try {
        worker ??= new ProbeWorker(tempDirectory, { setting, usePrivateEtc });
        findings.set(id, await worker.runProbe(id, signal));
      } catch (error) {
        findings.set(id, { observed: `The probe did not finish: ${getErrorMessage(error)}`, holds: false });
        worker?.stop();
        worker = undefined;
      }
      onProgress(findings.size, ids.length);
    }
    worker?.stop();
  }

  const isManaged = (id: BoundaryId): boolean => BOUNDARIES[id].managed === true;
  const sharedQueue = ids.filter((id) => !isManaged(id)).values();
  await withProgress("Probing the boundaries", (onProgress) =>
    Promise.all([
      drainQueue(backend === "landlock" ? [] : ids.filter(isManaged), true, onProgress),
      ...Array.from({ length: WORKER_COUNT }, () => drainQueue(sharedQueue, false, onProgress)),
    ]),
  );
  await killProcesses(tempDirectory);
  rmSync(tempDirectory, { recursive: true, force: true, maxRetries: 5 });
  signal?.throwIfAborted();
  return ids.flatMap((id) => {
    const finding = findings.get(id);
    return finding
      ? { id, claim: getBoundary(id, backend).claim, ...finding, ...(backend === "landlock" && { backend }) }
      : [];
  });
}
