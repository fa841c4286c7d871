import { posix } from "node:path";
import { createProtectedPathMatcher } from "./protected-paths.ts";
import { getSecretKind } from "./secret-files.ts";

/** The access that every hook has in addition to its grants. */
export const BASE_ACCESS = "project-read";

/** Returns whether `heldGrants` already allows everything that `grant` allows. */
export function isCovered(grant: string, heldGrants: readonly string[]): boolean {
  return heldGrants.some((heldGrant) => heldGrant === grant || impliesGrant(heldGrant, grant));
}

/** Removes each grant that another implies. Of two that imply each other, such as `write:a` and `write:a/`, keeps the later one. */
export function removeImpliedGrants(grants: readonly string[]): string[] {
  const remaining = new Set(grants);
  for (const grant of remaining) {
    const others = [...remaining].filter((other) => other !== grant);
    if (isCovered(grant, others)) remaining.delete(grant);
  }
  return [...remaining];
}

function impliesGrant(heldGrant: string, grant: string): boolean {
  // `approve` and `rewrite` apply to hook output, which the sandbox does not restrict.
  if (heldGrant === "unsandboxed") return grant !== "approve" && grant !== "rewrite";
  const [heldKind, heldValue] = parseGrant(heldGrant);
  const [kind, value] = parseGrant(grant);
  if (heldKind === "network" && kind === "network")
    return heldValue === undefined || value?.startsWith(`${heldValue}:`) === true;
  if (heldValue === undefined || value === undefined) return false;
  const isPath = kind === "read" ? heldKind === "read" || heldKind === "write" : kind === "write" && heldKind === kind;
  // A grant that names a masked or protected path opens it, which a grant for a parent directory does not.
  const isRestricted =
    getSecretKind(value) !== undefined || (kind === "write" && createProtectedPathMatcher([])(value));
  return isPath && !isRestricted && posix.join(value, "/").startsWith(posix.join(heldValue, "/"));
}

/** Splits `grant` at the first colon. `value` is `undefined` if `grant` has no colon. */
export function parseGrant(grant: string): [kind: string, value: string | undefined] {
  const colonIndex = grant.indexOf(":");
  return colonIndex < 0 ? [grant, undefined] : [grant.slice(0, colonIndex), grant.slice(colonIndex + 1)];
}
