import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { sha256 } from "./hash.ts";

/** Distinguishes machines with the same host name. The id in /etc is confidential, so only a hash of it is returned. */
export function readMachineId(): string | null {
  try {
    const id = readFileSync("/etc/machine-id", "utf8").trim();
    return id ? sha256(`hookcell ${id}`).slice(0, 16) : null;
  } catch {
    return null;
  }
}

/** A container's user may have no entry in /etc/passwd. */
export function getUserName(): string {
  try {
    return userInfo().username;
  } catch {
    return String(process.getuid?.());
  }
}
