/** The limits of one sandbox, by their keys in the policy's `limits` table. */
export interface ResourceLimits {
  /** Processes and threads. */
  processes: number;
  file_bytes: number;
  shared_memory_bytes: number;
  cache_bytes: number;
  tmp_bytes: number;
  home_bytes: number;
}

/** Host directories that persist between runs, and whose total size is limited by `setting`. */
export interface LimitedStorage {
  setting: "tmp_bytes" | "home_bytes";
  directories: readonly string[];
  /** The file that stores the last measurement. No sandbox mounts it. */
  recordPath: string;
}

const SUBJECTS: Record<keyof ResourceLimits, string> = {
  processes: "The number of processes and threads",
  file_bytes: "The size of a file",
  shared_memory_bytes: "Shared memory",
  cache_bytes: "The data written to package caches",
  tmp_bytes: "The size of the private /tmp",
  home_bytes: "The size of the private HOME and plugin data",
};

/** Returns the message for a run that exceeded `setting`. `directories` contain the files that count towards it. */
export function formatExcess(
  limits: ResourceLimits,
  setting: keyof ResourceLimits,
  directories: readonly string[] = [],
): string {
  const alternative = directories.length > 0 ? `, or delete files in ${directories.join(" or ")}` : "";
  return `${SUBJECTS[setting]} exceeded limits.${setting} (${limits[setting]}). Raise that setting${alternative}.`;
}
