import { parse as parseToml } from "smol-toml";
import type { Setting } from "../../agents/settings.ts";
import type { EventName } from "../../schemas/events.ts";
import { getErrorMessage, HookcellError } from "../../system/errors.ts";
import { getNestedValue } from "../../system/json.ts";
import type { GatewayEntry } from "../gateway/entries.ts";
import { listHandlerEntries } from "../gateway/handler-entries.ts";
import { removeJsonNode, setJsonProperty } from "./jsonc.ts";
import { planRegistration } from "./registration.ts";
import { ensureJsonRoot, parseJsonc, replaceHandlers, type SettingsFile } from "./settings.ts";
import { appendTomlTables, revertTomlEdits, setTomlKey } from "./toml.ts";

/** Returns the text of an agent's managed file with gateway entries for `events` and with `requiredSettings`. */
export function addManagedGateway(
  { path, text, data }: SettingsFile,
  entry: GatewayEntry,
  events: readonly EventName[],
  requiredSettings: readonly Setting[],
): string {
  if (!path.endsWith(".toml")) {
    const { outdated, missing } = planRegistration(listHandlerEntries(data), entry, events);
    const withEntries = ensureJsonRoot(replaceHandlers(text, outdated, missing));
    return requiredSettings.reduce(
      (edited, setting) => setJsonProperty(edited, setting.path, setting.value),
      withEntries,
    );
  }

  const hooks = Object.fromEntries(planRegistration([], entry, events).missing.map(({ key, group }) => [key, [group]]));
  const withSettings = requiredSettings.reduce(
    (edited, setting) => setTomlKey(edited, setting.path, setting.value),
    revertTomlEdits(text ?? ""),
  );
  const edited = appendTomlTables(withSettings, { hooks });
  try {
    const result = parseToml(edited.replace(/^\ufeff/, ""));
    if (requiredSettings.some((setting) => getNestedValue(result, setting.path) !== setting.value))
      throw new Error("a setting would not take effect");
    if (listHandlerEntries(result).filter(({ isGateway }) => isGateway).length !== events.length)
      throw new Error("the file already has gateway entries");
    return edited;
  } catch (cause) {
    const message = `The gateway cannot be added to ${path}: ${getErrorMessage(cause).split("\n")[0]}.`;
    throw new HookcellError(
      "install-uneditable",
      message,
      "Write its features and hooks as [tables], not inline, and try again.",
      { cause },
    );
  }
}

/**
 * Reverses `addManagedGateway`. `requiredSettings` are reset to their values in `original`, the text before `install`.
 */
export function removeManagedGateway(
  { path, text, data }: SettingsFile,
  requiredSettings: readonly Setting[],
  original: string | null,
): string | null {
  const gatewayEntries = listHandlerEntries(data).filter(({ isGateway }) => isGateway);
  if (text === null || gatewayEntries.length === 0) return text;
  if (path.endsWith(".toml")) return revertTomlEdits(text) || null;

  const withoutEntries = ensureJsonRoot(replaceHandlers(text, gatewayEntries, []));
  return requiredSettings.reduce((edited, setting) => {
    if (getNestedValue(data, setting.path) !== setting.value) return edited;
    const originalValue = getNestedValue(parseJsonc(original), setting.path);
    if (originalValue !== undefined) return setJsonProperty(edited, setting.path, originalValue);
    const table = setting.path.slice(0, -1);
    const isOnlyKey = table.length > 0 && Object.keys(getNestedValue(data, table) ?? {}).length === 1;
    return removeJsonNode(edited, isOnlyKey ? table : setting.path);
  }, withoutEntries);
}
