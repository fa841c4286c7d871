import type { HookEvent } from "../../agents/event.ts";
import type { Declaration } from "../discovery/declaration.ts";
import type { HookSession } from "../session/session.ts";
import { selectActiveHooks } from "./activation.ts";
import { selectMatches } from "./select.ts";

/** Returns the declared fields of the handlers that apply to `event`, that hookcell cannot run and that `include` accepts. */
export function listAgentHandlers(
  session: HookSession,
  event: HookEvent,
  include: (hook: Declaration) => boolean,
): Record<string, unknown>[] {
  const candidates = session.getConfig().discovery.declarations.flatMap((hook) => {
    const { definition } = hook;
    if (definition.handler.type !== "unsupported" || definition.event !== event.name || !include(hook)) return [];
    // The id of such a hook does not cover `if`, so its definition lacks it.
    const rule = definition.handler.fields?.if;
    return { ...hook, definition: { ...definition, if: typeof rule === "string" ? rule : undefined } };
  });
  if (candidates.length === 0) return [];
  const snapshot = session.getSnapshot();
  return selectMatches(selectActiveHooks(session, snapshot, event, candidates), event, snapshot).flatMap(
    ({ declaration: { definition } }) =>
      definition.handler.type === "unsupported" && definition.handler.fields ? [definition.handler.fields] : [],
  );
}
