import { readSettings } from "../../engine/install/settings.ts";
import { getErrorMessage, HookcellError, isRecord } from "../../system/errors.ts";
import { resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";

/** With one of these flags, Claude Code loads no plugin's hooks, and so not the gateway. */
const HOOKLESS_FLAGS = ["--bare", "--safe-mode"];

/** Claude Code obeys only the last occurrence of each, so the user's value must be merged with hookcell's. */
const SETTINGS_FLAGS = ["--settings", "--managed-settings"] as const;

export interface ClaudeArguments {
  settings: Partial<Record<(typeof SETTINGS_FLAGS)[number], Record<string, unknown>>>;
  /** All other arguments, in order. */
  rest: string[];
}

export function parseClaudeArguments(args: readonly string[]): ClaudeArguments {
  const parsed: ClaudeArguments = { settings: {}, rest: [] };
  const remaining = args.values();
  for (const argument of remaining) {
    if (HOOKLESS_FLAGS.includes(argument))
      throw new HookcellError("usage", `${argument} turns the gateway off.`, "Omit it, or start claude directly.");
    const flag = SETTINGS_FLAGS.find((name) => argument === name || argument.startsWith(`${name}=`));
    if (!flag) {
      parsed.rest.push(argument, ...(argument === "--" ? remaining : []));
      continue;
    }
    const value = argument === flag ? remaining.next().value : argument.slice(flag.length + 1);
    parsed.settings[flag] = readValue(flag, value);
  }
  return parsed;
}

/** `value` is a JSON object or the path of a file. */
function readValue(flag: string, value = ""): Record<string, unknown> {
  const createError = (cause: string): HookcellError =>
    new HookcellError("usage", `Expected a JSON object or a settings file for ${flag}: ${cause}.`, "");
  if (!value.trimStart().startsWith("{")) {
    if (!value || !tryStat(resolveRealPath(value))) throw createError(`there is no file ${JSON.stringify(value)}`);
    return readSettings(value).data;
  }
  try {
    const data: unknown = JSON.parse(value);
    return isRecord(data) ? data : {};
  } catch (error) {
    throw createError(getErrorMessage(error));
  }
}
