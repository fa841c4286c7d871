import { type BigIntStats, readlinkSync, readSync } from "node:fs";
import { createMemoryFile } from "../../../system/memory-file.ts";

// All brokers of this process share one table in memory, with a slot for each inode number modulo `SLOT_COUNT`. A record
// has four 64-bit fields: the writer, the file's inode number and birth time, and the time in seconds. The writer is a
// mount namespace, or the process id of a Landlock supervisor. The former are above the range of the latter.

export const SLOT_COUNT = 65_521;
const RECORD_BYTES = 32;

let tableFd: number | undefined;

/** Returns the descriptor of the table, and creates the table on the first call. */
export function openWrittenFiles(): number {
  tableFd ??= createMemoryFile("written-files");
  return tableFd;
}

/** Returns the descriptor of the table, or `undefined` if this process has started no broker. */
export function findWrittenFiles(): number | undefined {
  return tableFd;
}

/** Uses the table `fd`, which was inherited from the process that started the brokers. */
export function adoptWrittenFiles(fd: number): void {
  tableFd = fd;
}

/** Whether the sandbox whose PID 1 or supervisor is `initPid` has written, created, linked or renamed a file since `startTime`. */
export function isWrittenBySandbox({ ino, birthtimeNs }: BigIntStats, initPid: number, startTime: number): boolean {
  if (tableFd === undefined) return false;
  const record = new BigUint64Array(RECORD_BYTES / 8);
  readSync(tableFd, record, 0, RECORD_BYTES, Number(ino % BigInt(SLOT_COUNT)) * RECORD_BYTES);
  const [writerId, inode, birthTime, seconds] = record;
  // The kernel reuses the id of a namespace, and its coarse clock can lag.
  const isCurrent = Number(seconds) >= Math.floor((startTime - 50) / 1000);
  const isSameFile = inode === ino && birthTime === birthtimeNs;
  if (!isCurrent || !isSameFile) return false;
  return writerId === BigInt(initPid) || readlinkSync(`/proc/${initPid}/ns/mnt`) === `mnt:[${writerId}]`;
}
