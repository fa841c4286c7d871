import { fileURLToPath } from "node:url";

/** Resolves `relative` from the package root. This module is one directory deep both as source and when built. */
export function resolvePackagePath(relative: string): string {
  return fileURLToPath(new URL(`../${relative}`, import.meta.url));
}
