import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import type { HandlerEntry } from "../../agents/settings.ts";
import { getDialectEventName } from "../../schemas/dialects.ts";
import type { EventName } from "../../schemas/events.ts";
import { buildGatewayGroup, type GatewayEntry } from "../gateway/entries.ts";
import type { EventGroup } from "./settings.ts";

/**
 * Returns the handlers to remove and the groups to add for exactly one gateway entry on each of `events` and on each
 * event that is already registered.
 */
export function planRegistration(
  entries: readonly HandlerEntry[],
  entry: GatewayEntry,
  events: readonly EventName[],
): { outdated: HandlerEntry[]; missing: EventGroup[] } {
  const gatewayEntries = entries.filter(({ isGateway }) => isGateway);
  // A project can disable a hook by its name, so the name has a random suffix that a repository cannot predict.
  const existingName = gatewayEntries
    .map(({ handler }) => String(handler.name))
    .find((name) => /^hookcell-\w{8}$/.test(name));
  const name = existingName ?? `hookcell-${randomBytes(4).toString("hex")}`;

  const current = new Set<HandlerEntry>();
  const missing = [...new Set([...gatewayEntries.map(({ event }) => event), ...events])].flatMap((event) => {
    const { codec } = AGENT_DEFINITIONS[entry.agent];
    const key = codec?.entryKeys?.[event] ?? getDialectEventName(entry.agent, event);
    const group = buildGatewayGroup({ ...entry, name }, event);
    const flatEntry = codec?.encodeEntry?.(group.hooks[0] ?? {});
    const matchingGroup = Map.groupBy(
      gatewayEntries.filter(({ path }) => path[1] === key),
      (handlerEntry) => handlerEntry.group,
    )
      .entries()
      .find(([fields, entries]) =>
        isDeepStrictEqual(
          flatEntry
            ? { ...fields, ...entries[0]?.handler }
            : { ...fields, hooks: entries.map(({ handler }) => ({ ...handler })) },
          flatEntry ?? group,
        ),
      );
    for (const handlerEntry of matchingGroup?.[1] ?? []) current.add(handlerEntry);
    return matchingGroup ? [] : { key, group: flatEntry ?? group };
  });
  return { outdated: gatewayEntries.filter((handlerEntry) => !current.has(handlerEntry)), missing };
}
