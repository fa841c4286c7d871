import { dirname, join } from "node:path";
import { INSTALL_RECORD, MANIFEST } from "../../../agents/gemini/plugins.ts";
import { readDirectoryTrust } from "../../../agents/gemini/trust.ts";
import { toRecord } from "../../../agents/plugins.ts";
import type { Declaration } from "../../../hooks/discovery/declaration.ts";
import type { ConfigFile } from "../../../system/config-file.ts";
import { isRecord } from "../../../system/errors.ts";
import { getNestedValue } from "../../../system/json.ts";
import type { Environment } from "../../../system/paths.ts";
import { findHandlerEntry, findPluginId, type NativeSkip, type NativeStateReader } from "./native-state.ts";
import type { RouteContext } from "./route.ts";
import { createTrustContext, getStartDirectory } from "./trust-context.ts";

export const DISABLED_LIST_PATH = ["hooksConfig", "disabled"];

/** Gemini CLI expands variables in its settings. No variable can be named "=", so this text expands to "$". */
const ESCAPED_DOLLAR = `\${=:-$}`;

/** Reads `hooksConfig.disabled`, the union of the lists in all settings files. A hook's key is its item in that list. */
export const readGeminiState: NativeStateReader = (context, adoptedKeys) => {
  const { env, places } = context.config;
  const isTrusted = readDirectoryTrust(createTrustContext(context)) !== "untrusted";
  const projectSettings = isTrusted ? findProjectSettings(context) : undefined;
  const userSettings = context.unmanaged.find(({ file }) => dirname(file) === places.gemini);
  // A value that is not an object replaces the merged `hooksConfig` of the lower levels.
  const isConfigReplaced = isReplacingHooksConfig(projectSettings);
  const systemSettings = context.managed.filter(({ file }) => file.endsWith("/settings.json"));

  const obstacle = isConfigReplaced ? `"hooksConfig" in ${projectSettings?.file} is not an object` : undefined;

  function findSkip(hook: Declaration, key: string): NativeSkip | undefined {
    const name = expandVariables(key, env);
    const listMatches = (document: ConfigFile | undefined): string[] =>
      listDisabledNames(document?.data).filter((item) => expandVariables(item, env) === name);
    const disabled = { kind: "off", reason: "it is disabled in Gemini CLI" } as const;
    if (!hook.plugin && !isTrusted) return { kind: "off", reason: "Gemini CLI does not trust the directory" };
    if (hook.source === "project" && hook.file !== projectSettings?.file)
      return { kind: "off", reason: "Gemini CLI reads only the settings of the directory in which it starts" };
    if (systemSettings.flatMap(listMatches).length > 0) return disabled;
    if (isConfigReplaced) {
      const loadsExtensions = systemSettings.some(({ data }) => getNestedValue(data, ["hooksConfig", "enabled"]));
      if (!hook.plugin || loadsExtensions) return undefined;
    }
    const matches = [userSettings, ...context.managed].flatMap(listMatches);
    if (matches.some((item) => !adoptedKeys.has(item))) return disabled;
    // A project can turn off its own hooks, but not the user's guards.
    if (listMatches(projectSettings).length > 0) return hook.base ? disabled : { ...disabled, kind: "vacant" };
    if (isConfigReplaced) return { kind: "vacant", reason: "the project's hooksConfig turns extensions' hooks off" };
    return matches.length > 0 ? { ...disabled, kind: "vacant", isOnlyAdopted: true } : undefined;
  }

  return (hook) => {
    const { handler } = findHandlerEntry(context, hook) ?? {};
    if (handler?.type !== "command")
      return { skip: { kind: "vacant", reason: "Gemini CLI does not read its declaration" } };
    const name = String(handler.name || handler.command);
    const key = hook.plugin ? formatExtensionKey(context, hook, name) : name;
    if (key === undefined) return { obstacle: 'the command of a hook without a "name" has a setting of its extension' };
    return { key, skip: findSkip(hook, key), obstacle };
  };
};

export function listDisabledNames(settings: unknown): string[] {
  return [getNestedValue(settings, DISABLED_LIST_PATH)].flat().filter((item) => typeof item === "string");
}

export function findProjectSettings(context: RouteContext): ConfigFile | undefined {
  return context.config.discovery.documents.get(join(getStartDirectory(context), ".gemini/settings.json"));
}

export function isReplacingHooksConfig(document: ConfigFile | undefined): boolean {
  return document?.data.hooksConfig !== undefined && !isRecord(document.data.hooksConfig);
}

/** Returns `undefined` if `name` refers to a setting of the extension, whose value can be a secret. */
function formatExtensionKey(context: RouteContext, hook: Declaration, name: string): string | undefined {
  const { places, discovery } = context.config;
  const directory = join(places.gemini, "extensions", findPluginId(context, hook) ?? "");
  const install = discovery.documents.get(join(directory, INSTALL_RECORD))?.data;
  const extensionPath = install?.type === "link" ? String(install.source) : directory;
  const settings = [discovery.documents.get(join(extensionPath, MANIFEST))?.data.settings].flat();
  if (settings.some((setting) => name.includes(`\${${toRecord(setting).envVar}}`))) return undefined;
  const values = { extensionPath, workspacePath: getStartDirectory(context), "/": "/", pathSeparator: "/" };
  return name
    .replace(/\$\{(.*?)\}/g, (text, variable: string) => String(getNestedValue(values, [variable]) ?? text))
    .replaceAll("$", () => ESCAPED_DOLLAR);
}

/** Expands `text` as Gemini CLI expands the strings in its settings. */
export function expandVariables(text: string, env: Environment): string {
  return text.replace(
    /\$(?:(\w+)|\{([^}]+?)(?::-([^}]*))?\})/g,
    (match, bareName?: string, bracedName?: string, fallback?: string) => {
      const value = env[bareName ?? bracedName ?? ""];
      return value || (fallback ?? value ?? match);
    },
  );
}
