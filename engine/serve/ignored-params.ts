import { isRecord } from "../../system/errors.ts";
import { parseModelName } from "./settings.ts";

/**
 * Preferences and metadata, which a request can do without. Any other parameter that a method's schema lacks is refused,
 * because it may be a restriction or a filter.
 */
export const IGNORED_PARAMS: readonly string[] = [
  "allowProviderModelFallback",
  "clientUserMessageId",
  "config",
  "effort",
  "experimentalRawEvents",
  "historyMode",
  "origin",
  "parentTurnId",
  "persistExtendedHistory",
  "personality",
  "responsesapiClientMetadata",
  "responsesapiClientMetadataPatch",
  "rootTurnId",
  "serviceName",
  "serviceTier",
  "serviceTierForTurn",
  "sessionStartSource",
  "summary",
  "threadSource",
  "turnTrigger",
];

/** The fields that have an effect, or whose request always holds, in each parameter that is an object or a list of them. */
const HONORED_FIELDS: Readonly<Record<string, readonly string[]>> = {
  capabilities: ["optOutNotificationMethods", "experimentalApi"],
  collaborationMode: ["mode"],
  dynamicTools: ["type", "name", "description", "inputSchema", "tools"],
  sandboxPolicy: ["type", "excludeSlashTmp", "excludeTmpdirEnvVar"],
};

/** Returns a warning that names the parts of `params` without an effect, or `undefined` if there are none. */
export function formatIgnoredWarning(params: unknown, model: string): string | undefined {
  if (!isRecord(params)) return undefined;
  const { modelProvider, model: modelName } = parseModelName(model);
  const supportedValues = new Map([
    ["model", [model, modelName]],
    ["modelProvider", [modelProvider]],
    ["approvalsReviewer", ["user"]],
    ["sandbox", ["read-only", "workspace-write"]],
    ["sandboxPolicy.type", ["readOnly", "workspaceWrite"]],
  ]);
  const names = listSetFields(params).flatMap(([name, value]) => {
    const isIgnored = (path: string, fieldValue: unknown): boolean =>
      supportedValues.get(path)?.includes(String(fieldValue)) === false;
    if (IGNORED_PARAMS.includes(name) || isIgnored(name, value)) return name;
    if (!Object.hasOwn(HONORED_FIELDS, name)) return [];
    return [value]
      .flat()
      .flatMap((entry) => (isRecord(entry) ? [entry, entry.tools].flat().flatMap(listSetFields) : []))
      .filter(
        ([field, fieldValue]) => !HONORED_FIELDS[name]?.includes(field) || isIgnored(`${name}.${field}`, fieldValue),
      )
      .map(([field]) => `${name}.${field.slice(0, 80)}`);
  });
  if (names.length === 0) return undefined;
  return `hookcell ignores ${[...new Set(names)].join(", ")}. It uses ${model}, with the settings in its own config.`;
}

/** Clients send `null`, `false` or an empty list for a field that they do not set. */
function listSetFields(object: unknown): [string, unknown][] {
  return Object.entries(isRecord(object) ? object : {}).filter(
    ([, value]) => value !== null && value !== false && !(Array.isArray(value) && value.length === 0),
  );
}
