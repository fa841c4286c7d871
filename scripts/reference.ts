import Type, { type TSchema } from "typebox";
import { HookOutput } from "../schemas/definitions/output.ts";
import { Payload } from "../schemas/definitions/payload.ts";
import { AGENTS, getDialectEventName } from "../schemas/dialects.ts";
import { EVENT_NAMES, EVENTS } from "../schemas/events.ts";
import { listSpecificKeys } from "../schemas/output-keys.ts";

/** Builds each event's published payload and output schemas: the common schemas, narrowed by the event definition. */
export function buildEventSchemas(): [name: string, schema: TSchema][] {
  return EVENT_NAMES.flatMap((event): [string, TSchema][] => {
    const definition = EVENTS[event];
    const name = Type.Enum([...new Set(AGENTS.map((agent) => getDialectEventName(agent, event)))]);
    const propertySchemas: Record<string, TSchema> = HookOutput.properties.hookSpecificOutput.properties;
    const specific = Object.fromEntries(
      listSpecificKeys(definition).map((key) => [key, propertySchemas[key] ?? Type.Optional(Type.Unknown())]),
    );
    const required = definition.match === "tool_name" ? ["hook_event_name", "tool_name"] : ["hook_event_name"];
    return [
      [
        `${event}.payload`,
        {
          allOf: [Payload, { type: "object", properties: { hook_event_name: name }, required }],
          examples: [{ hook_event_name: event, ...definition.sample }],
        },
      ],
      [
        `${event}.output`,
        Type.Object({
          ...HookOutput.properties,
          hookSpecificOutput: Type.Optional(Type.Object({ ...specific, hookEventName: Type.Optional(name) })),
        }),
      ],
    ];
  });
}
