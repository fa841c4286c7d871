import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { toRecord } from "../../agents/plugins.ts";
import { readAgentArguments, readInitialVariable } from "../../agents/process.ts";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import type { HooksOptions } from "../../hooks/discovery/hooks-options.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { getErrorMessage, HookcellError } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import type { Environment } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { Caller } from "./request.ts";

/** `hookcell exec` replaces the agent's settings flag, and passes the user's file in this launcher argument. */
export const FLAG_SETTINGS_VARIABLE = "HOOKCELL_FLAG_SETTINGS";

type LaunchOptions = Pick<HooksOptions, "settings" | "subagents" | "pluginDirectories" | "addedDirectories" | "env">;

interface FlagContext {
  cwd: string;
  env: Environment;
  settings?: string | undefined;
}

/**
 * Returns the options for the hook sources that the calling agent got at its start, in flags or in its environment.
 * Both are read from /proc, where a project's settings cannot change them. Relative paths resolve against `cwd`.
 */
export function readLaunchOptions(caller: Caller, env: Environment, cwd: string): LaunchOptions {
  const format = AGENT_DEFINITIONS[caller.agent].launchFlags;
  if (!format) return { env };
  const settings = caller.entry === "exec" ? (env[FLAG_SETTINGS_VARIABLE] ?? "") : undefined;
  return {
    ...parseLaunchFlags(caller.agent, readAgentArguments(env), { cwd, env, settings }),
    env: { ...env, [format.pluginVariable]: readInitialVariable(env, format.pluginVariable) },
  };
}

/** Returns the options for the hook sources in the agent's arguments `args`. `settings` replaces that flag's value. */
export function parseLaunchFlags(agent: Agent, args: readonly string[], context: FlagContext): LaunchOptions {
  const { launchFlags: format, components } = AGENT_DEFINITIONS[agent];
  const { cwd, env, settings = listFlagValues(args, format?.settings).at(-1) } = context;
  const subagents = listFlagValues(args, components?.flags.subagents).at(-1);
  return {
    settings: settings ? resolveSettingsFile(settings, cwd, env) : undefined,
    subagents: subagents && resolveSubagentsFile(subagents, cwd, env),
    pluginDirectories: listFlagValues(args, format?.pluginDirectory).map((path) => resolve(cwd, path)),
    addedDirectories: listFlagValues(args, components?.flags.addedDirectory, true).map((path) => resolve(cwd, path)),
  };
}

/**
 * Returns the file for `value`, which is a path or JSON. The hooks and plugins in JSON are stored under their hash, so
 * that the user can name them in a terminal. Other keys may hold secrets, and are dropped.
 */
export function resolveSettingsFile(value: string, cwd: string, env: Environment): string | undefined {
  if (!value.trimStart().startsWith("{")) return resolve(cwd, value);
  const { hooks, enabledPlugins, allowedHttpHookUrls, httpHookAllowedEnvVars } = parseFlagValue("--settings", value);
  return storeFlagValue({ hooks, enabledPlugins, allowedHttpHookUrls, httpHookAllowedEnvVars }, env);
}

/** Like `resolveSettingsFile`, for subagents by name. One without hooks is kept, because it replaces a file's subagent. */
export function resolveSubagentsFile(value: string, cwd: string, env: Environment): string | undefined {
  if (!value.trimStart().startsWith("{")) return resolve(cwd, value);
  const entries = Object.entries(parseFlagValue("--agents", value));
  const subagents = Object.fromEntries(entries.map(([name, fields]) => [name, { hooks: toRecord(fields).hooks }]));
  return storeFlagValue(subagents, env);
}

function storeFlagValue(value: object, env: Environment): string | undefined {
  const text = JSON.stringify(value, null, 2);
  if (text === "{}") return undefined;
  const file = join(resolveUserDirectories(env).state, "flag-settings", `${sha256(text).slice(0, 16)}.json`);
  if (tryStat(file)) return file;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.${process.pid}`, text, { mode: 0o600 });
  renameSync(`${file}.${process.pid}`, file);
  return file;
}

function parseFlagValue(flag: string, text: string): Record<string, unknown> {
  try {
    return JSON.parse(text.trimStart());
  } catch (error) {
    throw new HookcellError("usage", `Expected a file or a JSON object for ${flag}: ${getErrorMessage(error)}.`, "");
  }
}

/** A flag with `isVariadic` takes every argument up to the next flag. */
function listFlagValues(args: readonly string[], flag: string | undefined, isVariadic = false): string[] {
  if (!flag) return [];
  return args
    .flatMap((argument, index) => {
      if (argument.startsWith(`${flag}=`)) return argument.slice(flag.length + 1);
      if (argument !== flag) return [];
      const end = args.findIndex((next, nextIndex) => nextIndex > index + 1 && (!isVariadic || next.startsWith("-")));
      return args.slice(index + 1, end < 0 ? undefined : end);
    })
    .filter(Boolean);
}
