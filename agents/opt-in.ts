import { AGENTS } from "../schemas/dialects.ts";
import type { EventName } from "../schemas/events.ts";
import type { HookEvent } from "./event.ts";
import { AGENT_DEFINITIONS } from "./index.ts";
import type { TranslatedPayload } from "./translate.ts";

export type OptInField = "workspace_roots" | "resolved_paths";

interface OptInContext {
  event: HookEvent;
  /** The directory in which the session started. */
  startDirectory: string;
  home: string;
}

export interface OptIn {
  field: OptInField;
  /** The handler key that requests `field`. */
  handlerKey: "includeWorkspaceRoots" | "bindResolvedPaths";
  /** The events on which the agent accepts `handlerKey`. */
  events: readonly EventName[];
  /** Returns the agent's value if the payload has a valid one, and otherwise computes it as the agent would. */
  getValue(translated: TranslatedPayload, context: OptInContext): unknown;
}

/** The payload fields that an agent sends only to the hooks that request them. */
export const OPT_INS: readonly OptIn[] = AGENTS.flatMap((agent) => AGENT_DEFINITIONS[agent].payload.optIns);

/** Returns `translated` with each of `fields` that the agent provides on this event. */
export function addOptInFields(
  translated: TranslatedPayload,
  fields: readonly OptInField[] | undefined,
  context: OptInContext,
): TranslatedPayload {
  if (!fields) return translated;
  const entries = OPT_INS.filter(({ field, events }) => fields.includes(field) && events.includes(context.event.name))
    .map(({ field, getValue }) => [field, getValue(translated, context)])
    .filter(([, value]) => value !== undefined);
  return { ...translated, payload: { ...translated.payload, ...Object.fromEntries(entries) } };
}
