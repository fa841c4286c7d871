import { ENV_FILE_VARIABLES } from "../schemas/dialects.ts";
import type { Source } from "../schemas/verdict.ts";

/** Descriptions by grant name. In a name with a colon, the uppercase suffix is a placeholder for a value. */
export const GRANTS: Readonly<Record<string, string>> = {
  "project-write": "change files in the project",
  approve: "approve a tool call, so that the user is not prompted",
  rewrite: `change a tool's input or output, and write ${ENV_FILE_VARIABLES.join(" or ")}`,
  network: "connect to any host",
  "network:HOST": "connect to this host",
  "env:NAME": "read this variable",
  "read:PATH": "read this path",
  "write:PATH": "change this path",
  "read-target": "read the files that a tool call names, even masked ones",
  "git-write": "change the git directory, but not its config or hooks",
  desktop: "show a notification, play a sound, and ring or title the terminal",
  background: "leave processes running",
  unsandboxed: "run with the user's full privileges",
};

const VALUE_PATTERNS: Readonly<Record<string, RegExp>> = {
  network: /^(\*\.)?[\w.-]+(:\d+)?$/,
  env: /^[A-Za-z_]\w*$/,
  read: /^[^\0]+$/,
  write: /^[^\0]+$/,
};

/** Default grants by source. A hook gets no more access than the hook's author already has. */
const DEFAULT_GRANTS: Readonly<Record<Source, readonly string[]>> = {
  managed: ["project-write", "approve", "rewrite", "read-target", "desktop"],
  user: ["project-write", "approve", "rewrite", "read-target", "desktop"],
  project: ["project-write"],
  plugin: [],
};

/** Returns an error message if `grant` is invalid, otherwise `undefined`. */
export function validateGrant(grant: string): string | undefined {
  const [, kind = "", value] = /^([^:]*)(?::(.*))?$/s.exec(grant) ?? [];
  const valid =
    value === undefined
      ? Object.hasOwn(GRANTS, kind)
      : Object.hasOwn(VALUE_PATTERNS, kind) && VALUE_PATTERNS[kind]?.test(value);
  return valid ? undefined : `"${grant}" is not a grant. The grants are: ${Object.keys(GRANTS).join(", ")}.`;
}

/** Returns the default grants of `source` plus `granted`, excluding the grants that match `forbidden`. */
export function resolveGrants(source: Source, granted: readonly string[], forbidden: readonly string[]): string[] {
  return [...new Set([...DEFAULT_GRANTS[source], ...granted])].filter((grant) => !isForbidden(grant, forbidden));
}

/** An entry of `forbidden` without a value, such as `network` or `write`, matches every grant of that kind. */
export function isForbidden(grant: string, forbidden: readonly string[]): boolean {
  return forbidden.some((entry) => grant === entry || grant.startsWith(`${entry}:`));
}

export function getGrantValues(grants: readonly string[], kind: "network" | "env" | "read" | "write"): string[] {
  return grants.filter((grant) => grant.startsWith(`${kind}:`)).map((grant) => grant.slice(kind.length + 1));
}
