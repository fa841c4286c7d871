import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import {
  type Agent,
  DIALECTS,
  getDialectEventName,
  isAgent,
  parseAlternateEventName,
  parseEventName,
} from "../../../schemas/dialects.ts";
import type { EventName } from "../../../schemas/events.ts";
import { type ConfigFile, isProblem, type KeyPath, readConfigFile } from "../../../system/config-file.ts";
import { isRecord, type Problem } from "../../../system/errors.ts";
import { tryStat } from "../../../system/stat.ts";
import type { Origin } from "../../discovery/declaration.ts";
import { getValueAtPath, NON_EVENT_KEY } from "../../discovery/declarations.ts";
import { isFlatGroup, parseAlternateKey } from "../../discovery/group.ts";
import { readPlugin } from "../../discovery/plugin.ts";
import { type CheckTarget, listPluginAgents } from "./targets.ts";

/** A map from event names to hook groups, at `keyPath` in `document`. */
export interface HookTable {
  document: ConfigFile;
  keyPath: KeyPath;
  origin: Origin;
  /** The agents that read this table natively. */
  readers: Agent[];
}

export interface RawEntry {
  path: KeyPath;
  fields: Record<string, unknown>;
}

/** A group before validation. Discovery drops invalid groups, which `check` must report. */
export interface RawHookGroup extends RawEntry {
  /** The event name as written in the file. */
  key: string;
  event: EventName | undefined;
  /** Whether the entry is a handler without an enclosing group. */
  flat: boolean;
  handlers: RawEntry[];
  /** The dialects in which the group is parsed. */
  dialects: Agent[];
}

export interface LoadedHookTables {
  tables: HookTable[];
  /** Every file that was read, including those without hooks. */
  documents: Map<string, ConfigFile | Problem>;
}

/** Loads the hook tables of a check target. A plugin is read once for each agent for which it has a manifest. */
export function loadHookTables(
  { files, plugin: root }: CheckTarget,
  selectedAgent: Agent | undefined,
  maxBytes: number,
): LoadedHookTables {
  const documents: LoadedHookTables["documents"] = new Map();
  const readDocument = (file: string, required = false): ConfigFile | undefined => {
    if (!required && !tryStat(file)) return undefined;
    const result = documents.getOrInsertComputed(file, () => readConfigFile(file, maxBytes));
    return isProblem(result) ? undefined : result;
  };

  const tables = files.flatMap((file): HookTable[] => {
    const document = readDocument(file.file, true);
    const reader = file.owner === "hookcell" ? file.named && selectedAgent : file.owner;
    const origin = { ...file, scope: file.source };
    return document ? [{ document, keyPath: ["hooks"], origin, readers: reader ? [reader] : [] }] : [];
  });
  if (root === undefined) return { tables, documents };

  const agents = selectedAgent ? [selectedAgent] : listPluginAgents(root);
  for (const agent of agents.length > 0 ? agents : [undefined]) {
    const { plugin, dialect, hookSections } = readPlugin(root, agent, readDocument);
    for (const { document, keyPath } of hookSections) {
      const origin = {
        file: document.file,
        source: "plugin",
        owner: dialect,
        dialect,
        plugin,
        scope: "plugin",
      } as const;
      const existingTable = tables.find(
        (table) => table.document === document && table.keyPath.join() === keyPath.join(),
      );
      if (existingTable) existingTable.readers.push(dialect);
      else tables.push({ document, keyPath, origin, readers: [dialect] });
    }
  }
  return { tables, documents };
}

export function listEventEntries({ document, keyPath }: HookTable): [key: string, groups: unknown][] {
  const events = getValueAtPath(document, keyPath);
  return Object.entries(isRecord(events) ? events : {}).filter(([key]) => !NON_EVENT_KEY.test(key));
}

export function listRawGroups(table: HookTable): RawHookGroup[] {
  const { document, keyPath, origin, readers } = table;
  return listEventEntries(table).flatMap(([key, groups]) => {
    const supportingAgents = readers.filter((agent) => supportsEvent(agent, key));
    return (Array.isArray(groups) ? groups : []).flatMap((fields: unknown, index) => {
      if (!isRecord(fields)) return [];
      const path = [...keyPath, key, index];
      const declaredDialect = origin.owner === "hookcell" ? (fields.dialect ?? document.data.dialect) : undefined;
      const declaredDialects =
        typeof declaredDialect === "string" && isAgent(declaredDialect) ? [declaredDialect] : undefined;
      const dialects = declaredDialects ?? (supportingAgents.length > 0 ? supportingAgents : [origin.dialect]);
      const [dialect = origin.dialect] = dialects;
      const flat = isFlatGroup(fields, dialect);
      const decodeHandler = AGENT_DEFINITIONS[dialect].codec?.decodeHandler ?? ((handler) => handler);
      const listed = (Array.isArray(fields.hooks) ? fields.hooks : []).flatMap((handler: unknown, handlerIndex) =>
        isRecord(handler) ? { path: [...path, "hooks", handlerIndex], fields: decodeHandler(handler) } : [],
      );
      return {
        key,
        event: parseAlternateKey(key, groups, origin, document.data.dialect) ?? parseEventName(key),
        path,
        fields,
        flat,
        handlers: flat ? [{ path, fields: decodeHandler(fields) }] : listed,
        dialects,
      };
    });
  });
}

/** Whether `key` is the exact name of an event of `agent`. */
export function supportsEvent(agent: Agent, key: string): boolean {
  if (parseAlternateEventName(key, agent)) return true;
  const event = parseEventName(key);
  return event !== undefined && DIALECTS[agent].events.includes(event) && getDialectEventName(agent, event) === key;
}

/** Returns the group's `matcher`, or `undefined` if the matcher is absent or a wildcard. */
export function getRestrictiveMatcher({ fields: { matcher } }: RawEntry): string | undefined {
  return typeof matcher === "string" && !/^\s*(\.?\*)?\s*$/.test(matcher) ? matcher : undefined;
}

export function isCommand({ fields: { type } }: RawEntry): boolean {
  return (type ?? "command") === "command";
}
