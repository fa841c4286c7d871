import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { type Readable, Transform, type Writable } from "node:stream";
import { HookcellError } from "../../system/errors.ts";
import { formatExposure, formatStartFailure, isUnprotected } from "./backend.ts";
import { OutputCapture } from "./capture.ts";
import { checkStorageCeiling } from "./resources/storage-ceiling.ts";
import { spawnSuspended } from "./spawn.ts";
import type { RunOptions, SandboxSpec } from "./spec.ts";

/** A long-running sandboxed process with streaming stdio, such as an MCP server. */
export interface AttachedProcess {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  exited: Promise<number>;
  /** Returns the message for a resource limit or a mask that the process got past, once `exited` has resolved. */
  getExceededLimit(): string | undefined;
  /** Kills the process and all of its descendants. */
  stop(): Promise<void>;
}

export async function spawnAttached(
  spec: SandboxSpec,
  onUnprotected?: RunOptions["onUnprotected"],
): Promise<AttachedProcess> {
  const excess = await checkStorageCeiling(spec);
  if (excess) throw new HookcellError("not-started", excess, "");
  const suspended = await spawnSuspended(spec);
  if (!(await suspended.ready.catch(() => false))) {
    closeSync(suspended.stdin);
    await suspended.terminate();
    const { stderr } = new OutputCapture(suspended.stdout, suspended.stderr).finish();
    await suspended.ready; // Rethrows the sandbox setup error, if `ready` rejected.
    const failure = suspended.diagnoseStartFailure(stderr);
    if (failure.isRetryable) return spawnAttached(spec, onUnprotected);
    throw new HookcellError("no-sandbox", formatStartFailure(stderr, failure), "");
  }
  const openStream = (fd: number, writable: boolean): Socket =>
    new Socket({ fd, writable, readable: !writable }).on("error", () => {});
  const openOutput = (fd: number): Readable => {
    const filter = new Transform({
      transform: (chunk, _encoding, callback) => callback(null, suspended.findExposedPath?.() ? undefined : chunk),
    });
    const socket = openStream(fd, false);
    return socket.pipe(filter).once("close", () => socket.destroy());
  };
  const stdin = openStream(suspended.stdin, true);
  let termination: Promise<void> | undefined;
  const terminateOnce = (): Promise<void> => (termination ??= suspended.terminate().then(() => void stdin.destroy()));
  if (isUnprotected(spec, suspended)) onUnprotected?.();
  suspended.resume();
  return {
    stdin,
    stdout: openOutput(suspended.stdout),
    stderr: openOutput(suspended.stderr),
    exited: Promise.race([suspended.exited, suspended.status])
      .then(terminateOnce)
      .then(() => suspended.status),
    getExceededLimit() {
      const exposedPath = suspended.findExposedPath?.();
      return exposedPath ? formatExposure(exposedPath) : suspended.getExceededLimit?.();
    },
    async stop() {
      await terminateOnce();
      await suspended.exited;
    },
  };
}
