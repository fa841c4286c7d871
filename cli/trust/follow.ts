import { formatUnitLabel, formatUnitSelector, getUnitPath } from "../../hooks/discovery/review-unit.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { printLine } from "../terminal.ts";
import { selectTargets } from "./select.ts";

/** Follows the updates of the plugins that the `approved` hooks belong to. */
export function followUpdates(session: HookSession, approved: readonly AnyResolved[]): void {
  for (const { declaration } of listOneHookPerPlugin(approved)) {
    session.updateTrust(() => session.store.followedPlugins.setFollowed(declaration, true));
    printLine(
      `Updates of ${formatUnitLabel(declaration)} are now approved unless they request a new grant. To stop: hookcell trust ${formatUnitSelector(declaration)} --no-follow-updates`,
    );
  }
}

/** Stops following the plugins that `selectors` name, or every plugin if there is none. Returns the exit code. */
export function stopFollowingUpdates(
  session: HookSession,
  hooks: readonly AnyResolved[],
  selectors: readonly string[],
): number {
  const selected =
    selectors.length > 0 ? selectors.flatMap((selector) => selectTargets(hooks, selector).targets) : hooks;
  const stopped = session.updateTrust(() =>
    listOneHookPerPlugin(selected).filter(({ declaration }) =>
      session.store.followedPlugins.setFollowed(declaration, false),
    ),
  );
  for (const { declaration } of stopped) printLine(`Updates of ${formatUnitLabel(declaration)} need a review again.`);
  if (stopped.length === 0) printLine("No updates of such a plugin were followed.");
  return 0;
}

function listOneHookPerPlugin(hooks: readonly AnyResolved[]): AnyResolved[] {
  const pluginHooks = hooks.filter(({ declaration }) => declaration.plugin);
  return [...new Map(pluginHooks.map((hook) => [getUnitPath(hook.declaration), hook])).values()];
}
