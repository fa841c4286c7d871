import type * as Ffi from "node:ffi";
import { getSystemErrorName } from "node:util";

/** Missing from `fs.constants`. `SOCK_CLOEXEC` and `EFD_CLOEXEC` have the same value. */
export const O_CLOEXEC = 0o2000000;

let ffi: typeof Ffi | undefined;
let errnoAddress: bigint | undefined;

/** `false` if Node was built without `node:ffi`, or started with an option that disables it. */
export function hasFfi(): boolean {
  try {
    loadFfi();
    return process.permission?.has("ffi") ?? true;
  } catch {
    return false;
  }
}

/** Loads `node:ffi` on first use, without its experimental warning. Throws if Node was built or started without it. */
export function loadFfi(): typeof Ffi {
  if (ffi) return ffi;
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    ffi = process.getBuiltinModule("node:ffi") as typeof Ffi | undefined;
  } finally {
    process.emitWarning = emitWarning;
  }
  if (!ffi) throw new Error(`${process.execPath} does not provide node:ffi`);
  return ffi;
}

/** Returns a getter for the libc or libuv functions in `definitions`. The first call binds them. */
export function defineNativeFunctions<const T extends Ffi.FunctionDefinitions>(
  definitions: T,
): () => Ffi.DynamicLibraryResult<T>["functions"] {
  let library: Ffi.DynamicLibraryResult<T> | undefined;
  return () => {
    if (!library) {
      library = loadFfi().dlopen(null, definitions);
      errnoAddress ??= library.lib.getFunction("__errno_location", { return: "pointer" })();
    }
    return library.functions;
  };
}

/** Returns `errno`. Call directly after the native function that failed. */
export function getErrno(): number {
  return errnoAddress === undefined ? 0 : loadFfi().getInt32(errnoAddress);
}

/** Returns an error whose `code` is the name of `errno`, like those of `node:fs`. */
export function createErrnoError(operation: string, errno = getErrno()): Error {
  const code = getSystemErrorName(-errno);
  return Object.assign(new Error(`${operation} failed with ${code}`), { code });
}

/** Returns the address of `buffer`. The address does not keep `buffer` alive, so the caller must. */
export function getAddress(buffer: ArrayBuffer | NodeJS.ArrayBufferView): bigint {
  return loadFfi().getRawPointer(buffer);
}
