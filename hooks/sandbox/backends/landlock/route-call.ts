import { isWithin } from "../../../../system/paths.ts";
import { SYSTEM_DIRECTORIES } from "../../../../system/system-directories.ts";
import { isBrokeredCall } from "../../broker/calls.ts";
import type { Observer } from "../../observer/observer.ts";
import { PATH_CALLS } from "../../observer/path-calls.ts";
import type { Notification } from "../../seccomp/notification.ts";
import { AF_UNIX } from "../../seccomp/sockets.ts";
import type { Response } from "../../seccomp/supervisor.ts";
import { getSyscallNumber } from "../../seccomp/syscalls.ts";
import type { SandboxSpec } from "../../spec.ts";
import { PROCESS_CHANGES, SUBSTITUTED_SOCKET_CALLS } from "./filter.ts";
import type { View } from "./view.ts";

const SOCKET = getSyscallNumber("socket");
const SUBSTITUTED_CALLS = new Set(SUBSTITUTED_SOCKET_CALLS.map(getSyscallNumber));
const PROCESS_CALLS = new Set(PROCESS_CHANGES.map(([name]) => getSyscallNumber(name)));
const PATH_INDEXES = new Map([...PATH_CALLS].map(([name, [first]]) => [getSyscallNumber(name), first?.[1] ?? 0]));
/**
 * Most reads are below these paths. They skip the supervisor, unless a rule applies there. /usr/share is not
 * one, since it links to config files in /etc that may be redacted.
 */
const LIBRARY_PATHS = ["/etc/ld.so.cache", "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"];
/** These components can lead out of a library path. `npm link` creates symlinks to projects. */
const ESCAPING_COMPONENT = /\/(\.\.|node_modules)(\/|$)/;

/** Returns the function that gives the response to an observed call. `forwarded` means that the supervisor must respond. */
export function createCallRouter(
  observer: Observer,
  network: SandboxSpec["network"],
  { rules }: View,
): (call: Notification) => Response {
  const rulePaths = [...rules.keys()].filter((path) => !SYSTEM_DIRECTORIES.includes(path));
  const directPaths = LIBRARY_PATHS.filter(
    (libraryPath) => !rulePaths.some((path) => isWithin(path, libraryPath) || isWithin(libraryPath, path)),
  );
  const isDirect = (path: string): boolean =>
    directPaths.some((directPath) => isWithin(path, directPath)) && !ESCAPING_COMPONENT.test(path);

  return (call) => {
    if (call.syscallNumber === SOCKET && call.getInteger(0) !== AF_UNIX) return "forwarded";
    if (PROCESS_CALLS.has(call.syscallNumber)) return "forwarded";
    const response = observer.handleCall(call);
    if (response !== "continue") return response;
    if (isBrokeredCall(call) || (SUBSTITUTED_CALLS.has(call.syscallNumber) && network !== "host")) return "forwarded";
    const pathIndex = PATH_INDEXES.get(call.syscallNumber);
    const path = pathIndex === undefined ? undefined : call.readString(call.getPointer(pathIndex));
    return path === undefined || isDirect(path) ? "continue" : "forwarded";
  };
}
