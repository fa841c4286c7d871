import type { UserDirectories } from "../../../agents/user-directories.ts";
import { formatCommandLine, formatHookSelector } from "../../discovery/declaration.ts";
import type { RunPlan } from "../../planning/plan.ts";
import { listPluginProjects } from "../../planning/plugin-packages.ts";
import { readSourceTexts } from "../../planning/runtime-config.ts";
import type { ProcessResult } from "../../sandbox/spec.ts";
import { getEffectiveVersion, type ResolvedHook } from "../../session/resolve-hook.ts";

/** The first line that uv or npm prints when it fails. A guard's own reason starts differently, whatever it quotes. */
const MANAGER_ERROR_START = /^((Using C?Python|Creating virtual|warning: |npm warn ).*\n)*\s*(error: |× |npm error )/;
/** The package is not cached, or the cache is read-only because overlays are unavailable. */
const OFFLINE_ERROR =
  /network\s+(connectivity\s+is|was)\s+disabled|\bENOTCACHED\b|\/(archive-v\d+|_cacache)\/.*(os error (18|30)|EROFS)|EROFS.*\/_cacache\//is;
const RUNS_FETCHER = /\b(uvx|npx|uv (run|tool))\b/;
const MISSING_MODULE = /^(?:Error|error)\b.*: Cannot find (?:module|package) ['"]((?:@[^/'"]+\/)?[^/'"]+)/m;
const MISSING_PROGRAM = /^\S*sh: .*\/(node_modules|\.venv)\/\S+: (not found|No such file)/;

/**
 * Converts `result` to `not-started` if the run failed for lack of packages that `hookcell prepare` installs. uv exits 2
 * in that case, which would otherwise block the event. If the result must stand, `warnings` has the advice instead.
 */
export function detectMissingPackages(
  result: ProcessResult,
  hook: ResolvedHook,
  { sources }: RunPlan,
  places: UserDirectories,
): { result: ProcessResult; warnings: string[] } {
  if (result.kind !== "exited" || result.stderr === "") return { result, warnings: [] };
  const stderr = result.stderr.slice(0, 5000);
  const version = getEffectiveVersion(hook);
  const projects = listPluginProjects(hook, places);
  const moduleName = result.code === 2 ? undefined : MISSING_MODULE.exec(stderr)?.[1];
  const isMissing =
    (moduleName !== undefined && projects.some(({ dependencies }) => dependencies.includes(moduleName))) ||
    (projects.length > 0 && MISSING_PROGRAM.test(stderr)) ||
    (MANAGER_ERROR_START.test(stderr) &&
      OFFLINE_ERROR.test(stderr) &&
      (projects.length > 0 || readSourceTexts(version, sources).some((text) => RUNS_FETCHER.test(text))));
  if (!isMissing) return { result, warnings: [] };

  const advice = `To install them: hookcell prepare ${formatHookSelector(hook.declaration)}`;
  // The hook handled the failure, or sets its exit code explicitly, as in `guard || exit 2`.
  if (result.code === 0 || (result.code === 2 && /\bexit\b/.test(formatCommandLine(version.definition))))
    return { result, warnings: [`lacks packages. ${advice}`] };
  return {
    result: { ...result, kind: "not-started", why: `The hook's packages are not installed. ${advice}` },
    warnings: [],
  };
}
