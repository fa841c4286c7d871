import { basename, dirname, join, resolve } from "node:path";
import { resolvePackagePath } from "../../../system/package.ts";
import { tryStat } from "../../../system/stat.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import { getPreloadRule, getPreloadVariables, isInstalledInterpreter, type PreloadContext } from "./preload.ts";
import type { ScriptCommand } from "./script-command.ts";
import type { LearnedStart } from "./standby/history.ts";

/** An empty virtual environment. The one that uv creates is writable, so it could run code before the event. */
const ENVIRONMENT_DIRECTORY = "/run/hookcell/venv";
/** After this time, uv runs again and may choose another interpreter. */
const MAX_CHOICE_AGE_MS = 10 * 60_000;

const UV_COMMAND = /^(-S )?(\S*\/)?uv run( (--script|-s|--quiet|-q|--no-project))*$/;
const UV_SCRIPT_INTERPRETER = /\/(environments|builds)-v\d+\/[^/]+\/bin\/python[\d.]*$/;
const EMPTY_METADATA = /^# \/\/\/ script\n(#( requires-python *=.*| dependencies *= *\[(\s|\n#)*\] *)?\n)*# \/\/\/$/m;
/** Matches code that could tell the two environments apart. */
const USES_ENVIRONMENT = /^(?!\s*#).*\b(uvx?|pip|UV\w*|VIRTUAL_ENV|sys\.(prefix|executable)|sysconfig|site)\b/m;
const CONFIG_FILES = [".python-version", ".python-versions", "uv.toml"];

/**
 * If `command` is `uv run` for a script whose inline metadata has no dependencies, returns a spec that preloads the
 * interpreter that uv chose in `starts`, without uv.
 */
export function createUvScriptSpec(
  { prefix, scriptPath, args, source }: ScriptCommand,
  starts: readonly LearnedStart[],
  context: PreloadContext,
): SandboxSpec | undefined {
  const { spec } = context;
  if (!UV_COMMAND.test(prefix.join(" ")) || !EMPTY_METADATA.test(source) || USES_ENVIRONMENT.test(source))
    return undefined;
  // The shell would expand a placeholder that is left inside a word.
  if (args.some((word) => word.includes("{"))) return undefined;
  if (spec.env.UV_ENV_FILE || (!spec.env.UV_NO_CONFIG && [spec.cwd, resolve(spec.cwd, scriptPath)].some(hasConfigFile)))
    return undefined;
  const start = starts.findLast(
    ({ path, call, observedAt }) =>
      UV_SCRIPT_INTERPRETER.test(path) &&
      call.words[1] === scriptPath &&
      performance.now() - observedAt < MAX_CHOICE_AGE_MS,
  );
  const variables =
    start && isInstalledInterpreter(start.realPath, spec) && getPreloadVariables(start.call, spec.cwd, context);
  if (!variables) return undefined;

  const binDirectory = `${ENVIRONMENT_DIRECTORY}/bin`;
  const links = Array.from(new Set(["python", "python3", basename(start.realPath)]), (name) => ({
    path: `${binDirectory}/${name}`,
    target: start.realPath,
  }));
  const configSource = resolvePackagePath("templates/preload/pyvenv.cfg");
  return {
    ...spec,
    argv: [`${binDirectory}/${basename(start.path)}`, scriptPath, ...args],
    env: { ...spec.env, ...variables, VIRTUAL_ENV: ENVIRONMENT_DIRECTORY, PATH: `${binDirectory}:${spec.env.PATH}` },
    access: [
      ...spec.access,
      getPreloadRule(),
      { kind: "support", path: `${ENVIRONMENT_DIRECTORY}/pyvenv.cfg`, source: configSource },
    ],
    implementsServer: true,
    symlinks: [...(spec.symlinks ?? []), ...links],
  };
}

/** Whether `path` or one of its ancestors has a file that affects uv's choice. */
function hasConfigFile(path: string): boolean {
  return CONFIG_FILES.some((name) => tryStat(join(path, name))) || (path !== "/" && hasConfigFile(dirname(path)));
}
