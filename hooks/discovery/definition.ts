import { isDeepStrictEqual } from "node:util";
import { OPT_INS } from "../../agents/opt-in.ts";
import { type Agent, DIALECTS, getTimeoutUnitMs } from "../../schemas/dialects.ts";
import type { EventName } from "../../schemas/events.ts";
import type { Handler as HandlerEntry } from "../../schemas/generated/config.js";
import { computeHookId, type Declaration, type Definition, getProcessCommand } from "./declaration.ts";
import { type ParsedHandler, parseHandler } from "./handler.ts";

/** What a group contributes to each of its handlers. */
export interface GroupSettings {
  event: EventName;
  dialect: Agent;
  /** The group is in an agent's own format, so the fields that this agent ignores do not apply. */
  isNative: boolean;
  matcher: string | null;
  sequential: boolean;
  isAlternateFormat?: true | undefined;
}

export type ParsedDeclaration = Pick<Declaration, "id" | "definition" | "digestOverrides" | "payloadFields" | "rewake">;

/** hookcell's own handler fields, which apply in every file. */
const HOOKCELL_FIELDS = ["grants", "pin", "onFailure"];

/** The fields of a definition that do not affect which code runs. */
const SCHEDULING_FIELDS = ["matcher", "if", "async", "sequential", "statusMessage", "contextLimit"] as const;

/** The fields that affect which code runs and that only some agents read. The digest covers their effective values. */
const EXECUTION_FIELDS = ["args", "shell", "env"] as const;

/** Parses one command handler. `parsed` is `undefined` if the handler cannot run. */
export function parseDeclaration(
  fields: Record<string, unknown>,
  group: GroupSettings,
  scope: string,
): { parsed: ParsedDeclaration | undefined; violations: ParsedHandler["violations"]; ignoredKeys: string[] } {
  const { handlerFields, zeroTimeoutMs, timeoutUnitMs } = DIALECTS[group.dialect];
  const entries = Object.entries(fields).map(([key, value]) =>
    key === "timeout" && value === 0 && zeroTimeoutMs
      ? ([key, zeroTimeoutMs / timeoutUnitMs] as const)
      : ([key, value] as const),
  );
  const applied = entries.filter(
    ([key]) => !group.isNative || handlerFields.includes(key) || HOOKCELL_FIELDS.includes(key),
  );
  const { handler, violations } = parseHandler(Object.fromEntries(applied));
  if (!handler) return { parsed: undefined, violations, ignoredKeys: [] };

  const definition = buildDefinition(handler, getEffectiveSettings(group));
  // Stored ids and digests cover every declared field, whether or not the agent reads it.
  const complete = applied.length < entries.length ? parseHandler(Object.fromEntries(entries)).handler : handler;
  const declared = buildDefinition(complete ?? handler, group);
  const payloadFields = OPT_INS.filter(({ handlerKey }) => handler[handlerKey]).map(({ field }) => field);
  const parsed = {
    ...identifyDefinition(scope, definition, declared),
    payloadFields: payloadFields.length > 0 ? payloadFields : undefined,
    rewake: handler.asyncRewake ? { message: handler.rewakeMessage } : undefined,
  };
  const ignoredKeys = EXECUTION_FIELDS.filter(
    (key) => !isDeepStrictEqual(getProcessCommand(declared)[key], getProcessCommand(definition)[key]),
  );
  return { parsed, violations, ignoredKeys };
}

/** Declares a handler that hookcell cannot run, identified only by `declaredType` and `group`. */
export function declareUnsupported(
  declaredType: string,
  group: GroupSettings,
  scope: string,
  fields?: Record<string, unknown>,
): ParsedDeclaration {
  const buildUnsupported = ({ event, dialect, matcher, sequential }: GroupSettings): Definition => ({
    kind: "hook",
    event,
    dialect,
    matcher,
    handler: { type: "unsupported", declaredType, fields },
    async: false,
    sequential,
    grants: [],
    pin: [],
  });
  return identifyDefinition(scope, buildUnsupported(getEffectiveSettings(group)), buildUnsupported(group));
}

/** `definition` has the values that apply, and `declared` has the values in the file. */
export function identifyDefinition(scope: string, definition: Definition, declared: Definition): ParsedDeclaration {
  const overrides = SCHEDULING_FIELDS.filter((key) => declared[key] !== definition[key]).map((key) => [
    key,
    declared[key],
  ]);
  return {
    id: computeHookId(scope, declared),
    definition,
    digestOverrides: overrides.length > 0 ? Object.fromEntries(overrides) : undefined,
  };
}

function getEffectiveSettings(group: GroupSettings): GroupSettings {
  const readsSequential = !group.isNative || DIALECTS[group.dialect].groupFields.includes("sequential");
  return { ...group, matcher: getEffectiveMatcher(group), sequential: group.sequential && readsSequential };
}

export function getEffectiveMatcher({ event, dialect, isNative, matcher }: GroupSettings): string | null {
  return isNative && DIALECTS[dialect].ignoresMatcherOn?.includes(event) ? null : matcher;
}

function buildDefinition(handler: HandlerEntry, group: GroupSettings): Definition {
  const { event, dialect, matcher, sequential, isAlternateFormat } = group;
  const env = Object.fromEntries(Object.entries(handler.env ?? {}).sort());
  return {
    kind: "hook",
    event,
    dialect,
    matcher,
    if: handler.if,
    handler: { type: "command", command: handler.command, args: handler.args, shell: handler.shell, env },
    async: Boolean(handler.async || handler.asyncRewake),
    sequential,
    timeoutMs: handler.timeout && handler.timeout * getTimeoutUnitMs(dialect, handler.timeout),
    onFailure: handler.onFailure,
    statusMessage: handler.statusMessage,
    contextLimit: handler.additionalContextLimit,
    grants: [...new Set(handler.grants)].sort(),
    pin: [...new Set(handler.pin)].sort(),
    ...(isAlternateFormat && { isAlternateFormat }),
  };
}
