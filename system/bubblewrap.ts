import { existsSync } from "node:fs";

/** PATH is never searched, because a project can change it. */
const SEARCH_DIRECTORIES = ["/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"];

export function findBubblewrap(): string | undefined {
  return SEARCH_DIRECTORIES.map((directory) => `${directory}/bwrap`).find(existsSync);
}
