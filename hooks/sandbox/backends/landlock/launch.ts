import { closeSync } from "node:fs";
import { HookcellError } from "../../../../system/errors.ts";
import type { SpawnOptions, SuspendedProcess } from "../../backend.ts";
import { DesktopChannel } from "../../desktop-channel.ts";
import { getUnobservableReason } from "../../observer/availability.ts";
import { Observer } from "../../observer/observer.ts";
import { formatUlimitCommands } from "../../resources/rlimits.ts";
import { PERL } from "../../seccomp/installer.ts";
import { Supervisor } from "../../seccomp/supervisor.ts";
import type { SandboxSpec } from "../../spec.ts";
import { EXEC_COMMAND, WAIT_AT_BARRIER } from "../../start-barrier.ts";
import { spawnSuspendedChild } from "../suspended-child.ts";
import { encodeSupervisorConfig, getSupervisorPath } from "./config.ts";
import { countSystemTasks } from "./descendants.ts";
import { applyDesktop } from "./desktop.ts";
import { LiveMaskWriter } from "./live-masks.ts";
import { openProxySocket } from "./proxy-socket.ts";
import { createCallRouter } from "./route-call.ts";
import { createRun } from "./run.ts";
import { createScratchDirectory, removeScratchDirectory } from "./scratch-directory.ts";
import { SupervisorChannels } from "./supervisor-channels.ts";
import { createView } from "./view.ts";

/** Starts the supervisor, which starts the command of `spec` up to its start barrier. */
export async function launchSandbox(spec: SandboxSpec, options: SpawnOptions): Promise<SuspendedProcess> {
  const obstacle = getUnobservableReason();
  if (obstacle)
    throw new HookcellError("no-sandbox", `No Landlock sandbox can start: ${obstacle}.`, "See: hookcell doctor");

  await using resources = new AsyncDisposableStack();
  const scratchDirectory = createScratchDirectory(spec.stateDirectory);
  resources.defer(() => removeScratchDirectory(scratchDirectory));

  const proxy = spec.hosts && (await openProxySocket(spec.hosts, scratchDirectory, resources));

  // A filter cannot be removed, so a descendant that outlived the observer could no longer open a file.
  const observer = spec.observe && !spec.background ? new Observer(spec.network) : undefined;
  const desktopChannel = resources.use(
    spec.desktop && DesktopChannel.tryOpen({ ...spec.desktop, directory: scratchDirectory }),
  );
  desktopChannel?.seal({ keepFiles: true });
  const hostSpec = applyDesktop(spec, desktopChannel, scratchDirectory);
  const view = createView(hostSpec, scratchDirectory);
  const failure = Promise.withResolvers<unknown>();
  const liveMasks = resources.use(new LiveMaskWriter(spec.access, scratchDirectory, failure.resolve));
  if (observer)
    observer.checkPath = (path) => {
      liveMasks.checkPath(path);
      return false;
    };
  const routeCall = observer && createCallRouter(observer, spec.network, view);
  const command = options.implementsBarrier ? 'exec "$@"' : `${WAIT_AT_BARRIER} ${EXEC_COMMAND}`;
  const script = `${formatUlimitCommands(spec, 512, countSystemTasks())} ${command}`;
  const argv = ["/bin/sh", "-c", script, "sh", ...spec.argv];
  const config = encodeSupervisorConfig(
    { ...hostSpec, argv },
    { view, isObserved: observer !== undefined, liveMaskFd: liveMasks.fd },
  );
  const listenerResources = resources.use(new DisposableStack());
  const channels = resources.use(
    new SupervisorChannels(config, (listenerFd) => {
      const listener = new Supervisor(
        listenerFd,
        (call) => {
          const response = routeCall?.(call) ?? "ENOSYS";
          if (response === "forwarded") channels.forward(call);
          return response;
        },
        failure.resolve,
      );
      listenerResources.defer(() => listener.close());
    }),
  );

  const child = await spawnSuspendedChild(
    () => ({
      file: PERL,
      args: [getSupervisorPath()],
      options: { cwd: "/", env: {} },
      extraFds: channels.childFds,
    }),
    { reportsStatus: false },
  ).finally(() => channels.childFds.forEach(closeSync));
  return createRun({
    spec,
    view,
    child,
    channels,
    observer,
    liveMasks,
    desktopChannel,
    failure: failure.promise,
    refusedHosts: proxy?.refusedHosts,
    resources: resources.move(),
  });
}
