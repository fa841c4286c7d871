import { constants } from "node:fs";
import { basename, dirname } from "node:path";
import { expandBraces, joinAlternatives } from "../../../system/glob.ts";
import { memoizeByObject } from "../../../system/memoize.ts";
import { encodePath } from "../../../system/path-encoding.ts";
import { type AccessRule, isWritable } from "../access.ts";
import { getSyscallNumber, SYSCALL_NUMBERS, type SyscallName } from "../seccomp/syscalls.ts";
import type { WriteProtection } from "../spec.ts";
import { openWrittenFiles, SLOT_COUNT } from "./written-files.ts";

/** Returns the broker's config, as fields of the form KEY=VALUE. */
export function listBrokerFields(
  access: readonly AccessRule[],
  { globs, dependencyDirectories, fixedPaths, stateDirectory }: WriteProtection,
  isObserved: boolean,
): string[] {
  return [
    ...encodePatterns(globs),
    `dependency=${toSuffixPattern(dependencyDirectories)}`,
    // Each mount is a path in the sandbox, then its host path, or `-` if writes to it do not reach the host.
    ...access
      .filter(({ kind }) => kind !== "protect" && kind !== "deny")
      .flatMap((rule) => [rule.path, writesToHost(rule) ? (rule.source ?? rule.path) : "-"])
      .map((path) => `mount=${path === "/" ? "" : path}`),
    ...fixedPaths.map((path) => `fixedPath=${path}`),
    ...access.flatMap((rule) => (rule.kind === "write" && rule.maskSource ? `checkout=${rule.path}` : [])),
    `writtenFiles=/proc/${process.pid}/fd/${openWrittenFiles()}`,
    `slotCount=${SLOT_COUNT}`,
    `stateDirectory=${stateDirectory}`,
    `noFollowFlag=${constants.O_NOFOLLOW}`,
    ...(isObserved ? ["isObserved=1"] : []),
    ...(Object.keys(SYSCALL_NUMBERS) as SyscallName[]).map((name) => `syscall=${name}=${getSyscallNumber(name)}`),
  ];
}

/** Encodes the start of the broker's input: a length, then the NUL-terminated `fields`. */
export function encodeFields(fields: readonly string[]): Buffer {
  if (fields.some((field) => field.includes("\0")))
    throw new Error("A sandbox path or environment variable contains a NUL character.");
  const bytes = Buffer.from(encodePath(`\0\0\0\0${fields.join("\0")}\0`));
  bytes.writeUInt32LE(bytes.length - 4);
  return bytes;
}

export function writesToHost(rule: AccessRule): boolean {
  return rule.kind !== "private" && isWritable(rule);
}

/** `name` is a fast test that precedes `path`. `parent` matches a directory that a glob names, such as `.vscode`. */
const encodePatterns = memoizeByObject((globs: readonly string[]): string[] => {
  const suffixes = globs.flatMap(expandBraces).map((glob) => glob.slice("**/".length));
  return [
    `name=${toSuffixPattern(suffixes.map((suffix) => basename(suffix)))}`,
    `path=${toSuffixPattern(suffixes)}`,
    `parent=${toSuffixPattern(suffixes.filter((suffix) => suffix.includes("/")).map((suffix) => dirname(suffix)))}`,
  ];
});

function toSuffixPattern(globs: readonly string[]): string {
  return `(?:^|/)${joinAlternatives([...new Set(globs)])}$`;
}
