import { readFilePrefix } from "../system/file-prefix.ts";

/** The files in which an agent records its sessions, which `doctor` compares with the gateway's records. */
export interface SessionFiles {
  /** A glob, relative to the user directory. */
  pattern: string;
  /** Returns the `session_id` of the session's payloads, or `undefined` if `path` is not a session that fires hooks. */
  readId(path: string): string | undefined;
}

/** The first line can hold a whole system prompt, which follows the fields that identify the session. */
const HEADER_BYTES = 8192;

/** Returns the first value of the JSON key `key` near the start of `path`, if that value is a string. */
export function readHeaderField(path: string, key: string): string | undefined {
  try {
    return new RegExp(`"${key}":\\s*(?:"([^"]*)")?`).exec(readFilePrefix(path, HEADER_BYTES))?.[1];
  } catch {
    return undefined;
  }
}
