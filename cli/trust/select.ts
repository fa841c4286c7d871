import { basename, dirname, resolve } from "node:path";
import { getUnsupportedType } from "../../hooks/discovery/declaration.ts";
import { getUnitPath } from "../../hooks/discovery/review-unit.ts";
import { findHook, getTargetId, type HookTarget } from "../../hooks/session/approvals.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { GuardIndex } from "../../hooks/trust/guard-index.ts";
import { HookcellError } from "../../system/errors.ts";
import { resolveRealPath } from "../../system/paths.ts";

interface Selection {
  selectors: readonly string[];
  digests: readonly string[];
  hasGrants: boolean;
  followsUpdates: boolean;
}

/** Returns the hooks that the arguments of `hookcell trust` select. */
export function selectHooksToApprove(
  allHooks: readonly AnyResolved[],
  guards: GuardIndex,
  { selectors, digests, hasGrants, followsUpdates }: Selection,
): AnyResolved[] {
  // A guard is also marked `removed` when its config file fails to parse, so only its id accepts that removal.
  const isApprovable = ({ trust, declaration, unreadable, removed }: AnyResolved): boolean =>
    trust !== "managed" &&
    !getUnsupportedType(declaration) &&
    !unreadable &&
    !(removed && guards.hasBrokenSource(declaration));
  const isChangedByApproval = ({ trust, declaration }: AnyResolved): boolean =>
    trust === "untrusted" ||
    trust === "modified" ||
    (trust === "trusted" && (hasGrants || (followsUpdates && declaration.plugin !== undefined)));

  const requestedHooks = selectors.flatMap((selector) => {
    const { targets, isUnit } = selectTargets(allHooks, selector);
    if (followsUpdates) return listPluginHooks(allHooks, targets, selector).filter(isApprovable);
    if (!isUnit) return targets;
    const approvable = targets.filter(isApprovable);
    // If nothing in the unit can be approved, `assertApprovable` reports the cause.
    return (
      [approvable.filter(isChangedByApproval), approvable].find((hooks) => hooks.length > 0) ??
      targets.filter(({ removed }) => !removed)
    );
  });
  const candidates = selectors.length > 0 ? [...new Set(requestedHooks)] : undefined;
  if (digests.length === 0) return candidates ?? allHooks.filter(isApprovable).filter(isChangedByApproval);

  const matchingHooks = (candidates ?? allHooks).filter((hook) => digests.includes(hook.digest));
  const staleHook = candidates?.find(
    ({ declaration }) => !matchingHooks.some((hook) => hook.declaration.id === declaration.id),
  );
  const unknownDigest = digests.find((digest) => !matchingHooks.some((hook) => hook.digest === digest));
  if (!staleHook && !unknownDigest) return matchingHooks;
  const problem = staleHook
    ? `Hook ${staleHook.declaration.id} now has the digest ${staleHook.digest}.`
    : `No hook here has the digest ${unknownDigest}.`;
  throw new HookcellError("digest-mismatch", problem, "Nothing was approved. Review it again: hookcell trust");
}

/** Following a plugin approves all of its hooks, so the review must show them all. */
function listPluginHooks(
  allHooks: readonly AnyResolved[],
  targets: readonly AnyResolved[],
  selector: string,
): AnyResolved[] {
  const roots = targets.flatMap(({ declaration }) => declaration.plugin?.root ?? []);
  if (roots.length > 0) return allHooks.filter(({ declaration }) => roots.includes(getUnitPath(declaration)));
  throw new HookcellError("usage", `--follow-updates takes a plugin, and "${selector}" is not in one.`, "");
}

/**
 * Returns the `candidates` that `selector` names: an id, a plugin's name or `NAME@MARKET`, or the path of a plugin or
 * config file. `isUnit` is false for an id.
 */
export function selectTargets<T extends HookTarget>(
  candidates: readonly T[],
  selector: string,
): { targets: T[]; isUnit: boolean } {
  const path = resolveRealPath(resolve(selector));
  const targets = candidates.filter((target) => {
    if (typeof target === "string") return false;
    const { plugin } = target.declaration;
    // Agents install a plugin at MARKET/NAME/VERSION.
    const names = plugin ? [plugin.name, `${plugin.name}@${basename(dirname(dirname(plugin.root)))}`] : [];
    return names.includes(selector) || resolveRealPath(getUnitPath(target.declaration)) === path;
  });
  // A plugin chooses its own name, so an id takes precedence.
  const isId = selector.length >= 4 && candidates.some((target) => getTargetId(target).startsWith(selector));
  if (isId || (targets.length === 0 && /^[0-9a-f]+$/.test(selector)))
    return { targets: findHook(candidates, selector), isUnit: false };
  if (targets.length > 0) return { targets, isUnit: true };
  throw new HookcellError(
    "hook-unknown",
    `No hook here has the id, plugin or file "${selector}".`,
    "See them with: hookcell list (add --plugin or --config for a hook that is not installed)",
  );
}
