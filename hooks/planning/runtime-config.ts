import { basename, dirname, join } from "node:path";
import { readFilePrefix } from "../../system/file-prefix.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { tryStat } from "../../system/stat.ts";
import { formatCommandLine } from "../discovery/declaration.ts";
import type { AccessRule } from "../sandbox/access.ts";
import type { CodeManifest } from "../trust/code.ts";
import type { Version } from "../trust/store.ts";
import type { HookState } from "./hook-state.ts";
import { REGISTRY_CONFIG_PATHS } from "./package-caches.ts";

const SYSTEM_UV_CONFIG = "/etc/uv/uv.toml";
const RUNS_BUN_SCRIPT = /\bbun +(run +)?(-e|--eval|\S+\.[cm]?[jt]sx?)\b|^#!.*\bbun\b/m;
/** Matches PEP 723 metadata. Such a script declares its own environment, and needs no project configuration. */
const INLINE_SCRIPT_METADATA = /^# \/\/\/ script\r?$/m;

interface SandboxFiles {
  state: HookState | undefined;
  access: readonly AccessRule[];
}

/**
 * Returns the variables that keep a guard's runtime from reading unpinned configuration in the project: `bunfig.toml`
 * can preload code, and `.python-version` can name any program as uv's interpreter.
 */
export function ignoreProjectConfig(
  code: CodeManifest,
  sourceTexts: readonly string[],
  env: Readonly<Record<string, string>>,
  sandbox: SandboxFiles,
): Record<string, string> {
  const { usesBun, usesUv } = detectRuntimes(sourceTexts);
  const isPinned = (name: string): boolean => code.pins.some(({ path }) => basename(path) === name);
  const variables: Record<string, string> = {};
  if (usesBun && !isPinned("bunfig.toml")) variables.BUN_OPTIONS = "--config=/dev/null";
  // Online, uv would fetch from PyPI in place of an index that the project configures.
  if (usesUv && env.UV_OFFLINE && !isPinned(".python-version")) {
    variables.UV_NO_CONFIG = "1";
    const configPath = findUvConfig(join(env.HOME ?? "/", REGISTRY_CONFIG_PATHS.uv), sandbox);
    if (configPath) variables.UV_CONFIG_FILE = configPath;
  }
  return variables;
}

/**
 * Returns the value for UV_CONFIG_FILE. UV_NO_CONFIG also skips the file that sets the index by which `prepare` keyed
 * the cache.
 */
function findUvConfig(userConfigPath: string, { state, access }: SandboxFiles): string | undefined {
  if (access.some(({ kind, path }) => kind === "support" && path === userConfigPath)) return userConfigPath;
  const directory = state?.findContent(`${dirname(REGISTRY_CONFIG_PATHS.uv)}/`);
  if (directory && tryStat(join(directory, basename(REGISTRY_CONFIG_PATHS.uv)))?.size) return userConfigPath;
  return tryStat(SYSTEM_UV_CONFIG) && SYSTEM_UV_CONFIG;
}

const detectRuntimes = memoizeByObject((texts: readonly string[]) => ({
  usesBun: texts.some((text) => RUNS_BUN_SCRIPT.test(text)),
  usesUv: texts.some((text) => INLINE_SCRIPT_METADATA.test(text)),
}));

const sourceTextCache = new WeakMap<CodeManifest, readonly string[]>();

/** The hook's command line, and the first 16 KiB of each script in `sources`. */
export function readSourceTexts({ definition, code }: Version, sources: readonly string[]): readonly string[] {
  return sourceTextCache.getOrInsertComputed(code, () => [
    formatCommandLine(definition),
    ...sources.filter((path) => tryStat(path)?.isFile()).map((path) => readFilePrefix(path, 16 * 1024)),
  ]);
}
