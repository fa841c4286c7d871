import { DEFAULTS, findUnknownKeys } from "../../policies/policy.ts";
import type { PolicyFile } from "../../schemas/generated/policy.js";
import type { ConfigFile, KeyPath } from "../../system/config-file.ts";
import { isRecord, type Problem } from "../../system/errors.ts";
import { findClosestName } from "../../system/suggest-name.ts";
import { SERVER_KEYS } from "./mcp-servers.ts";

export interface UnknownSetting {
  path: KeyPath;
  /** The setting that the key resembles, or has the name of in another table. */
  suggestion: string | undefined;
  severity: Problem["severity"];
}

const LIST_SETTINGS = ["allow", "require", "mask", "forbid_grants", "plugins", "hooks"];
const SETTINGS = [...Object.keys(DEFAULTS), ...LIST_SETTINGS];

/** A TOML key belongs to the last header above it, so a setting that is appended to a file can be in any table. */
const NESTED_TABLES = ["hooks", "allow", "require", "extensions", ...SERVER_KEYS];

/** Keys that only describe the file. */
const METADATA = /^(version|name|title|description|comment|[$_#].*)$/;

/** Finds the keys of a policy file that have no effect. Such a key is an error unless it is metadata. */
export function findUnknownSettings(content: PolicyFile, isManaged: boolean): UnknownSetting[] {
  const data: Record<string, unknown> = content;
  const unknown = findUnknownKeys(content)
    .filter((key) => isManaged || !SERVER_KEYS.includes(key))
    .map(
      (key): UnknownSetting => ({
        path: key.split("."),
        suggestion: suggestSetting(key),
        severity: METADATA.test(key) ? "warning" : "error",
      }),
    );
  return [...unknown, ...NESTED_TABLES.flatMap((table) => findMisplacedSettings(data[table], [table]))];
}

/** Finds policy settings at the top of a `hooks.json`, from which only hooks are read. */
export function findSettingsInHooksFile({ file, data, locate }: ConfigFile): Problem[] {
  return Object.keys(data)
    .filter((key) => key !== "hooks" && SETTINGS.includes(key))
    .map((key) => ({
      code: "setting-unknown",
      file,
      ...locate([key]),
      message: `"${key}" has no effect in a JSON file. Move it to policy.toml or config.toml.`,
      severity: "error",
    }));
}

function suggestSetting(key: string): string | undefined {
  const getName = (setting: string): string => setting.slice(setting.lastIndexOf(".") + 1);
  const name = findClosestName(getName(key), SETTINGS.map(getName));
  return findClosestName(key, SETTINGS) ?? SETTINGS.find((setting) => getName(setting) === name);
}

/** Finds top-level settings inside `value`, a table that has keys of its own. */
function findMisplacedSettings(value: unknown, path: KeyPath): UnknownSetting[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => findMisplacedSettings(item, [...path, index]));
  return Object.entries(isRecord(value) ? value : {}).flatMap(([key, item]): UnknownSetting[] => {
    if (key === "env" || key === "headers") return [];
    const name = key.replaceAll("-", "_");
    // Extensions and servers can have a `mode` of their own.
    const isOwnKey =
      ["allow", "hooks", "require"].includes(name) || (name === "mode" && item !== "audit" && item !== "enforce");
    const isSetting = SETTINGS.includes(name) && !isOwnKey && !isRecord(item);
    return isSetting
      ? [{ path: [...path, key], suggestion: name, severity: "error" }]
      : findMisplacedSettings(item, [...path, key]);
  });
}
