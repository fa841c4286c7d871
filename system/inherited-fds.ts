import { readdirSync, readFileSync } from "node:fs";

const CLOSE_ON_EXEC = 0o2000000;
let inherited: number[] | undefined;

/**
 * Lists the inherited descriptors without close-on-exec, which a sandbox must close so that a hook cannot use them.
 * Node sets that flag itself on descriptors below 16.
 */
export function listInheritedDescriptors(): readonly number[] {
  inherited ??= readdirSync("/proc/self/fd")
    .map(Number)
    .filter((fd) => fd >= 16 && isInheritedOnExec(fd));
  return inherited;
}

function isInheritedOnExec(fd: number): boolean {
  try {
    const flags = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${fd}`, "utf8"))?.[1] ?? "0";
    return (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
  } catch {
    return false; // `fd` was the descriptor of the directory listing, and is closed.
  }
}
