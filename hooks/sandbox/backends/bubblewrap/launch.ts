import { closeSync } from "node:fs";
import { Server, type Socket } from "node:net";
import type { SpawnOptions, SuspendedProcess } from "../../backend.ts";
import { DesktopChannel } from "../../desktop-channel.ts";
import { openProxy } from "../../proxy.ts";
import type { SandboxSpec } from "../../spec.ts";
import { Supervision } from "../../supervision.ts";
import { type SuspendedChild, spawnSuspendedChild } from "../suspended-child.ts";
import { createCommand } from "./command.ts";
import { SandboxFileSystems } from "./file-systems.ts";
import { ForkServer } from "./fork-server.ts";
import { findOtherOwners, writeIdMaps } from "./id-maps.ts";
import { canSetLastPid, getLimitations } from "./limitations.ts";
import { MountGuard } from "./mount-guard.ts";
import { toMounts } from "./mounts.ts";
import { reservePidRange } from "./pid-range.ts";
import type { Sandbox } from "./sandbox.ts";
import { createRun } from "./sandbox-run.ts";

export async function launchSandbox(spec: SandboxSpec, options: SpawnOptions): Promise<SuspendedProcess> {
  const limitations = getLimitations();
  const proxy = spec.hosts && (await openProxy(spec.hosts));
  const owners = findOtherOwners(spec);
  const pidRange = await reservePidRange(!canSetLastPid(limitations));
  const desktopChannel = spec.desktop && DesktopChannel.tryOpen(spec.desktop);
  const { desktop: _, ...specWithoutDesktop } = spec;
  const mountedSpec = desktopChannel
    ? { ...spec, access: [...spec.access, ...desktopChannel.access] }
    : specWithoutDesktop;
  const commandOptions = {
    ...options,
    limitations,
    lastPid: pidRange.lastPid,
    mapsOwners: owners.length > 0,
  };
  const mountGuard = new MountGuard(toMounts(spec.access));
  const releaseResources = (): void => {
    mountGuard.close();
    desktopChannel?.[Symbol.dispose]();
    setImmediate(pidRange.release);
  };
  // Unless the command implements the start barrier, each run would repeat the setup of the proxy's listener.
  const needsServer =
    options.isReusable === true && canSetLastPid(limitations) && (!spec.hosts || options.implementsBarrier);
  let supervision: Supervision | undefined;
  let child: SuspendedChild;
  try {
    supervision = Supervision.create(spec, needsServer);
    // A desktop request in the background must be sent before the sandbox ends. An installer waits by itself.
    const outlivesCommand = desktopChannel !== undefined && !supervision && !spec.background;
    const supervisionOptions = {
      installerFd: supervision?.installer.childFd,
      isObserved: supervision?.observer !== undefined,
      hasServer: needsServer && supervision !== undefined,
      outlivesCommand,
    };
    child = await spawnSuspendedChild(() => createCommand(mountedSpec, { ...commandOptions, ...supervisionOptions }), {
      reportsStatus: outlivesCommand,
    });
  } catch (error) {
    supervision?.close();
    releaseResources();
    throw error;
  } finally {
    if (supervision) closeSync(supervision.installer.childFd);
  }
  const { handle, ipcProcess } = child;
  const observer = supervision?.observer;
  if (supervision) supervision.onFailure = () => child.signalGroup("SIGKILL");
  if (observer) observer.checkPath = (path) => mountGuard.checkPath(path);

  if (proxy) {
    ipcProcess?.once("message", (_message, listener) => {
      if (listener instanceof Server) proxy.serve(listener);
      if (ipcProcess.connected) ipcProcess.disconnect();
    });
  }

  let isDisconnected = false;
  const sandbox: Sandbox = {
    ...{ spec, child, limitations, pidRange, mountGuard, supervision, proxy, desktopChannel },
    releaseResources() {
      releaseResources();
      sandbox.fileSystems?.close();
    },
    disconnect(keepDescendants) {
      isDisconnected = true;
      supervision?.stop();
      // The sandbox's PID 1 is in this group. Its exit kills the PID namespace, but only once PID 1 has been scheduled.
      if (!keepDescendants) child.signalGroup("SIGKILL");
      child.closeSockets();
      proxy?.close();
      if (supervision) setImmediate(() => supervision.close());
    },
  };

  async function completeSetup(): Promise<number> {
    const initPid = await readInitPid(child.info);
    if (owners.length > 0) {
      writeIdMaps(initPid, owners);
      // Bubblewrap blocks on the start barrier's descriptor until the id maps are written.
      handle.resume();
    }
    await child.barrierReached;
    desktopChannel?.seal();
    if (!isDisconnected) await mountGuard.attach({ initPid, signalGroup: child.signalGroup });
    if (isDisconnected) return initPid;
    if (spec.limits) sandbox.fileSystems = new SandboxFileSystems(initPid, spec);
    if (needsServer && supervision) sandbox.server = new ForkServer(sandbox, supervision, initPid);
    return initPid;
  }

  return createRun(sandbox, {
    ...handle,
    barrierReached: completeSetup(),
    commandStatus: supervision?.installer.readStatus(),
    closeBarrier: child.closeSockets,
  });
}

/** Parses `infoSocket` incrementally: bubblewrap writes its JSON in chunks, and EOF can follow much later. */
function readInitPid(infoSocket: Socket): Promise<number> {
  return new Promise((resolve) => {
    let text = "";
    infoSocket.on("data", (chunk: Buffer) => {
      text += chunk;
      const pid = /"child-pid": *(\d+)\D/.exec(text)?.[1];
      if (pid) resolve(Number(pid));
    });
  });
}
