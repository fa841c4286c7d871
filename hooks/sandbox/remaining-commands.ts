import { readFileSync } from "node:fs";
import { waitUntilIdle } from "./idle-wait.ts";

/** Bounds the wait for descendants that are running, and so may be about to exit. */
const SETTLE_TIMEOUT_MS = 250;
const MAX_LISTED_COMMANDS = 20;
const MAX_COMMAND_LENGTH = 500;

/**
 * Returns the command lines of the processes in `listDirectories` (under /proc). First waits until all of them are
 * blocked, so that one which is about to exit, such as a reader of the command's output, is not listed.
 */
export async function listRemainingCommands(listDirectories: () => string[]): Promise<string[]> {
  await waitUntilIdle(listDirectories, SETTLE_TIMEOUT_MS);
  const commands = listDirectories().map((directory) => readCommandLine(directory, MAX_COMMAND_LENGTH));
  return [...new Set(commands)].filter(Boolean).slice(0, MAX_LISTED_COMMANDS);
}

/** Returns an empty string for a process that is exiting. */
export function readCommandLine(directory: string, maxLength?: number): string {
  try {
    return readFileSync(`${directory}/cmdline`, "utf8").slice(0, maxLength).replaceAll("\0", " ").trim();
  } catch {
    return "";
  }
}
