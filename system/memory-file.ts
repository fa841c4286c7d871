import { createErrnoError, defineNativeFunctions } from "./ffi.ts";

const MFD_CLOEXEC = 1;

const getNative = defineNativeFunctions({ memfd_create: { arguments: ["string", "u32"], return: "i32" } });

/** Returns the descriptor of a new file that has no path. The caller must close it. */
export function createMemoryFile(name: string): number {
  const fd = getNative().memfd_create(name, MFD_CLOEXEC);
  if (fd < 0) throw createErrnoError("memfd_create");
  return fd;
}
