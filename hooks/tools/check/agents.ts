import { AGENTS, type Agent, DIALECTS } from "../../../schemas/dialects.ts";
import { findIgnoredConfig, type Incompatibility } from "./compatibility.ts";
import { type HookTable, type RawHookGroup, supportsEvent } from "./hook-tables.ts";
import type { JsonExtensions } from "./json.ts";
import type { RuleDiagnostic } from "./rules.ts";

const MAX_LISTED = 6;

/**
 * Yields a diagnostic for each incompatibility with an agent in `table.readers`, and one summary note for each other
 * agent that has any.
 */
export function* checkAgentCompatibility(
  table: HookTable,
  groups: readonly RawHookGroup[],
  jsonExtensions: JsonExtensions,
  selectedAgent: Agent | undefined,
): Generator<RuleDiagnostic> {
  const { document, keyPath, origin, readers } = table;
  if (groups.length === 0) return;
  for (const agent of selectedAgent ? [selectedAgent] : AGENTS) {
    const { title, events, timeoutUnitMs } = DIALECTS[agent];
    const createNote = (message: string): RuleDiagnostic => ({
      code: "agent-portability",
      at: document.locate(keyPath, "key"),
      message,
    });

    if (origin.owner === "hookcell" && (!origin.named || document.file.endsWith(".toml"))) {
      // The gateway translates everything except unsupported events.
      const unsupportedGroups = groups.filter(
        ({ event, fields: { hosts } }) =>
          event && !events.includes(event) && (!Array.isArray(hosts) || hosts.includes(agent)),
      );
      if (unsupportedGroups.length > 0)
        yield createNote(`${title} never fires ${formatList(unsupportedGroups.map(({ key }) => key))}.`);
      continue;
    }

    const incompatibilities = [...findIgnoredConfig(agent, table, groups, jsonExtensions)];
    if (readers.includes(agent)) {
      // A file shared by several agents contains the event names of each, which is not a mistake.
      const isForOtherReader = ({ event }: Incompatibility): boolean =>
        event !== undefined && readers.some((other) => supportsEvent(other, event));
      for (const { code, verb, object, locate, suggestion } of incompatibilities.filter(
        (incompatibility) => !isForOtherReader(incompatibility),
      ))
        yield { code, at: locate(), message: `${title} ${verb} ${object}.`, suggestion };
      if (incompatibilities.some(isForOtherReader))
        yield createNote(`${title} ${summarizeIncompatibilities(incompatibilities.filter(isForOtherReader))}.`);
      continue;
    }
    const hasTimeoutUnitMismatch = groups.some(
      ({ key, dialects, handlers }) =>
        supportsEvent(agent, key) &&
        dialects.every((dialect) => DIALECTS[dialect].timeoutUnitMs !== timeoutUnitMs) &&
        handlers.some(({ fields }) => fields.timeout != null),
    );
    const units = hasTimeoutUnitMismatch ? `reads timeouts as ${timeoutUnitMs === 1 ? "milliseconds" : "seconds"}` : "";
    const summary = [summarizeIncompatibilities(incompatibilities), units].filter(Boolean).join("; ");
    if (summary) yield createNote(`Given these hooks without hookcell, ${title} ${summary}.`);
  }
}

function summarizeIncompatibilities(incompatibilities: readonly Incompatibility[]): string {
  return [...new Set(incompatibilities.map(({ verb }) => verb))]
    .map(
      (verb) =>
        `${verb} ${formatList(incompatibilities.filter((incompatibility) => incompatibility.verb === verb).map(({ object }) => object))}`,
    )
    .join("; ");
}

function formatList(values: readonly string[]): string {
  const items = [...new Set(values)];
  const omittedCount = items.length - MAX_LISTED;
  return items.slice(0, MAX_LISTED).join(", ") + (omittedCount > 0 ? ` and ${omittedCount} more` : "");
}
