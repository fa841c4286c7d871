import { isWithin } from "./paths.ts";

export const SYSTEM_DIRECTORIES = [
  "/usr",
  "/etc",
  "/opt",
  "/bin",
  "/sbin",
  "/lib",
  "/lib32",
  "/lib64",
  "/nix/store",
  "/gnu/store",
];

/** Credential paths that root owns, and can therefore read without any capability. */
const ROOT_SECRETS = ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"];

/** Returns the paths in `SYSTEM_DIRECTORIES` that every sandbox of this user must hide. */
export function listRootSecrets(): readonly string[] {
  return process.getuid?.() === 0 ? ROOT_SECRETS : [];
}

export function isSystemPath(path: string): boolean {
  return SYSTEM_DIRECTORIES.some((directory) => isWithin(path, directory));
}
