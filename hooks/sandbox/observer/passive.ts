import { closeSync, openSync } from "node:fs";
import { spawnDetached } from "../../../system/detached-child.ts";
import { defineNativeFunctions } from "../../../system/ffi.ts";
import { resolvePackagePath } from "../../../system/package.ts";
import { tryStat } from "../../../system/stat.ts";
import { assembleSupervisedFilter, FilterInstaller, PERL } from "../seccomp/installer.ts";
import type { Notification } from "../seccomp/notification.ts";
import { type Response, Supervisor } from "../seccomp/supervisor.ts";
import { getSyscallNumber } from "../seccomp/syscalls.ts";
import { buildObserverRules } from "./filter.ts";
import { Observer } from "./observer.ts";

const POLLHUP = 0x10;

const getNative = defineNativeFunctions({ poll: { arguments: ["buffer", "u64", "i32"], return: "i32" } });

let filter: Buffer | undefined;

/** Records the calls of a process that has no sandbox, and lets each of them run. */
export class PassiveSupervision {
  readonly observer = new Observer("host");
  readonly installer: FilterInstaller;
  /** The threads that have made an observed call. */
  readonly callerPids = new Set<number>();
  #listener: { fd: number; supervisor: Supervisor } | undefined;

  constructor() {
    // The rules for "none" do not select `socket`, whose only purpose is to deny unix sockets.
    filter ??= assembleSupervisedFilter(buildObserverRules("none"));
    const onListener = (fd: number): void => {
      const supervisor = new Supervisor(fd, this.#handleCall, () => this.release());
      this.#listener = { fd, supervisor };
    };
    // Without a listener, the installer's `execve` fails, and the command does not start.
    this.installer = new FilterInstaller(filter, onListener, () => {});
  }

  /** Whether a process still has the filter. */
  hasProcesses(): boolean {
    if (!this.#listener) return false;
    const request = new Int32Array([this.#listener.fd, 0]);
    getNative().poll(request, 1n, 0);
    return (((request[1] ?? 0) >> 16) & POLLHUP) === 0;
  }

  /** Stops recording. The remaining processes, which may outlive this one, get a supervisor of their own. */
  release(): void {
    if (!this.#listener) return;
    const { fd, supervisor } = this.#listener;
    try {
      if (this.hasProcesses()) startDetachedSupervisor(fd);
    } finally {
      supervisor.close();
      this.#listener = undefined;
    }
  }

  readonly #handleCall = (call: Notification): Response => {
    this.callerPids.add(call.pid);
    const paths = this.observer.observation?.paths ?? [];
    const previousCount = paths.length;
    const response = this.observer.handleCall(call);
    // Attempts are classified after the run, when a removed file looks like one that never existed.
    for (const { entryChange, path } of paths.slice(previousCount))
      if (entryChange === "remove" && tryStat(path)) paths.push({ operation: "write", path });
    return this.observer.isAttached ? "continue" : response;
  };
}

function startDetachedSupervisor(listenerFd: number): void {
  const args = [resolvePackagePath("templates/continue-calls.pl"), String(getSyscallNumber("ppoll"))];
  using descriptors = new DisposableStack();
  const nullFd = descriptors.adopt(openSync("/dev/null", "w"), closeSync);
  const child = spawnDetached(PERL, args, { cwd: "/", env: {}, stdio: [listenerFd, nullFd, nullFd] });
  child.exited.catch(() => {});
  child.unref();
}
