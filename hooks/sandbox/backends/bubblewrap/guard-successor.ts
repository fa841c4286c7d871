import { closeSync, openSync } from "node:fs";
import manifest from "../../../../package.json" with { type: "json" };
import { spawnDetached } from "../../../../system/detached-child.ts";
import { listInheritedDescriptors } from "../../../../system/inherited-fds.ts";
import { resolvePackagePath } from "../../../../system/package.ts";
import { readProcessStat } from "../../../../system/process-stat.ts";
import { findWrittenFiles } from "../../broker/written-files.ts";
import type { Mount } from "./mounts.ts";

/** The standard input of `hookcell guard-masks`, as JSON. */
export interface GuardHandover {
  initPid: number;
  groupId: number;
  startTime: number;
  mounts: readonly Mount[];
  /** The result of `MaskSource.serialize`. */
  source: unknown;
  /** The descriptor of the brokers' table of written files, if there is one. */
  writtenFilesFd: number | undefined;
}

/** Reads the handover, then blocks. A second line cancels it, and EOF means that hookcell has exited. */
const WAIT_FOR_EXIT = 'IFS= read -r handover && ! read _ && kill -0 "$0" && printf %s "$handover" | "$@"';

/**
 * Starts a shell that runs `hookcell guard-masks` for the sandbox of `initPid` once this process has exited or been
 * killed. Returns a function that cancels it.
 */
export function startGuardSuccessor(handover: Omit<GuardHandover, "groupId" | "writtenFilesFd">): () => void {
  const { initPid } = handover;
  const groupId = readProcessStat(`/proc/${initPid}`)?.groupId;
  if (!groupId) return () => {};
  const tableFd = findWrittenFiles();
  using descriptors = new DisposableStack();
  const nullFd = descriptors.adopt(openSync("/dev/null", "r+"), closeSync);
  // Replace every inherited descriptor, so that a process waiting for EOF on one does not wait for the successor.
  const outputFds = Array<number>(Math.max(3, ...listInheritedDescriptors())).fill(nullFd);
  const command = [process.execPath, resolvePackagePath(manifest.bin.hookcell), "guard-masks"];
  const child = spawnDetached("/bin/sh", ["-c", WAIT_FOR_EXIT, String(initPid), ...command], {
    stdio: ["pipe", ...outputFds.with(2, tableFd ?? nullFd)],
    cwd: "/",
    env: {},
  });
  child.unref();
  child.exited.catch(() => {});
  const [input] = child.sockets.map((socket) => socket.on("error", () => {}).unref());
  const writtenFilesFd = tableFd === undefined ? undefined : 3;
  input?.write(`${JSON.stringify({ ...handover, groupId, writtenFilesFd } satisfies GuardHandover)}\n`);
  return () => void input?.end("\n");
}
