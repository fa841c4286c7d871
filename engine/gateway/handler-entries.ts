import type { HandlerEntry } from "../../agents/settings.ts";
import { isGateway } from "../../hooks/discovery/declaration.ts";
import { parseAlternateEventName, parseEventName } from "../../schemas/dialects.ts";
import { isRecord } from "../../system/errors.ts";

/**
 * Returns every handler in the parsed settings `data`, including those that hookcell cannot run. A handler without a
 * group is included if `hasFlatEntries` is set or if it has `bash`, which only an agent with such entries reads.
 */
export function listHandlerEntries(data: unknown, hasFlatEntries = false): HandlerEntry[] {
  const events = isRecord(data) && isRecord(data.hooks) ? data.hooks : {};
  return Object.entries(events).flatMap(([key, groups]) => {
    const event = parseEventName(key) ?? parseAlternateEventName(key);
    if (!event || !Array.isArray(groups)) return [];
    return groups.flatMap((entry: unknown, groupIndex): HandlerEntry[] => {
      const { hooks, ...group } = isRecord(entry) ? entry : {};
      if (hooks === undefined && (hasFlatEntries || group.bash !== undefined)) {
        const { matcher, ...handler } = group;
        const path = ["hooks", key, groupIndex] as const;
        return [
          {
            event,
            path,
            group: matcher === undefined ? {} : { matcher },
            handler,
            isGateway: isGatewayHandler(handler),
          },
        ];
      }
      return (Array.isArray(hooks) ? hooks : []).flatMap((handler: unknown, handlerIndex) => {
        if (!isRecord(handler)) return [];
        const path = ["hooks", key, groupIndex, "hooks", handlerIndex] as const;
        return { event, path, group, handler, isGateway: isGatewayHandler(handler) };
      });
    });
  });
}

/** Reads only the command and `args`, since an agent accepts options and values that hookcell's schema does not. */
function isGatewayHandler({ bash, command = bash, args }: Record<string, unknown>): boolean {
  return (
    typeof command === "string" && isGateway({ command, args: Array.isArray(args) ? args.map(String) : undefined })
  );
}

/** Compares the event, group and handler of `a` and `b`, ignoring their positions. */
export function isSameHook(a: HandlerEntry, b: HandlerEntry): boolean {
  return JSON.stringify([a.event, a.group, a.handler]) === JSON.stringify([b.event, b.group, b.handler]);
}
