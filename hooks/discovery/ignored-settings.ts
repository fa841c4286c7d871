import { extname } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import type { ConfigFile, KeyPath } from "../../system/config-file.ts";
import type { ErrorCode } from "../../system/error-codes.ts";
import { isRecord, type Problem } from "../../system/errors.ts";
import type { Origin } from "./declaration.ts";

/**
 * Returns a warning for each key that looks like a hook setting but has no effect in this file. `dialect` is that of the
 * file's hooks, and is omitted for a file that has none.
 */
export function findIgnoredSettings(
  { file, data, locate }: ConfigFile,
  { source, owner, dialect }: Pick<Origin, "source" | "owner"> & Partial<Pick<Origin, "dialect">>,
  eventsPath: KeyPath = [],
): Problem[] {
  const isDisabled = (table: unknown, key: string): boolean => isRecord(table) && table[key] === false;
  const ignoredKeys = [
    data.disableAllHooks === true && "disableAllHooks",
    isDisabled(data.features, "hooks") && "features",
    isDisabled(data.hooksConfig, "enabled") && "hooksConfig",
    ...(owner === "hookcell" && extname(file) === ".json"
      ? ["sandbox", "managed_only", "on_failure", "allow"].filter((key) => key in data)
      : []),
  ];
  // The agent loads a plugin's mods itself.
  const modsKey = source === "plugin" && dialect && AGENT_DEFINITIONS[dialect].plugins.modsKey;
  const extensionKeys =
    source === "plugin" || (owner === "hookcell" && extname(file) === ".json")
      ? ["extensions", "extension", "modules"].filter((key) => key !== eventsPath[0] && key !== modsKey && key in data)
      : [];
  const createWarning = (code: ErrorCode, key: string, message: string): Problem => ({
    code,
    file,
    ...locate([key]),
    message,
    severity: "warning",
  });
  return [
    ...ignoredKeys.flatMap((key) =>
      key
        ? createWarning(
            "setting-ignored",
            key,
            `"${key}" has no effect on hookcell. To turn a hook off: hookcell disable ID`,
          )
        : [],
    ),
    ...extensionKeys.map((key) =>
      createWarning(
        "extension-not-loadable",
        key,
        `"${key}" is not loaded: only the program that embeds hookcell can register an extension.`,
      ),
    ),
  ];
}
