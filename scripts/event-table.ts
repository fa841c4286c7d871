import { AGENTS, DIALECTS, getDialectEventName } from "../schemas/dialects.ts";
import { EVENT_NAMES, EVENTS } from "../schemas/events.ts";

/** Renders the rows of the event table in `docs/reference/events.md`. A test compares the page with this output. */
export function renderEventTable(): string {
  const rows = EVENT_NAMES.map((event) => {
    const { outcomes, gate, match, context, alreadyAsks } = EVENTS[event];
    const agents = AGENTS.filter((agent) => DIALECTS[agent].events.includes(event));
    const agentLabels = agents.map((agent) =>
      getDialectEventName(agent, event) === event ? agent : `${agent} (${getDialectEventName(agent, event)})`,
    );
    const supportedOutcomes = outcomes.filter((outcome) => !(alreadyAsks && outcome === "ask"));
    const contextFormat = { json: "JSON", text: "JSON or text", none: "" }[context ?? "none"];
    return `| ${event}${gate ? " (gate)" : ""} | ${agentLabels.join(", ")} | ${supportedOutcomes.join(", ")} | ${match ? `\`${match}\`` : ""} | ${contextFormat} |`;
  });
  return rows.join("\n");
}
