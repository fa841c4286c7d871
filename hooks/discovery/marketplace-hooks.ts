import type { MarketplaceEntry } from "../../agents/plugins.ts";
import { isRecord } from "../../system/errors.ts";
import type { Declaration, Origin } from "./declaration.ts";
import { parseDeclarations } from "./declarations.ts";
import type { Discovery } from "./discovery.ts";

/** Adds the hooks of a plugin's marketplace entry to `discovery`. They replace `ownHooks` on the same event. */
export function addMarketplaceHooks(
  discovery: Discovery,
  { file, fields: { hooks } }: MarketplaceEntry,
  origin: Omit<Origin, "file">,
  ownHooks: readonly Declaration[],
): void {
  // Unlike a manifest, an entry cannot name a hooks file.
  if (!isRecord(hooks)) return;
  const document = { file, data: { hooks }, repeatedKeys: [], locate: () => ({ line: 1, column: 1 }) };
  const { declarations, problems } = parseDeclarations(document, { ...origin, file });
  for (const hook of ownHooks) {
    const { event } = hook.definition;
    if (declarations.some(({ definition }) => definition.event === event))
      hook.ignoredReason = `its marketplace entry replaces its ${event} hooks`;
  }
  // The entry's hook comes first, so that it is the one that remains if the plugin declares an identical hook.
  discovery.declarations.splice(discovery.declarations.length - ownHooks.length, 0, ...declarations);
  discovery.problems.push(...problems);
}
