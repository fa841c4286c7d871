import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { getErrorMessage, HookcellError } from "../../../../system/errors.ts";
import { tryStat } from "../../../../system/stat.ts";
import { isSystemPath } from "../../../../system/system-directories.ts";
import { findCoveringRule } from "../../access.ts";
import type { SandboxSpec } from "../../spec.ts";
import { toMounts } from "./mounts.ts";

/** These capabilities apply only to files whose owner is mapped, and bypass neither masks nor read-only mounts. */
export const FILE_CAPABILITIES = ["CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_CHOWN"];
/** The bits of `FILE_CAPABILITIES` in `CapEff`. */
const FILE_CAPABILITY_MASK = 0b1011n;
const MAX_PROJECT_ENTRIES = 200;

/**
 * Returns the non-root uids that own the project, its top-level entries, a mount source or an ancestor of one. Root
 * cannot access their files in a user namespace that maps only uid 0. Empty unless this process is root with file
 * capabilities.
 */
export function findOtherOwners({ access, cwd }: SandboxSpec): number[] {
  if (process.getuid?.() !== 0) return [];
  const mounts = toMounts(access);
  const projectMount = findCoveringRule(cwd, mounts);
  const paths = new Set<string>();
  for (const mount of mounts) {
    if (mount.kind === "hide") continue;
    const source = mount.source ?? mount.path;
    if (mount.kind === "read" && mount !== projectMount && isSystemPath(source)) continue;
    for (let path = source; !paths.has(path); path = dirname(path)) paths.add(path);
  }
  const entries =
    projectMount?.kind === "hide" || projectMount?.source || !projectMount ? [] : listEntries(projectMount.path);
  const stats = [...[...paths].map((path) => tryStat(path, statSync)), ...entries.map((path) => tryStat(path))];
  const owners = new Set(stats.flatMap((stat) => stat?.uid || []));
  if (owners.size === 0 || !hasFileCapabilities()) return [];
  const ranges = readIdRanges("uid_map");
  return [...owners].filter((uid) => ranges.some(([first, count]) => uid >= first && uid < first + count));
}

/** Maps root, `owners` and every group to themselves in the user namespace of `pid`. */
export function writeIdMaps(pid: number, owners: readonly number[]): void {
  const formatIdMap = (ranges: number[][]): string => ranges.map(([id, count]) => `${id} ${id} ${count}\n`).join("");
  try {
    writeFileSync(`/proc/${pid}/uid_map`, formatIdMap([0, ...owners].map((uid) => [uid, 1])));
    writeFileSync(`/proc/${pid}/gid_map`, formatIdMap(readIdRanges("gid_map")));
  } catch (error) {
    throw new HookcellError(
      "no-sandbox",
      `The sandbox cannot access files owned by uid ${owners.join(", ")} (${getErrorMessage(error)}).`,
      "Run the agent as the project's owner, or give root CAP_SETUID, CAP_SETGID and CAP_SETFCAP.",
    );
  }
}

function listEntries(directory: string): string[] {
  try {
    return readdirSync(directory)
      .slice(0, MAX_PROJECT_ENTRIES)
      .map((name) => join(directory, name));
  } catch {
    return [];
  }
}

function hasFileCapabilities(): boolean {
  const effectiveCapabilities = /^CapEff:\s*(\w+)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";
  return (BigInt(`0x${effectiveCapabilities}`) & FILE_CAPABILITY_MASK) !== 0n;
}

/** Returns the id ranges that are mapped in this process's user namespace. */
function readIdRanges(file: "uid_map" | "gid_map"): [first: number, count: number][] {
  const lines = readFileSync(`/proc/self/${file}`, "utf8").matchAll(/(\d+) +\d+ +(\d+)/g);
  return Array.from(lines, ([, first, count]) => [Number(first), Number(count)]);
}
