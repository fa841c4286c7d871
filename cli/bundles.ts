/** The commands on an event's critical path. Their separate bundle is half the size of the full bundle. */
export const EVENT_COMMANDS = ["fire", "hook", "resident"];
