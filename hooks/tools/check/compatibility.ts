import { type Agent, DIALECTS, getDialectEventName } from "../../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../../schemas/events.ts";
import type { KeyPath, Position } from "../../../system/config-file.ts";
import { compileMatcher, parsePlainNames } from "../../discovery/matcher.ts";
import { TOOLS } from "../../discovery/misspelt-tools.ts";
import { listRequiredVariables, PATH_VARIABLES } from "./commands.ts";
import {
  getRestrictiveMatcher,
  type HookTable,
  isCommand,
  type RawEntry,
  type RawHookGroup,
  supportsEvent,
} from "./hook-tables.ts";
import type { JsonExtensions } from "./json.ts";
import { ANNOTATION_KEY, GROUP_FIELDS, HANDLER_FIELDS, HANDLER_TYPES, HOOKCELL_FIELDS } from "./unknown-keys.ts";

/**
 * One difference between an agent's handling of config and hookcell's. The message is the agent's title, `verb` and
 * `object`.
 */
export interface Incompatibility {
  code: "agent-drops-file" | "agent-skips-hook" | "agent-differs";
  verb: string;
  object: string;
  locate(): Position;
  suggestion?: string | undefined;
  /** The event name, set only if the agent does not support that name. */
  event?: string;
}

/** Yields the parts of `table` that `agent` would ignore or alter when reading the file without hookcell. */
export function* findIgnoredConfig(
  agent: Agent,
  table: HookTable,
  groups: readonly RawHookGroup[],
  { firstExtension }: JsonExtensions,
): Generator<Incompatibility> {
  const { document, keyPath, origin } = table;
  const dialect = DIALECTS[agent];
  const { events, timeoutUnitMs, strict } = dialect;
  const createReporter =
    (code: Incompatibility["code"], defaultVerb?: string) =>
    (path: KeyPath, object: string, verb = defaultVerb ?? "ignores", part?: "key"): Incompatibility => ({
      code,
      verb,
      object,
      locate: () => document.locate(path, part),
    });
  const reportDroppedFile = createReporter("agent-drops-file", "drops the whole file for");
  const reportSkippedHook = createReporter("agent-skips-hook", "skips");
  const reportDifference = createReporter("agent-differs");

  if (strict && firstExtension)
    yield { ...reportDroppedFile([], firstExtension.description), locate: () => firstExtension.at };
  // Top-level keys are checked only in hooks files: settings and manifests are never passed unchanged to another agent.
  if (strict && keyPath.length === 1 && /hooks[^/]*\.json$/.test(document.file)) {
    for (const key of Object.keys(document.data).filter((name) => !strict.topKeys.includes(name)))
      yield reportDroppedFile([key], `the key "${key}"`, undefined, "key");
  }

  function* findIgnoredFields(
    { path, fields }: RawEntry,
    validFields: readonly string[],
    supportedFields: readonly string[],
  ): Generator<Incompatibility> {
    for (const [key, value] of Object.entries(fields)) {
      // `commandWindows` is an alternative to `command`, so ignoring it has no effect on this platform.
      const hasNoEffect =
        !value || ANNOTATION_KEY.test(key) || HOOKCELL_FIELDS.includes(key) || key === "commandWindows";
      const isDefault = key === "shell" && value === DIALECTS[agent].shell;
      if (validFields.includes(key) && !supportedFields.includes(key) && !hasNoEffect && !isDefault)
        yield reportDifference([...path, key], `"${key}"`, undefined, "key");
    }
  }

  function* findHandlerIncompatibilities(handler: RawEntry, event: EventName): Generator<Incompatibility> {
    const { path, fields } = handler;
    const { type, timeout, onFailure } = fields;
    const getFieldPath = (key: string): KeyPath => [...path, key];
    if (type == null && !dialect.hasFlatEntries)
      yield (strict ? reportDroppedFile : reportSkippedHook)(path, 'a handler without "type"');
    else if (typeof type === "string" && strict && !strict.types.includes(type))
      yield reportDroppedFile(getFieldPath("type"), `the type "${type}"`);
    else if (typeof type === "string" && HANDLER_TYPES.includes(type) && !dialect.handlerTypes.includes(type))
      yield reportSkippedHook(getFieldPath("type"), `the type "${type}"`);
    if (!isCommand(handler)) return;

    if (strict && timeout != null && !Number.isInteger(timeout))
      yield reportDroppedFile(getFieldPath("timeout"), "a timeout that is not a whole number");
    if (strict && typeof onFailure === "string" && !strict.onFailure.includes(onFailure))
      yield reportDroppedFile(getFieldPath("onFailure"), `"onFailure": "${onFailure}"`);
    if (onFailure === "block" && dialect.cannotBlock && (fields.async || dialect.cannotBlock.includes(event)))
      yield reportSkippedHook(
        getFieldPath("onFailure"),
        `a hook with "onFailure": "block" ${fields.async ? "that is async" : `on ${event}`}`,
      );
    const maxMs = dialect.reportsMaxTimeout && dialect.maxTimeoutMs[event];
    if (maxMs && typeof timeout === "number" && timeout * timeoutUnitMs > maxMs)
      yield reportDifference(getFieldPath("timeout"), `${event} to ${maxMs / 1000} s`, "cuts the timeout of");
    yield* findIgnoredFields(handler, HANDLER_FIELDS, dialect.handlerFields);

    // Plugin variables are never set outside a plugin, which the rule `variable-unset` reports.
    const isPluginOnlyVariable = (name: string): boolean => !origin.plugin && !name.endsWith("_PROJECT_DIR");
    for (const name of listRequiredVariables(handler)) {
      const isSet = dialect.variables.includes(name) || dialect.pluginVariables.includes(name);
      if (PATH_VARIABLES.includes(name) && !isSet && !isPluginOnlyVariable(name))
        yield reportDifference(getFieldPath("command"), `$${name}`, "does not set");
    }
  }

  for (const group of groups) {
    const { key, event, path, flat, handlers } = group;
    if (!event) continue;
    if (!supportsEvent(agent, key)) {
      const suggestion = events.includes(event) ? getDialectEventName(agent, event) : undefined;
      yield {
        ...reportSkippedHook([...keyPath, key], key, suggestion ? "has another name for" : "has no event", "key"),
        suggestion,
        event: key,
      };
      continue;
    }
    if (flat && !dialect.hasFlatEntries) {
      yield reportSkippedHook(path, 'a handler that is not in a group\'s "hooks"');
      continue;
    }
    if (!flat) yield* findIgnoredFields(group, GROUP_FIELDS, dialect.groupFields);
    const unmatchable = describeUnmatchableMatcher(agent, group, event);
    if (unmatchable) yield reportSkippedHook([...path, "matcher"], unmatchable, "never matches");
    for (const handler of handlers) yield* findHandlerIncompatibilities(handler, event);
  }
}

function describeUnmatchableMatcher(agent: Agent, group: RawHookGroup, event: EventName): string | undefined {
  const dialect = DIALECTS[agent];
  const { match } = EVENTS[event];
  const matcher = getRestrictiveMatcher(group);
  if (matcher === undefined || match === undefined) return undefined;
  const names = parsePlainNames(matcher);
  if (match !== "tool_name" && dialect.exactSubjects)
    return names?.length === 1 ? undefined : `"${matcher}" (expected one exact value for this event)`;
  if (!names) {
    const isInvalidForAgent = !group.dialects.includes(agent) && "error" in compileMatcher(matcher, agent);
    return isInvalidForAgent ? `"${matcher}" (not a valid regex for this agent)` : undefined;
  }
  if (matcher.split(dialect.separator).some((name) => /[\s,]/.test(name)) && !names.join().includes(" "))
    return `all of "${matcher}" (write ${names.join("|")})`;
  const isAgentTool = (name: string): boolean =>
    dialect.tools.some((tool) => (dialect.namesAreRegex ? tool.includes(name) : tool === name));
  const isForeign = match === "tool_name" && names.every((name) => TOOLS.includes(name) && !isAgentTool(name));
  return isForeign ? `"${matcher}" (this agent has no such tool)` : undefined;
}
