import { once } from "node:events";
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { resolveUserDirectories, type UserDirectories } from "../../agents/user-directories.ts";
import { parseExactJson } from "../../system/json.ts";
import type { Environment } from "../../system/paths.ts";
import { serveConnection } from "./connection.ts";
import { type GatewayOptions, openGateway } from "./gateway.ts";
import { PROGRAM_FILES } from "./launcher.ts";
import { parseCaller } from "./request.ts";

export interface DaemonOptions extends Pick<GatewayOptions, "refreshAdoption"> {
  /** The socket's file name in the gateway directory. */
  name: string;
  /** The connection of the launcher that started this process. It is served even if listening fails. */
  initialSocket: Socket;
  /** The environment that is embedded in the launcher. */
  env: Environment;
  idleMs: number;
  /** Aborting `signal` stops the daemon after the pending requests complete. */
  signal: AbortSignal;
}

const POLL_INTERVAL_MS = 1000;

/**
 * Returns the directory of the launcher and the sockets. It is inside the state directory, which no sandbox can access.
 */
export function getGatewayDirectory(directories: UserDirectories): string {
  return join(directories.state, "gateway");
}

/**
 * Serves launchers until the daemon is idle for `idleMs`, hookcell is upgraded, or another daemon replaces the socket.
 */
export async function runDaemon({
  name,
  initialSocket,
  env,
  idleMs,
  signal,
  refreshAdoption,
}: DaemonOptions): Promise<void> {
  const gateway = openGateway({ isPersistent: true, refreshAdoption });
  const connections = new Set<Promise<void>>();
  const acceptBarrier = new AcceptBarrier();
  const version = getInstalledVersion();
  let lastUsedAt = performance.now();

  function serveSocket(socket: Socket): void {
    acceptBarrier.recordConnection();
    const connection = serveConnection(socket, async ({ header, payload, signal }) => {
      await acceptBarrier.waitUntilDrained();
      return gateway.handleEvent(parseCaller(header, env), parseExactJson(new TextDecoder().decode(payload)), signal);
    }).then(() => {
      connections.delete(connection);
      lastUsedAt = performance.now();
    });
    connections.add(connection);
  }

  // A launcher whose connection closes before the first heartbeat starts the new version.
  const server = createServer((socket) => {
    if (getInstalledVersion() === version) return serveSocket(socket);
    server.close();
    socket.destroy();
  });

  async function bindSocket(): Promise<string | undefined> {
    const directory = getGatewayDirectory(resolveUserDirectories(env));
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    chmodSync(directory, 0o700);
    // A socket path is limited to 107 bytes, so both ends use a path relative to the gateway directory.
    process.chdir(directory);
    // The rename replaces a stale socket atomically. Of concurrent daemons the last wins, and the others exit.
    const temporaryName = `${name}.${process.pid}`;
    rmSync(temporaryName, { force: true });
    await once(server.listen(temporaryName), "listening");
    chmodSync(temporaryName, 0o600);
    const identity = getFileIdentity(temporaryName);
    renameSync(temporaryName, name);
    return identity;
  }

  serveSocket(initialSocket);
  const socketIdentity = await bindSocket().catch(() => undefined);
  const isOwner = (): boolean => socketIdentity !== undefined && getFileIdentity(name) === socketIdentity;
  let isStateSaved = true;
  const isIdle = (): boolean => isStateSaved && connections.size === 0 && performance.now() - lastUsedAt > idleMs;
  while (isOwner() && !isIdle() && getInstalledVersion() === version && !signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    isStateSaved = gateway.evictIdle(idleMs);
  }

  if (isOwner()) rmSync(name, { force: true });
  server.close();
  await Promise.all(connections);
  await gateway.close();
}

/** Stops this user's daemons by removing their sockets. The next event starts a new daemon. */
export function stopDaemons(directories: UserDirectories): void {
  const directory = getGatewayDirectory(directories);
  if (!getFileIdentity(directory)) return;
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    if (entry.isSocket()) rmSync(join(directory, entry.name), { force: true });
  }
}

/** Uses `ctimeMs`, because npm sets the same `mtimeMs` on every file of every version. */
function getInstalledVersion(): string {
  return PROGRAM_FILES.map((file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs).join();
}

function getFileIdentity(file: string): string | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  return stats && `${stats.ino}:${stats.birthtimeMs}`;
}

/**
 * Defers work until pending connections are accepted. Node accepts one connection per event loop iteration, and an
 * iteration that starts sandboxes is slow, so the last launchers of a burst would otherwise time out.
 */
export class AcceptBarrier {
  #connectionCount = 0;
  #drained: Promise<void> | undefined;

  /** Must be called for each accepted connection. */
  recordConnection(): void {
    this.#connectionCount++;
    this.#drained ??= this.#pollConnections();
  }

  /** Resolves after an event loop iteration in which no connection was accepted. */
  async waitUntilDrained(): Promise<void> {
    await this.#drained;
  }

  async #pollConnections(): Promise<void> {
    // The first `setImmediate` resolves within the current event loop iteration.
    await nextTurn();
    for (let previousCount = 0; previousCount !== this.#connectionCount; await nextTurn())
      previousCount = this.#connectionCount;
    this.#drained = undefined;
  }
}
