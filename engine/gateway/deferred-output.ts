import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { acceptsContext, type Decision, getUndeliveredContext } from "../../agents/response.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../schemas/events.ts";
import type { Payload } from "../../schemas/generated/payload.js";
import { ConversationStore, type RecordKind } from "./conversation-store.ts";

/** Hook output that the agent could not accept, stored for the conversation's next event that can deliver it. */
export class DeferredOutput {
  readonly #store: ConversationStore;

  constructor(store = new ConversationStore()) {
    this.#store = store;
  }

  /** Stores the result of an async hook. */
  add({ context = [], messages = [] }: Partial<Decision>): void {
    for (const text of context) this.#store.addRecord("context", text);
    for (const text of messages) this.#store.addRecord("message", text);
  }

  /** Returns `decision` with the stored output that `event` can deliver, and stores the output that it cannot. */
  mergeIntoDecision(agent: Agent, event: EventName, decision: Decision, payload: Partial<Payload> = {}): Decision {
    const [eventDefinition, capabilities, store] = [EVENTS[event], AGENT_DEFINITIONS[agent].capabilities, this.#store];
    // Most events find no stored output, and need only this directory listing.
    const hasOutput = store.hasRecords("message", "wake", "context");
    const takeOutput = (kind: RecordKind): string[] => (hasOutput ? store.takeRecords(kind) : []);
    const merged = { ...decision, messages: [...new Set([...takeOutput("message"), ...decision.messages])] };
    if (capabilities.noMessageEvents.includes(event)) this.add({ messages: merged.messages.splice(0) });

    // A resumed conversation has just run its start hooks again, and their new verdict replaces the stored one.
    if (payload.source === "resume") store.takeRecords("stop");
    // With no way to refuse the event itself, a stop applies to the next prompt.
    const canBlock = eventDefinition.outcomes.includes("block");
    if (decision.outcome === "stop" && !canBlock && capabilities.noStopEvents.includes(event))
      store.addRecord("stop", decision.reason ?? "");
    const stopReason = eventDefinition.startsTurn && store.takeRecords("stop").at(-1);
    if (stopReason !== undefined) Object.assign(merged, { outcome: "stop", reason: stopReason });

    // Wake messages are for the main model. `stop_hook_active` ends the loop of a Stop hook that always sends one.
    const isMainModel = payload.agent_id === undefined && payload.teammate_name === undefined;
    if (eventDefinition.continues && isMainModel && merged.outcome !== "stop" && !payload.stop_hook_active) {
      const wakeMessages = takeOutput("wake");
      const reason = [merged.reason ?? [], ...wakeMessages].flat().join("\n\n");
      if (wakeMessages.length > 0) Object.assign(merged, { outcome: "block", reason });
    }

    // A refused prompt discards its context, and stored context must not become an event's own instructions.
    if ((eventDefinition.startsTurn && merged.outcome !== "proceed") || capabilities.plainTextEvents.includes(event))
      return merged;
    if (acceptsContext(agent, event)) {
      const wakeMessages = isMainModel && merged.outcome !== "stop" ? takeOutput("wake") : [];
      return { ...merged, context: [...takeOutput("context"), ...wakeMessages, ...decision.context] };
    }
    this.add({ context: getUndeliveredContext(decision, event) });
    return { ...merged, context: [] };
  }
}
