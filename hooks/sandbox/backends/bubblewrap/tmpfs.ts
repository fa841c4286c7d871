import { getLimitations } from "./limitations.ts";

/** Returns bubblewrap's arguments for a writable tmpfs at `path`. Without `--size`, only the watchdog bounds it. */
export function buildTmpfsArguments(path: string, limitBytes: number | undefined): string[] {
  const isSized = limitBytes !== undefined && !getLimitations().has("sizedMemory");
  return [...(isSized ? ["--size", String(Math.ceil(limitBytes * 1.25) + 4096)] : []), "--tmpfs", path];
}
